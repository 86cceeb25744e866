//! Writes, installs and removes the ICD manifest.
//!
//! This crate is internal to Tuff and offers no stable Rust API.
