//! Logs, settings and the memory budget of a process that hosts the driver.
//!
//! Call [`init`] first, then log with `tracing`, naming one of [`AREAS`] as the target.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

mod filter;
mod format;
mod heap;
mod logger;
mod setting;

pub use filter::AREAS;
pub use heap::heap_size;
pub use logger::init;
pub use setting::{choice, number, path, setting};
