//! Runs part of a test in a process of its own, for settings that a driver reads once and for its log.

use std::{env, fs};

use crate::Driver;

/// Tells a test that it is the child, and where to leave its result.
const RESULT_VARIABLE: &str = "TEST_CHILD_RESULT";

/// The part of the current test that runs in child processes. A test can have one.
pub struct Child {
    test: String,
}

pub struct ChildOutput {
    /// What the body returned.
    pub result: Vec<u8>,
    pub stderr: String,
}

impl Child {
    /// Call this first in a test: the child runs the same test up to here, then `body`, and exits.
    pub fn new(body: impl FnOnce() -> Vec<u8>) -> Self {
        if let Some(path) = env::var_os(RESULT_VARIABLE) {
            fs::write(path, body()).expect("the result file is writable");
            std::process::exit(0);
        }
        Self { test: std::thread::current().name().expect("a test's thread bears its name").to_owned() }
    }

    /// Runs the body with these variables and no other `TUFF_` ones, and requires that it succeeds.
    pub fn run(&self, variables: &[(&str, &str)]) -> ChildOutput {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let path = folder.path().join("result");
        let mut command = Driver::current().command(env::current_exe().expect("the program has a path"));
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"TUFF_")) {
            command.env_remove(name);
        }
        command.args(["--exact", &self.test, "--nocapture"]).env(RESULT_VARIABLE, &path);
        let output = command.envs(variables.iter().copied()).output().expect("the child starts");
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(
            output.status.success(),
            "the child with {variables:?} ended with {}:\n{stderr}",
            output.status
        );
        ChildOutput { result: fs::read(path).expect("the child leaves a result"), stderr }
    }
}
