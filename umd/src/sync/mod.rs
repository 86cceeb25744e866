//! Fences and semaphores, which are points on kmd's timelines, and events.

mod event;
mod fence;
mod polling;
mod semaphore;
mod timeline;

pub use event::Event;
pub use fence::Fence;
pub use semaphore::Semaphore;
pub use timeline::Timeline;
