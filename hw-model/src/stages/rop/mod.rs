//! The ROP: depth, stencil, blending and logic operations, as microcode for the fragment stage.

mod advanced_blend;
mod blend;
mod depth;
mod pixels;

pub use blend::{ColorOutput, Sources};
pub use depth::{DepthStencilData, Tests, effective};
pub use pixels::{Pixels, Target};
