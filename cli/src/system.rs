//! What the daemon needs of the C library.

use std::ffi::CString;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{FromRawFd, OwnedFd};

use crate::Result;

/// Blocks SIGTERM and SIGINT on this thread, and gives a file that is readable once either has come.
pub fn catch_termination() -> io::Result<OwnedFd> {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set, and a descriptor from `signalfd` has no other owner.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGTERM);
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGINT);
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
        match libc::signalfd(-1, signals.as_ptr(), libc::SFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            file => Ok(OwnedFd::from_raw_fd(file)),
        }
    }
}

/// The group with this name or number. Call it before other threads start.
pub fn group_id(name: &str) -> Result<u32> {
    let text = CString::new(name)?;
    // SAFETY: the entry is read at once, and no other thread can overwrite it.
    let named = unsafe { libc::getgrnam(text.as_ptr()).as_ref() }.map(|group| group.gr_gid);
    Ok(named.or_else(|| name.parse().ok()).ok_or_else(|| format!("there is no group {name:?}"))?)
}
