//! Keeps the errors that tests provoke out of the test runner's output.
//!
//! The driver is a C library, whose stderr the runner cannot capture. So a test program has it log to a file, and a
//! test that fails prints the end of that.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, fs, panic};

pub const FILE_VARIABLE: &str = "TUFF_LOG_FILE";
const SHOWN_LINES: usize = 12;

static FILE: OnceLock<PathBuf> = OnceLock::new();

/// The file for [`FILE_VARIABLE`], unless this is no test program or its user has asked for a log.
pub fn redirect() -> Option<&'static PathBuf> {
    let program = env::current_exe().expect("the program has a path");
    let is_asked_for = ["TUFF_LOG", FILE_VARIABLE].iter().any(|name| env::var_os(name).is_some());
    if is_asked_for || !program.parent().is_some_and(|folder| folder.ends_with("deps")) {
        return None;
    }
    let file = FILE.get_or_init(|| program.with_extension("log"));
    fs::write(file, "").expect("the target folder is writable");
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        report(info);
        let log = fs::read_to_string(file).unwrap_or_default();
        let last: Vec<&str> = log.lines().skip(log.lines().count().saturating_sub(SHOWN_LINES)).collect();
        eprintln!("The driver's log of all tests, {}, ends:\n{}", file.display(), last.join("\n"));
    }));
    Some(file)
}

pub fn is_redirected() -> bool {
    FILE.get().is_some()
}
