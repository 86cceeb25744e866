//! The simulated GPU. It trusts nothing that it reads from GPU memory: it copies, then checks, and what fails is a
//! [`Fault`] of that device.
//!
//! A draw goes through `command`, `geometry`, `setup`, `raster`, `fragment` and `rop`, with `pass` in charge. All
//! shaders run on `sm`.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

pub mod command;
mod compare;
mod compute;
pub mod copy;
mod counters;
pub mod device;
pub mod fault;
mod fragment;
mod geometry;
mod host;
mod inspect;
pub mod memory;
mod pass;
mod raster;
mod rop;
mod setup;
mod sm;
mod state;
pub mod texel;
pub mod texture;
mod units;
mod watch;

pub use fault::Fault;
pub use inspect::disassemble_host;
