//! Watches the GPU at work, for counters, traces and the profiler.

mod describe;
mod ledger;
mod outbox;
mod picture;
mod watcher;

pub use ledger::Ledger;
pub use outbox::Listener;
pub use tuff_records::Task;
pub use watcher::Watcher;

/// What is wanted of a job. Each bit comes with [`COUNTS`].
pub const COUNTS: u8 = 1;
pub const TRACES: u8 = 2;
pub const CHECKS_RANGES: u8 = 4;
pub const PROFILES: u8 = 8;
