//! The graphics state that packets have set.

use std::sync::Arc;

use tuff_isa::Stage;
use tuff_spec::limits::{VERTEX_ATTRIBUTES, VERTEX_BUFFERS, VIEWPORTS};
use tuff_spec::state::*;

use crate::link::Program;

#[derive(Default)]
pub struct GraphicsState {
    /// By stage.
    pub programs: [Option<Arc<Program>>; Stage::BOUND],
    pub input_assembly: InputAssembly,
    pub index_buffer: IndexBuffer,
    pub attributes: [VertexAttribute; VERTEX_ATTRIBUTES],
    pub vertex_buffers: [VertexBuffer; VERTEX_BUFFERS],
    pub viewports: [Viewport; VIEWPORTS],
    pub scissors: [Scissor; VIEWPORTS],
    pub rasteriser: Rasteriser,
    pub multisample: Multisample,
    pub depth_stencil: DepthStencil,
    pub depth_stencil_values: DepthStencilValues,
    pub blend: Blend,
    pub blend_constants: BlendConstants,
}

impl GraphicsState {
    pub fn program(&self, stage: Stage) -> Option<&Arc<Program>> {
        self.programs[stage as usize].as_ref()
    }

    pub fn viewports(&self) -> &[Viewport] {
        &self.viewports[..usize::from(self.rasteriser.viewport_count).clamp(1, VIEWPORTS)]
    }
}
