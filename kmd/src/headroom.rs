//! Keeps some address space free under `ulimit -v`, since a host allocation that fails ends the process.

use rustix::process::{Resource, getrlimit};
use tuff_uapi::{Error, Result};

/// For compiling, for bins and for a spare crew's stacks.
const HEADROOM: u64 = 64 << 20;

/// Fails if mapping `size` more bytes would leave too little.
pub(crate) fn require_address_space(size: u64) -> Result<()> {
    let Some(limit) = getrlimit(Resource::As).current else { return Ok(()) };
    let figures = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages: u64 = figures.split(' ').next().and_then(|pages| pages.parse().ok()).unwrap_or(0);
    let free = limit.saturating_sub(pages * rustix::param::page_size() as u64);
    if size.saturating_add(HEADROOM) > free { Err(Error::OutOfMemory) } else { Ok(()) }
}
