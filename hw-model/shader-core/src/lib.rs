//! Runs the ISA: interpreter and translator.
//!
//! This crate is internal to Tuff and offers no stable Rust API.
