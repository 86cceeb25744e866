//! The commands that bind pipelines, constants and buffers.

use std::sync::Arc;

use ash::vk;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::{PUSH_BYTES, STREAMS, VERTEX_BUFFERS};
use tuff_spec::packet::{BindPoint, LabelKind, PUSH_WORDS, PushConstants, Stage, StreamOutBuffer};
use tuff_spec::state::IndexBuffer;

use super::Recorder;
use super::state::bind_shader;
use crate::abi::{In, Obj};
use crate::error::{Result, misuse, require};
use crate::pipeline::{GraphicsPipeline, Pipeline, ShaderCode};
use crate::resource::Buffer;
use crate::translate::{Translate, indices_below};

impl Recorder {
    pub fn bind_pipeline(&mut self, pipeline: &Pipeline) {
        match pipeline {
            Pipeline::Compute(code) => self.bind_compute(Some(code)),
            Pipeline::RayTracing(pipeline) => self.state.ray_pipeline = Some((pipeline.sets, pipeline.flags)),
            Pipeline::Graphics(pipeline) => {
                self.state.pipeline = Some(pipeline.clone());
                (self.state.has_shader_objects, self.state.changed.pipeline) = (false, true);
            }
        }
    }

    fn bind_compute(&mut self, code: Option<&ShaderCode>) {
        let shadow = &mut self.shadow.shaders[Stage::Compute as usize];
        self.stream.push_changed(shadow, bind_shader(Stage::Compute, code));
        self.state.compute_sets = code.map(|code| code.sets);
    }

    pub fn bind_shaders(
        &mut self,
        stages: &[vk::ShaderStageFlags],
        shaders: Option<&[In<vk::ShaderEXT>]>,
    ) -> Result {
        for (index, &flags) in stages.iter().enumerate() {
            let code = shaders.and_then(|shaders| shaders[index].optional()).map(|shader| &shader.code);
            // Applications turn off even the stages that the device lacks.
            let stage = match flags.translate() {
                Ok(stage) if stage.bind_point() == BindPoint::RayTracing => {
                    return Err(misuse!("no shader object can be bound to the {flags:?} stage"));
                }
                Err(_) if code.is_none() => continue,
                stage => stage?,
            };
            require!(
                code.is_none_or(|code| code.stage == stage),
                "the shader for the {flags:?} stage is of another"
            );
            if stage == Stage::Compute {
                self.bind_compute(code.map(|code| &**code));
                self.push_label(LabelKind::ComputePipeline, &[])?;
                continue;
            }
            if !std::mem::replace(&mut self.state.has_shader_objects, true) {
                self.state.pipeline = None;
                self.push_label(LabelKind::GraphicsPipeline, &[])?;
            }
            let bundle =
                self.state.pipeline.get_or_insert_with(|| Arc::new(GraphicsPipeline::for_shader_objects()));
            Arc::make_mut(bundle).shaders[stage as usize] = code.cloned();
            self.state.changed.pipeline = true;
        }
        Ok(())
    }

    pub fn push_constants2(&mut self, info: &In<vk::PushConstantsInfoKHR>) -> Result {
        self.push_constants(info.offset, info.bytes()?)
    }

    pub fn push_constants(&mut self, offset: u32, bytes: &[u8]) -> Result {
        const WORD: usize = size_of::<u32>();
        let place = indices_below(offset, bytes.len(), PUSH_BYTES, "bytes of push constants")?;
        require!(place.start % WORD == 0 && place.end % WORD == 0, "bytes {place:?} are not whole words");
        for (first, chunk) in (place.start / WORD..).step_by(PUSH_WORDS).zip(bytes.chunks(PUSH_WORDS * WORD))
        {
            let mut words = [0u32; PUSH_WORDS];
            bytemuck::bytes_of_mut(&mut words)[..chunk.len()].copy_from_slice(chunk);
            self.stream.push(PushConstants { first: first as u8, count: (chunk.len() / WORD) as u8, words });
        }
        Ok(())
    }

    pub fn bind_index_buffer(
        &mut self,
        buffer: Option<&Obj<Buffer>>,
        offset: u64,
        kind: vk::IndexType,
    ) -> Result {
        self.bind_index_buffer2(buffer, offset, vk::WHOLE_SIZE, kind)
    }

    /// Indices outside the range, and all those of a null buffer, read as zero.
    pub fn bind_index_buffer2(
        &mut self,
        buffer: Option<&Obj<Buffer>>,
        offset: u64,
        size: u64,
        kind: vk::IndexType,
    ) -> Result {
        let kind = kind.translate()?;
        require!(
            buffer.is_some() || self.behaviour.accepts_null_index_buffer,
            "buffer is null, which needs maintenance6"
        );
        let range = buffer.map(|buffer| buffer.range(offset, size)).transpose()?.unwrap_or_default();
        self.stream.push_changed(&mut self.shadow.index_buffer, IndexBuffer { range, kind });
        Ok(())
    }

    pub fn bind_vertex_buffers(&mut self, first: u32, buffers: &[In<vk::Buffer>], offsets: &[u64]) -> Result {
        self.bind_vertex_buffers2(first, buffers, offsets, None, None)
    }

    pub fn bind_vertex_buffers2(
        &mut self,
        first: u32,
        buffers: &[In<vk::Buffer>],
        offsets: &[u64],
        sizes: Option<&[u64]>,
        strides: Option<&[u64]>,
    ) -> Result {
        for (given, index) in
            indices_below(first, buffers.len(), VERTEX_BUFFERS, "vertex bindings")?.enumerate()
        {
            let size = sizes.map_or(vk::WHOLE_SIZE, |sizes| sizes[given]);
            self.state.vertex_buffers[index] = Some(match buffers[given].optional() {
                Some(buffer) => buffer.range(offsets[given], size)?,
                None => Range::default(),
            });
            if let Some(strides) = strides {
                self.state.strides[index] = Some(strides[given] as u32);
            }
        }
        self.state.changed.vertex_buffers = true;
        Ok(())
    }

    pub fn bind_stream_out_buffers(
        &mut self,
        first: u32,
        buffers: &[In<vk::Buffer>],
        offsets: &[u64],
        sizes: Option<&[u64]>,
    ) -> Result {
        for (given, index) in
            indices_below(first, buffers.len(), STREAMS, "transform feedback buffers")?.enumerate()
        {
            let size = sizes.map_or(vk::WHOLE_SIZE, |sizes| sizes[given]);
            let range = buffers[given].get()?.addressable_range(offsets[given], size)?;
            self.stream.push(StreamOutBuffer { index: index as u8, range });
        }
        Ok(())
    }
}
