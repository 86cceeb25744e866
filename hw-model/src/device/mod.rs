//! The GPU as kmd sees it: a ring, a doorbell, interrupts, and the workers behind them.
//!
//! The command processor is a role that worker 0 of a crew plays. It reads the ring, runs a slice, with the other
//! workers joining in where there is enough to share, and then calls kmd's interrupt handler itself. A crew that
//! overruns its slice is parked as it stands, and a spare crew takes over the ring.

mod brake;
mod crew;
mod event_count;
mod gpu;
mod registers;
mod ring;
mod roster;
mod settings;
mod thread;
mod timer;
mod workers;

pub use event_count::EventCount;
pub use gpu::{Gpu, Interrupt};
pub use registers::{Partition, Registers};
pub use ring::Ring;
pub use settings::{Engine, RenderMode, Settings};
pub use thread::spawn_worker;
pub use workers::Workers;
