//! Logs and settings of a process that hosts the driver.
//!
//! This crate is internal to Tuff and offers no stable Rust API.
