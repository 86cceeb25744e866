//! Accesses to one element at a host address, which other threads may be using too.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use tuff_isa::unit::AtomicAccess;
use tuff_isa::{Elem, eval};

/// # Safety
/// The element must be readable.
pub unsafe fn read(address: u64, elem: Elem) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match elem.bytes() {
            1 => (address as *const u8).read().into(),
            2 => (address as *const u16).read_unaligned().into(),
            4 => (address as *const u32).read_unaligned().into(),
            _ => (address as *const u64).read_unaligned(),
        }
    }
}

/// # Safety
/// The element must be writable.
pub unsafe fn write(address: u64, elem: Elem, bits: u64) {
    // SAFETY: the caller's promise.
    unsafe {
        match elem.bytes() {
            1 => (address as *mut u8).write(bits as u8),
            2 => (address as *mut u16).write_unaligned(bits as u16),
            4 => (address as *mut u32).write_unaligned(bits as u32),
            _ => (address as *mut u64).write_unaligned(bits),
        }
    }
}

/// Applies an atomic to an i32 or i64, and gives the old value.
///
/// # Safety
/// The element must be aligned and writable.
pub unsafe fn update(address: u64, elem: Elem, access: AtomicAccess, value: u64, comparand: u64) -> u64 {
    let next = |old| eval::atomic(access.op, elem, old, value, comparand);
    // SAFETY: the caller's promise.
    let (Ok(old) | Err(old)) = unsafe {
        if elem == Elem::I64 {
            AtomicU64::from_ptr(address as *mut u64).fetch_update(SeqCst, SeqCst, |old| Some(next(old)))
        } else {
            let word = AtomicU32::from_ptr(address as *mut u32);
            word.fetch_update(SeqCst, SeqCst, |old| Some(next(old.into()) as u32))
                .map(u64::from)
                .map_err(u64::from)
        }
    };
    old
}
