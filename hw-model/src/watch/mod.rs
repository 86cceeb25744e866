//! Watches the GPU at work, for counters, traces and the profiler.

mod describe;
mod inspector;
mod outbox;
mod picture;
mod touches;
mod watcher;

pub use outbox::Listener;
pub use touches::Touches;
pub use watcher::Watcher;
