//! The simulated GPU.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

pub mod command;
pub mod copy;
pub mod device;
pub mod fault;
pub mod memory;
pub mod texel;
pub mod texture;

pub use fault::Fault;
