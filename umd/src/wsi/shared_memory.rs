//! Memory that a display server maps too.

use std::io;
use std::os::fd::OwnedFd;

use memmap2::MmapMut;
use rustix::fs::{MemfdFlags, SealFlags, fallocate, fcntl_add_seals, memfd_create};

/// `len` bytes, and the file to pass to the server.
pub fn create(len: usize) -> io::Result<(MmapMut, OwnedFd)> {
    let file = memfd_create("tuff-frame", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    // With its pages in place and its size sealed, no access to the mapping can raise a signal.
    rustix::io::retry_on_intr(|| fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, len as u64))?;
    fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
    // SAFETY: the file cannot shrink, and the server only reads it.
    Ok((unsafe { MmapMut::map_mut(&file) }?, file))
}
