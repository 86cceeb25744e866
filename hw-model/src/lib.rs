//! The simulated GPU. It trusts nothing that it reads from GPU memory: it copies, then checks, and what fails is a
//! [`Fault`] of that device.
//!
//! The modules are layers, listed here from the bottom up. Each uses only those before it, which a test enforces.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

pub mod base;

pub mod memory;

#[forbid(unsafe_code)]
mod lsu;

mod texel;

mod texture;

#[forbid(unsafe_code)]
mod ray;

mod link;

mod sm;

mod stages;

mod pass;

#[forbid(unsafe_code)]
mod watch;

#[forbid(unsafe_code)]
pub mod command;

#[forbid(unsafe_code)]
pub mod device;

#[forbid(unsafe_code)]
mod inspect;

#[cfg(test)]
mod rig;

pub use base::Fault;
pub use inspect::disassemble_host;
