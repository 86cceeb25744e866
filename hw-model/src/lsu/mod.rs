//! The load/store unit: microcode that keeps a shader's memory accesses in bounds, and makes them as wide as it can.

mod access;
mod buffer;
mod global;
mod local;
mod scattered;
mod strided;
mod transpose;
mod warp_atomic;
mod words;

pub use access::Access;
pub use buffer::Buffer;
pub use global::{GlobalSite, Miss, Tlb};
pub use local::{Private, Window};
pub use scattered::{gather_rows, words_if_in_line};
pub use transpose::{join_words, load_rows, split_words};
pub use words::pack_words;
