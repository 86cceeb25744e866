//! Turns a draft, in which each invocation goes its own way, into code for a warp.
//!
//! Blocks run in one fixed order, each under the mask of the lanes that have reached it. A branch that all lanes take
//! alike stays a branch. At any other, the later target is *deferred*: it runs once the blocks before it are done.
//! This is the partial linearisation of Moll and Hack, and the sets of deferred blocks also show where lanes meet
//! that have come by different ways, which is where block parameters diverge.

mod emit;
mod lanes;
mod layout;
mod plan;
mod shape;
mod units;

use tuff_isa::Shader;

use crate::error::Result;

/// Takes optimised code; what comes out needs optimising again.
pub fn vectorise(shader: &mut Shader) -> Result<()> {
    let layout = layout::Layout::new(&mut shader.function)?;
    let plan = plan::Plan::new(&shader.function, &layout);
    shader.function = emit::emit(shader, &layout, &plan);
    Ok(())
}
