//! Counters, traces and the profiler.

mod counters;
mod interfaces;
mod models;
mod rays;
mod timeline;

use std::path::Path;

use serde_json::Value;

use crate::common::*;

fn read_json(path: impl AsRef<Path>) -> Value {
    let text = std::fs::read_to_string(path).unwrap();
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// The item of a list whose innermost label is this.
fn labelled<'a>(list: &'a Value, label: &str) -> &'a Value {
    let found =
        items(list).iter().find(|item| items(&item["labels"]).last().is_some_and(|last| last == label));
    found.unwrap_or_else(|| panic!("nothing is labelled {label:?} in {list}"))
}

/// Runs the child embedded and then through a daemon. Gives its result, and the file that `variable` had it write.
fn files_of(child: &Child, variable: &str) -> Vec<(Vec<u8>, Value)> {
    if Driver::current().skips_tuff_test() {
        return Vec::new();
    }
    let (file, daemon) = (tempfile::NamedTempFile::new().unwrap(), Daemon::start(&[], &[]));
    let run = |host| {
        let output = child.run(&[(variable, file.path().to_str().unwrap()), host]);
        assert_eq!(output.stderr, "");
        (output.result, read_json(&file))
    };
    vec![run(("TUFF_THREADS", "3")), run(daemon.variable())]
}
