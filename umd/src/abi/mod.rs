//! The C boundary: the only place that turns the application's pointers and handles into Rust values.
//!
//! All of it rests on one premise, Vulkan's *valid usage* rules: a pointer or handle that the application passes is
//! null or good for the length of the call, and arrays are as long as their counts say. Nulls are caught here. The
//! types that this module hands out ([`In`], [`Chained`], [`Enumeration`], [`Obj`]) can be made nowhere else, so the
//! rest of the driver is safe Rust.

mod allocator;
mod callback;
mod convert;
pub mod entry;
mod handle;
mod input;
mod members;
mod objects;
mod output;
mod sharing;

pub use callback::Callback;
pub use convert::FromRaw;
pub use handle::{Header, Obj, Object, Owned, destroy};
pub use input::{In, TemplateData};
pub use objects::set_object_name;
pub use output::{Chained, Enumeration};
pub use sharing::{OfferedFile, fault_lists};
