//! Watches the GPU at work, for counters, traces and the profiler.

mod describe;
mod outbox;
mod picture;
mod watcher;

pub use outbox::Listener;
pub use watcher::Watcher;
