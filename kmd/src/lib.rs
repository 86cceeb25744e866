//! The kernel-mode driver: address spaces, timelines, the scheduler and the ring's write side. It runs inside the
//! application, or in a [`daemon`] that serves many.
//!
//! It checks every argument that a client gives it, and leaves the contents of memory for the GPU to check.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

#[forbid(unsafe_code)]
mod account;
#[forbid(unsafe_code)]
mod addresses;
mod board;
pub mod daemon;
#[forbid(unsafe_code)]
mod device;
#[forbid(unsafe_code)]
mod embedded;
#[forbid(unsafe_code)]
mod fence;
#[forbid(unsafe_code)]
mod headroom;
#[forbid(unsafe_code)]
mod implicit_sync;
#[forbid(unsafe_code)]
mod job;
#[forbid(unsafe_code)]
mod machine;
#[forbid(unsafe_code)]
pub mod protocol;
#[forbid(unsafe_code)]
pub mod remote;
#[forbid(unsafe_code)]
mod ring;
#[forbid(unsafe_code)]
mod scheduler;
#[forbid(unsafe_code)]
mod settings;
#[forbid(unsafe_code)]
mod share;
#[forbid(unsafe_code)]
mod timeline;
#[forbid(unsafe_code)]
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
