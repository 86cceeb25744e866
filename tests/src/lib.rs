//! Tests through the real Vulkan loader, and the benchmark.
//!
//! This crate is internal to Tuff and offers no stable Rust API.
