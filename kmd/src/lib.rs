//! The kernel-mode driver: address spaces, timelines, the scheduler and the ring's write side. It runs inside the
//! application, or in a [`daemon`] that serves many.
//!
//! It checks every argument that a client gives it, and leaves the contents of memory for the GPU to check.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

mod account;
mod addresses;
mod board;
pub mod daemon;
mod device;
mod embedded;
mod fence;
mod headroom;
mod implicit_sync;
mod job;
mod machine;
pub mod protocol;
pub mod remote;
mod ring;
mod scheduler;
mod settings;
mod share;
mod timeline;
mod watch;

use std::sync::Arc;

pub use account::Limits;
pub use tuff_hw_model::disassemble_host;
use tuff_uapi::{Kernel, Result};

/// The kernel-mode driver that this process is to use. Connecting starts no thread.
pub fn connect() -> Result<Arc<dyn Kernel>> {
    tuff_diag::init();
    match tuff_diag::path("TUFF_SOCKET") {
        None => Ok(Arc::new(embedded::Embedded)),
        Some(socket) => remote::connect(&socket),
    }
}
