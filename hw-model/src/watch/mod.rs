//! Watches the GPU at work, for counters, traces and the profiler.

mod ledger;

pub use ledger::{Ledger, Task};
