//! The kernel-mode driver: address spaces, timelines, the scheduler and the ring's write side.
//!
//! It checks every argument that a client gives it, and leaves the contents of memory for the GPU to check.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

mod addresses;
mod device;
mod embedded;
mod fence;
mod job;
mod ring;
mod scheduler;
mod settings;
mod share;

pub use embedded::connect;
