//! Turns a captured frame into JSON, a page of HTML, or an explanation in words.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

#[forbid(unsafe_code)]
mod explain;
#[forbid(unsafe_code)]
mod findings;
#[forbid(unsafe_code)]
mod frame;
#[forbid(unsafe_code)]
mod heat;
#[forbid(unsafe_code)]
mod inspect;
#[forbid(unsafe_code)]
mod json;
mod page;
#[forbid(unsafe_code)]
mod shader;
#[forbid(unsafe_code)]
mod words;

pub use explain::explain;
pub use findings::findings;
pub use frame::Frame;
pub use inspect::Inspected;
pub use json::json;
pub use page::page;
