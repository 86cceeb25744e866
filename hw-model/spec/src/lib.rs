//! The hardware manual as code: packets, state blocks, descriptors, formats, image layouts and
//! acceleration structures.
//!
//! Decoding checks that bytes are a record; whether the record makes sense is for the GPU to check.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

#![forbid(unsafe_code)]

pub mod bvh;
pub mod check;
pub mod descriptor;
pub mod format;
pub mod layout;
pub mod limits;
pub mod packet;
pub mod ray;
pub mod ring;
pub mod state;
mod wire;

pub use format::Format;
pub use wire::{DecodeError, Manual, Wire};
