//! Views into the GPU: the mailboxes behind `TUFF_STATS`, `TUFF_TRACE` and the profiler, and Vulkan's own interfaces.

pub mod executables;
pub mod performance;
mod watch;

pub use watch::{Call, Compiling, JobOrder, Watch, checks, checks_sync, marks, note_label, traces};
