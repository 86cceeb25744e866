//! Names translated routines for Linux's `perf`, in the file where that looks for code made at run time.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;

pub struct PerfMap(File);

impl PerfMap {
    pub fn open() -> Option<PerfMap> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        // Anyone may have put a link there.
        let flags = rustix::fs::OFlags::NOFOLLOW.bits() as i32;
        let file = OpenOptions::new().append(true).create(true).mode(0o600).custom_flags(flags).open(&path);
        file.inspect_err(|error| tracing::warn!(target: "hw", "TUFF_PERF_MAP: {path}: {error}"))
            .ok()
            .map(PerfMap)
    }

    pub fn add(&self, code: Range<usize>, name: std::fmt::Arguments) {
        // One write, so that lines from different threads do not mix. A lost line only loses a name.
        _ = (&self.0)
            .write_all(format!("{:x} {:x} {name} at {:x}\n", code.start, code.len(), code.start).as_bytes());
    }
}
