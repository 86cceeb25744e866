//! Keeps some address space free under `ulimit -v`, since a host allocation that fails ends the process.

use rustix::process::{Resource, getrlimit};
use tuff_uapi::{Error, Result};

/// For compiling, for bins and for a pool's stacks.
const HEADROOM: u64 = 64 << 20;

/// The bytes that may still be mapped.
pub(crate) fn spare_address_space() -> u64 {
    let Some(limit) = getrlimit(Resource::As).current else { return u64::MAX };
    let figures = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages: u64 = figures.split(' ').next().and_then(|pages| pages.parse().ok()).unwrap_or(0);
    limit.saturating_sub(pages * rustix::param::page_size() as u64 + HEADROOM)
}

/// Fails if mapping `size` more bytes would leave too little.
pub(crate) fn require_address_space(size: u64) -> Result<()> {
    if size < spare_address_space() {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "{size} more bytes would leave less than {HEADROOM} free under the limit of `ulimit -v`"
    )))
}

/// What a process that holds `usage` bytes may hold, under its `limit` and in its address space.
pub(crate) fn memory_budget(usage: u64, limit: u64) -> u64 {
    usage.saturating_add(spare_address_space()).min(limit)
}
