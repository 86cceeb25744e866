//! Runs the warps of a group. Their frames form a ring, and a barrier goes on with the next.

use std::panic::resume_unwind;

use super::abi::{Caller, Header};
use super::host::{enter, pass_on};
use crate::{Abort, Host};

/// `count` frames, `stride` bytes apart: one for each warp, or one that all use in turn.
pub struct Ring {
    pub first: *mut u8,
    pub count: usize,
    pub stride: usize,
}

/// # Safety
/// `entry` must be translated code that fits the ring's frames, and whose accesses are valid. There must be a warp.
#[inline]
pub unsafe fn run(
    entry: usize,
    ring: Ring,
    warps: u32,
    arguments: [u64; 4],
    host: &mut dyn Host,
) -> Result<(), Abort> {
    let header = |index: usize| ring.first.wrapping_add(index * ring.stride).cast::<Header>();
    for warp in 0..ring.count {
        let next = header(if warp + 1 == ring.count { 0 } else { warp + 1 });
        // SAFETY: each frame starts with room for an aligned header.
        unsafe { header(warp).write(Header { resume: entry, next, warp: warp as u64 }) };
    }
    let after_return = if ring.count == 1 { entry } else { pass_on as *const () as usize };
    let mut caller = Caller { host, panic: None };
    // SAFETY: the caller's promise, and the ring is closed.
    let is_complete = unsafe { enter(header(0), warps, &arguments, after_return, (&raw mut caller).cast()) };
    match caller.panic {
        Some(panic) => resume_unwind(panic),
        None => is_complete.then_some(()).ok_or(Abort),
    }
}
