//! Turns a captured frame into JSON, a page of HTML, or an explanation in words.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

mod explain;
mod findings;
mod frame;
mod heat;
mod json;
mod page;
mod shader;
mod words;

pub use explain::explain;
pub use findings::findings;
pub use frame::Frame;
pub use json::json;
pub use page::page;
