//! Graphics pipelines.

use std::sync::Arc;

use ash::vk;
use tuff_isa::Stage;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::{VERTEX_ATTRIBUTES, VERTEX_BUFFERS, VIEWPORTS};
use tuff_spec::state::{Scissor, VertexAttribute, VertexBuffer, Viewport};

use super::dynamic::{Dynamic, DynamicSet};
use super::shader::{Compilation, ShaderCode};
use super::state::{FixedState, scissor, viewport};
use crate::abi::In;
use crate::device::require_feature;
use crate::error::{Result, misuse, require};
use crate::physical::formats::wide_attribute;
use crate::translate::{Translate, index_below};

const STAGES: usize = Stage::Fragment as usize + 1;

#[derive(Default)]
pub struct GraphicsPipeline {
    /// By stage.
    pub shaders: [Option<Arc<ShaderCode>>; STAGES],
    pub attributes: Vec<VertexAttribute>,
    /// Those that the vertex shader reads, without their ranges.
    pub vertex_buffers: Vec<VertexBuffer>,
    /// Empty if they are dynamic.
    pub viewports: Vec<Viewport>,
    pub scissors: Vec<Scissor>,
    /// A bit for each descriptor set that a shader uses.
    pub sets: u8,
    pub dynamic: DynamicSet,
    fixed: FixedState,
}

impl GraphicsPipeline {
    pub(super) fn new(
        compilation: &mut Compilation,
        info: &In<vk::GraphicsPipelineCreateInfo>,
    ) -> Result<GraphicsPipeline> {
        let mut pipeline = GraphicsPipeline::default();
        for stage in info.get_stages()? {
            let code = compilation.compile(stage, info.get_layout()?)?;
            pipeline.sets |= code.sets;
            let place = pipeline.shaders.get_mut(code.stage as usize);
            *place.ok_or_else(|| misuse!("a graphics pipeline has a compute stage"))? = Some(code);
        }
        require!(pipeline.has(Stage::Vertex), "a graphics pipeline has no vertex shader");
        let is_tessellated = pipeline.has(Stage::TessControl);
        require!(
            is_tessellated == pipeline.has(Stage::TessEval),
            "only one of the tessellation stages is given"
        );
        let features = &compilation.device.features;
        if is_tessellated {
            require_feature(features.tessellation_shader, "tessellationShader")?;
        }
        if pipeline.has(Stage::Geometry) {
            require_feature(features.geometry_shader, "geometryShader")?;
        }

        let dynamic = info.dynamic()?.map(|info| info.states()).transpose()?.unwrap_or_default();
        pipeline.dynamic = DynamicSet::new(dynamic)?;
        pipeline.fixed = FixedState::new(info, is_tessellated, pipeline.dynamic)?;
        pipeline.fixed.has_geometry_shader = pipeline.has(Stage::Geometry);
        pipeline.set_vertex_input(info.vertex_input()?)?;
        if !pipeline.fixed.rasteriser.discards {
            pipeline.set_viewports(info.viewport()?)?;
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
            let formats = match wide_attribute(attribute.format) {
                Some(parts) => parts,
                None => &[attribute.format.translate()?],
            };
            for (&format, part) in formats.iter().zip(0..) {
                require!(format.is_fetchable(), "a vertex attribute cannot have format {format:?}");
                self.attributes.push(VertexAttribute {
                    location: index_below(
                        attribute.location.saturating_add(part),
                        VERTEX_ATTRIBUTES,
                        "vertex attributes",
                    )?,
                    buffer: index_below(attribute.binding, VERTEX_BUFFERS, "vertex bindings")?,
                    format,
                    offset: attribute.offset.saturating_add(part * formats[0].bytes()),
                });
            }
        }
        let inputs =
            self.shaders[Stage::Vertex as usize].as_ref().map(|code| code.inputs).unwrap_or_default();
        let is_read = |attribute: &VertexAttribute| {
            (0..4).any(|component| inputs.contains(4 * attribute.location + component))
        };
        self.vertex_buffers.retain(|buffer| {
            self.attributes.iter().any(|attribute| attribute.buffer == buffer.index && is_read(attribute))
        });
        Ok(())
    }

    fn set_viewports(&mut self, info: &In<vk::PipelineViewportStateCreateInfo>) -> Result {
        let is_dynamic = |state| self.dynamic.contains(state);
        if !is_dynamic(Dynamic::ViewportWithCount) {
            self.fixed.rasteriser.viewport_count = viewport_count(info.viewport_count as usize)?;
            if !is_dynamic(Dynamic::Viewport) {
                self.viewports =
                    info.get_viewports()?.iter().enumerate().map(|(i, given)| viewport(i, given)).collect();
            }
        }
        if !is_dynamic(Dynamic::ScissorWithCount) && !is_dynamic(Dynamic::Scissor) {
            self.scissors =
                info.get_scissors()?.iter().enumerate().map(|(i, given)| scissor(i, given)).collect();
        }
        Ok(())
    }

    /// The state of a draw: the pipeline's own, with its dynamic parts from `values`, of which `given` were set.
    pub fn state(&self, values: &FixedState, given: DynamicSet) -> Result<FixedState> {
        let mut state = self.fixed;
        self.dynamic.iter().for_each(|part| part.copy(values, &mut state));
        state.simplify();
        match self.dynamic.without(given).iter().find(|part| part.is_needed(&state)) {
            Some(part) => Err(misuse!("the pipeline has {part:?}, which was never set")),
            None => Ok(state),
        }
    }
}

pub fn viewport_count(count: usize) -> Result<u8> {
    require!((1..=VIEWPORTS).contains(&count), "there are 1 to {VIEWPORTS} viewports, not {count}");
    Ok(count as u8)
}
