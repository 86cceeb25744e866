//! `tuff explain`: a pixel's history, an invocation's trace, and the part of a run that a command watches.

mod history;
mod scope;
mod trace;

use serde_json::{Value, json};

use crate::common::*;

/// The part of the current test that `tuff` runs.
struct Application {
    child: Child,
    folder: tempfile::TempDir,
}

impl Application {
    /// Gives nothing on other drivers.
    fn new(body: impl FnOnce(&Gpu) -> Vec<u8>) -> Option<Self> {
        let child = Child::new(|| body(&Gpu::open()));
        (!Driver::current().skips_tuff_test()).then(|| Self { child, folder: tempfile::tempdir().unwrap() })
    }

    /// Its exit status, stdout and stderr.
    fn tuff(&self, line: &str, variables: &[(&str, &str)]) -> (i32, String, String) {
        let output =
            self.child.under_tuff(self.folder.path(), &line.split(' ').collect::<Vec<_>>(), variables);
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), stdout, stderr)
    }

    fn text(&self, options: &str) -> String {
        let (status, stdout, stderr) = self.tuff(&format!("explain {options}"), &[]);
        assert_eq!(status, 0, "{stderr}");
        stdout
    }

    fn json(&self, options: &str) -> Value {
        serde_json::from_str(&self.text(&format!("--json {options}"))).unwrap()
    }

    #[track_caller]
    fn assert_refuses(&self, line: &str, parts: &[&str]) {
        let (status, _, stderr) = self.tuff(line, &[]);
        assert!(status != 0 && parts.iter().all(|part| stderr.contains(part)), "{status}: {stderr}");
    }

    fn file(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.folder.path().join(name)).unwrap()
    }

    /// What the body returns without being watched.
    fn own_result(&self) -> Vec<u8> {
        self.child.run(&[]).result
    }
}

fn bytes_of(picture: Picture<Color>, x: u32, y: u32) -> Vec<u8> {
    bytemuck::bytes_of(&picture.at(x, y)).to_vec()
}

/// The same member of each entry of a list.
fn each(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry.pointer(pointer).cloned().unwrap_or_default()).collect()
}

fn floats(list: &Value) -> Vec<f32> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap() as f32).collect()
}
