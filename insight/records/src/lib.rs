//! What the GPU counts, and the records in which it reports that.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

mod counter;

pub use counter::{Counter, Counts};
