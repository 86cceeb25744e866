//! The tuff command.
//!
//! This crate is internal to Tuff and offers no stable Rust API.
