//! The commands that bind pipelines, constants and buffers.

use ash::vk;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::{PUSH_BYTES, STREAMS, VERTEX_BUFFERS};
use tuff_spec::packet::{PUSH_WORDS, PushConstants, Stage, StreamOutBuffer};
use tuff_spec::state::{IndexBuffer, IndexType};

use super::Recorder;
use super::state::bind_shader;
use crate::abi::{In, Obj};
use crate::error::{Result, misuse, require};
use crate::pipeline::Pipeline;
use crate::resource::Buffer;
use crate::translate::indices_below;

impl Recorder {
    pub fn bind_pipeline(&mut self, pipeline: &Pipeline) {
        match pipeline {
            Pipeline::Compute(code) => {
                let shadow = &mut self.shadow.shaders[Stage::Compute as usize];
                self.stream.push_changed(shadow, bind_shader(Stage::Compute, Some(code)));
                self.state.compute_sets = Some(code.sets);
            }
            Pipeline::Graphics(pipeline) => {
                self.state.pipeline = Some(pipeline.clone());
                self.state.changed.pipeline = true;
            }
        }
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

    pub fn bind_index_buffer(&mut self, buffer: &Obj<Buffer>, offset: u64, kind: vk::IndexType) -> Result {
        let kind = match kind {
            vk::IndexType::UINT8_EXT => IndexType::U8,
            vk::IndexType::UINT16 => IndexType::U16,
            vk::IndexType::UINT32 => IndexType::U32,
            _ => return Err(misuse!("index type {kind:?} is not supported")),
        };
        let range = buffer.range(offset, vk::WHOLE_SIZE)?;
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
