//! The user-mode driver: the library that the Vulkan loader opens.
//!
//! [`dispatch`] lists the commands and [`abi`] converts their arguments; the rest is safe Rust that makes objects
//! and writes the descriptors and packets of `tuff_spec`. It checks what would otherwise crash the driver, and
//! leaves the rest of valid usage to the application. The GPU checks again whatever reaches it.
//!
//! This crate offers no Rust API: its only exports are the loader's `vk_icd*` functions.

mod abi;
mod command;
mod debug;
mod descriptor;
mod device;
mod dispatch;
mod error;
mod extensions;
mod external;
mod fault;
mod gpu;
mod insight;
mod instance;
mod physical;
mod pipeline;
mod pool;
mod private_data;
mod query;
mod queue;
mod render_pass;
mod resource;
mod sync;
mod translate;
mod wsi;
