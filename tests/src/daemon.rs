//! A `tuff daemon` of the caller's own, in a temporary folder.

use std::io::{BufRead, BufReader};
use std::process::{Child, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::child::without_settings;
use crate::{PATIENCE, Process, tuff_program};

/// Dropping it kills it.
pub struct Daemon {
    pub socket: String,
    process: Child,
    folder: TempDir,
}

impl Daemon {
    /// It has these variables and no other `TUFF_` ones. Returns once it listens.
    pub fn start(arguments: &[&str], variables: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let socket = folder.path().join("tuff.sock").to_str().expect("a path in UTF-8").to_owned();
        Self { process: launch(&folder, arguments, variables), socket, folder }
    }

    /// Starts another in the place of one that has ended.
    pub fn restart(&mut self) {
        self.process = launch(&self.folder, &[], &[]);
    }

    /// The variable that makes a process its client.
    pub fn variable(&self) -> (&str, &str) {
        ("TUFF_SOCKET", &self.socket)
    }

    /// Runs a `tuff` command against it.
    pub fn tuff(&self, arguments: &[&str]) -> Output {
        crate::driver::command_for(&tuff_program())
            .args(arguments)
            .envs([self.variable()])
            .output()
            .expect("tuff starts")
    }

    pub fn status(&self) -> Value {
        let output = self.tuff(&["status", "--json"]);
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}\n{}", self.log()))
    }

    /// Waits until `is_so` holds, and fails with what it last `saw` if it never does.
    pub fn await_state<T: std::fmt::Debug>(&self, saw: fn(&Self) -> T, is_so: impl Fn(&T) -> bool) -> T {
        let start = Instant::now();
        loop {
            let state = saw(self);
            if is_so(&state) {
                return state;
            }
            assert!(start.elapsed() < PATIENCE, "the daemon stays at {state:?}");
            thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).expect("the log is readable")
    }

    /// Sends a signal that ends it.
    pub fn end(&mut self, signal: Signal) -> ExitStatus {
        kill_process(Pid::from_child(&self.process), signal).expect("it is our child");
        self.process.wait().expect("it is our child")
    }

    pub fn process(&self) -> Process {
        Process(self.process.id())
    }
}

fn launch(folder: &TempDir, arguments: &[&str], variables: &[(&str, &str)]) -> Child {
    let log = folder.path().join("log");
    let mut command = crate::driver::command_for(&tuff_program());
    without_settings(&mut command).env_remove("NOTIFY_SOCKET").envs(variables.iter().copied());
    command.env("XDG_RUNTIME_DIR", folder.path()).arg("daemon").args(arguments).stdout(Stdio::piped());
    let mut process =
        command.stderr(fs::File::create(&log).expect("the disk has room")).spawn().expect("tuff starts");
    let mut greeting = String::new();
    BufReader::new(process.stdout.take().expect("it is piped")).read_line(&mut greeting).expect("a line");
    assert!(greeting.contains("listening"), "{:?}", fs::read_to_string(log));
    process
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = (self.process.kill(), self.process.wait());
    }
}
