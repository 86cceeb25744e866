//! The hardware manual as code.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

pub mod ring;
