//! GPU memory: host pages, the page table that maps them, and the checked spans that reach them.
//!
//! A client may rewrite its memory at any moment, so no Rust reference to it is ever made: everything is
//! copied in or out through a [`Span`].

mod address_space;
mod page_table;
mod pages;
mod recycle;
mod span;

pub use address_space::{AddressSpace, MapError, SpaceGuard};
pub use page_table::{ADDRESS_LIMIT, PAGE_SIZE};
pub use pages::{OVERREAD, Pages};
pub use span::Span;
