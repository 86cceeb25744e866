//! The virtual instruction set: typed SSA with block parameters, for warps of eight lanes.
//!
//! Code comes at two levels. A [`Shader`] is what the compiler makes and a client uploads: it is untrusted, and
//! reaches the world only through [`Level::Unit`] instructions. The GPU replaces those with microcode, which
//! gives a *routine*: only that may use [`Level::Core`] instructions, and only that is executed.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

mod binary;
pub mod builder;
pub mod cfg;
pub mod eval;
mod float_mode;
mod function;
pub mod math;
mod op;
pub mod passes;
pub mod shader;
mod text;
mod types;
pub mod unit;
pub mod verify;

pub use binary::DecodeError;
pub use builder::{Builder, LanePattern, Loadable, StructField};
pub use float_mode::DefaultFloatMode;
pub use function::{Args, Block, BlockData, Edge, Function, Inst, Terminator, Value, Var};
pub use op::{Effect, Level, Op, OpInfo, Pattern};
pub use shader::{Shader, Stage};
pub use text::ParseError;
pub use types::{Elem, ElemSet, LANES, Type};
