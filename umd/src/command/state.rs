//! The state that draws depend on. It is written when a draw needs it, and then only where it has changed.

use std::sync::Arc;

use tuff_spec::descriptor::Range;
use tuff_spec::limits::{DESCRIPTOR_TABLES, VERTEX_ATTRIBUTES, VERTEX_BUFFERS, VIEWPORTS};
use tuff_spec::packet::{BindPoint, BindShader, BindTable, ShaderStage};
use tuff_spec::state::*;

use super::Recorder;
use crate::error::{Result, misuse};
use crate::pipeline::{FixedState, GraphicsPipeline, ShaderCode};

#[derive(Default)]
pub struct State {
    pub pipeline: Option<Arc<GraphicsPipeline>>,
    pub fixed: FixedState,
    pub viewports: [Option<Viewport>; VIEWPORTS],
    pub scissors: [Option<Scissor>; VIEWPORTS],
    pub vertex_buffers: [Range; VERTEX_BUFFERS],
    pub changed: Changed,
}

/// The groups that may differ from their shadows.
#[derive(Default)]
pub struct Changed {
    pub pipeline: bool,
    pub fixed: bool,
    pub viewports: bool,
    pub vertex_buffers: bool,
}

/// The latest packet of each kind; none where the hardware's state is unknown.
#[derive(Default)]
pub struct Shadow {
    pub shaders: [Option<BindShader>; ShaderStage::ALL.len()],
    pub tables: [[Option<BindTable>; DESCRIPTOR_TABLES]; BindPoint::ALL.len()],
    pub index_buffer: Option<IndexBuffer>,
    attributes: [Option<VertexAttribute>; VERTEX_ATTRIBUTES],
    vertex_buffers: [Option<VertexBuffer>; VERTEX_BUFFERS],
    viewports: [Option<Viewport>; VIEWPORTS],
    scissors: [Option<Scissor>; VIEWPORTS],
    input_assembly: Option<InputAssembly>,
    rasteriser: Option<Rasteriser>,
    multisample: Option<Multisample>,
    depth_stencil: Option<DepthStencil>,
    depth_stencil_values: Option<DepthStencilValues>,
    blend: Option<Blend>,
    blend_constants: Option<BlendConstants>,
}

pub fn bind_shader(stage: ShaderStage, code: Option<&ShaderCode>) -> BindShader {
    BindShader { stage, code: code.map(|code| code.memory.range()).unwrap_or_default() }
}

impl Recorder {
    /// Brings the hardware's graphics state up to date.
    pub(super) fn write_graphics_state(&mut self) -> Result {
        let Recorder { stream, state, shadow, .. } = self;
        let pipeline = state.pipeline.as_ref().ok_or_else(|| misuse!("no graphics pipeline is bound"))?;
        let changed = std::mem::take(&mut state.changed);
        if changed.pipeline {
            for ((&stage, code), shadow) in
                ShaderStage::ALL.iter().zip(&pipeline.shaders).zip(&mut shadow.shaders)
            {
                stream.push_changed(shadow, bind_shader(stage, code.as_deref()));
            }
            for &attribute in &pipeline.attributes {
                stream.push_changed(&mut shadow.attributes[usize::from(attribute.location)], attribute);
            }
        }
        if changed.pipeline || changed.vertex_buffers {
            for &buffer in &pipeline.vertex_buffers {
                let index = usize::from(buffer.index);
                let buffer = VertexBuffer { range: state.vertex_buffers[index], ..buffer };
                stream.push_changed(&mut shadow.vertex_buffers[index], buffer);
            }
        }
        if changed.pipeline || changed.fixed {
            let fixed = &state.fixed;
            stream.push_changed(&mut shadow.input_assembly, fixed.input_assembly);
            stream.push_changed(&mut shadow.rasteriser, fixed.rasteriser);
            stream.push_changed(&mut shadow.multisample, fixed.multisample);
            stream.push_changed(&mut shadow.depth_stencil, fixed.depth_stencil);
            stream.push_changed(&mut shadow.depth_stencil_values, fixed.depth_stencil_values);
            stream.push_changed(&mut shadow.blend, fixed.blend);
            stream.push_changed(&mut shadow.blend_constants, fixed.blend_constants);
        }
        if (changed.pipeline || changed.viewports) && !state.fixed.rasteriser.discards {
            for index in 0..state.fixed.rasteriser.viewport_count.into() {
                let viewport =
                    state.viewports[index].ok_or_else(|| misuse!("viewport {index} was never set"))?;
                let scissor =
                    state.scissors[index].ok_or_else(|| misuse!("scissor {index} was never set"))?;
                stream.push_changed(&mut shadow.viewports[index], viewport);
                stream.push_changed(&mut shadow.scissors[index], scissor);
            }
        }
        Ok(())
    }
}
