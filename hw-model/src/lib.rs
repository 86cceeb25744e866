//! The simulated GPU. It trusts nothing that it reads from GPU memory: it copies, then checks, and what fails is a
//! [`Fault`] of that device.
//!
//! The modules are layers, listed here from the bottom up. Each uses only those before it, which a test enforces.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

pub mod base;

pub mod memory;

mod lsu;

mod texel;

mod texture;

mod link;

mod sm;

mod stages;

mod pass;

mod watch;

pub mod command;

pub mod device;

mod inspect;

pub use base::Fault;
pub use inspect::disassemble_host;
