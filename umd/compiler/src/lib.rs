//! Compiles SPIR-V to the virtual ISA.
//!
//! This crate is internal to Tuff and offers no stable Rust API.
