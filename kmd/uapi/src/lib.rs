//! The calls and messages between umd and kmd.
//!
//! This crate is internal to Tuff and offers no stable Rust API.
