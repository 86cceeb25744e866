//! The user-mode driver: Tuff's Vulkan ICD.
//!
//! This crate is internal to Tuff and offers no stable Rust API.
