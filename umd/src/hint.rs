//! Tells the user of `tuff run` why a program may have passed the device over.

use std::io::Write;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// The process that listed the device. Its forks stay silent.
static LISTED_BY: AtomicU32 = AtomicU32::new(0);
static WAS_USED: AtomicBool = AtomicBool::new(false);

pub fn note_device_listed() {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        if tuff_diag::flag("TUFF_HINTS") == Some(true) {
            LISTED_BY.store(std::process::id(), Relaxed);
            // SAFETY: the library is never unloaded, so the function stays.
            unsafe { libc::atexit(at_exit) };
        }
    });
}

pub fn note_device_created() {
    WAS_USED.store(true, Relaxed);
}

extern "C" fn at_exit() {
    if LISTED_BY.load(Relaxed) == std::process::id() && !WAS_USED.load(Relaxed) {
        let _ = writeln!(
            std::io::stderr(),
            "tuff: the program listed Tuff's device but did not use it. wgpu and SDL hide uncertified drivers; \
            `tuff run --conformance-version 1.3.0.0` cures that."
        );
    }
}
