//! Graphics pipelines.

use std::sync::Arc;

use ash::vk;
use tuff_isa::Stage;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::{VERTEX_ATTRIBUTES, VERTEX_BUFFERS, VIEWPORTS};
use tuff_spec::state::{Scissor, VertexAttribute, VertexBuffer, Viewport};

use super::shader::{ShaderCode, compile};
use super::state::{FixedState, Keeper, keeper, scissor, viewport};
use crate::abi::In;
use crate::device::Device;
use crate::error::{Result, misuse, require};
use crate::translate::{Translate, index_below};

const STAGES: usize = Stage::Fragment as usize + 1;

#[derive(Default)]
pub struct GraphicsPipeline {
    /// By stage.
    pub shaders: [Option<Arc<ShaderCode>>; STAGES],
    pub attributes: Vec<VertexAttribute>,
    /// Without their ranges.
    pub vertex_buffers: Vec<VertexBuffer>,
    /// Empty if they are dynamic.
    pub viewports: Vec<Viewport>,
    pub scissors: Vec<Scissor>,
    fixed: FixedState,
    dynamic: Vec<Keeper>,
}

impl GraphicsPipeline {
    pub fn new(device: &Device, info: &In<vk::GraphicsPipelineCreateInfo>) -> Result<GraphicsPipeline> {
        let mut pipeline = GraphicsPipeline::default();
        for stage in info.get_stages()? {
            let code = compile(device, stage, info.get_layout()?)?;
            let place = pipeline.shaders.get_mut(code.stage as usize);
            *place.ok_or_else(|| misuse!("a graphics pipeline has a compute stage"))? = Some(code);
        }
        require!(pipeline.has(Stage::Vertex), "a graphics pipeline has no vertex shader");
        let is_tessellated = pipeline.has(Stage::TessControl);
        require!(
            is_tessellated == pipeline.has(Stage::TessEval),
            "only one of the tessellation stages is given"
        );

        let dynamic = info.dynamic()?.map(|info| info.states()).transpose()?.unwrap_or_default();
        pipeline.dynamic = dynamic.iter().copied().map(keeper).collect::<Result<_>>()?;
        pipeline.fixed = FixedState::new(info, is_tessellated)?;
        pipeline.set_vertex_input(info.vertex_input()?)?;
        if !pipeline.fixed.rasteriser.discards {
            pipeline.set_viewports(info.viewport()?, dynamic)?;
        }
        tracing::debug!(
            target: "api",
            "new graphics pipeline: {} stage(s), {:?}, {} attribute(s), dynamic {dynamic:?}",
            info.stage_count, pipeline.fixed.input_assembly.topology, pipeline.attributes.len()
        );
        Ok(pipeline)
    }

    fn has(&self, stage: Stage) -> bool {
        self.shaders[stage as usize].is_some()
    }

    fn set_vertex_input(&mut self, info: &In<vk::PipelineVertexInputStateCreateInfo>) -> Result {
        let divisors = info.next::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>();
        let divisors = divisors.map(|info| info.divisors()).transpose()?.unwrap_or_default();
        for binding in info.bindings()? {
            self.vertex_buffers.push(VertexBuffer {
                index: index_below(binding.binding, VERTEX_BUFFERS, "vertex bindings")?,
                range: Range::default(),
                stride: binding.stride,
                is_per_instance: binding.input_rate == vk::VertexInputRate::INSTANCE,
                divisor: divisors
                    .iter()
                    .find(|given| given.binding == binding.binding)
                    .map_or(1, |given| given.divisor),
            });
        }
        for attribute in info.attributes()? {
            let format = attribute.format.translate()?;
            require!(format.is_fetchable(), "a vertex attribute cannot have format {format:?}");
            self.attributes.push(VertexAttribute {
                location: index_below(attribute.location, VERTEX_ATTRIBUTES, "vertex attributes")?,
                buffer: index_below(attribute.binding, VERTEX_BUFFERS, "vertex bindings")?,
                format,
                offset: attribute.offset,
            });
        }
        Ok(())
    }

    fn set_viewports(
        &mut self,
        info: &In<vk::PipelineViewportStateCreateInfo>,
        dynamic: &[vk::DynamicState],
    ) -> Result {
        let count = info.viewport_count;
        require!(
            (1..=VIEWPORTS as u32).contains(&count),
            "a pipeline has 1 to {VIEWPORTS} viewports, not {count}"
        );
        require!(
            info.scissor_count == count,
            "there are {count} viewport(s) but {} scissor(s)",
            info.scissor_count
        );
        self.fixed.rasteriser.viewport_count = count as u8;
        if !dynamic.contains(&vk::DynamicState::VIEWPORT) {
            self.viewports =
                info.get_viewports()?.iter().enumerate().map(|(i, given)| viewport(i, given)).collect();
        }
        if !dynamic.contains(&vk::DynamicState::SCISSOR) {
            self.scissors =
                info.get_scissors()?.iter().enumerate().map(|(i, given)| scissor(i, given)).collect();
        }
        Ok(())
    }

    /// Sets all of `state` that is not dynamic in this pipeline.
    pub fn apply(&self, state: &mut FixedState) {
        let before = std::mem::replace(state, self.fixed);
        self.dynamic.iter().for_each(|keep| keep(&before, state));
    }
}
