//! The commands that bind pipelines, descriptors, constants and buffers.

use ash::vk;
use smallvec::{SmallVec, smallvec};
use tuff_spec::Wire;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::{PUSH_BYTES, STREAMS, VERTEX_BUFFERS};
use tuff_spec::packet::{BindPoint, BindTable, PUSH_WORDS, PushConstants, ShaderStage, StreamOutBuffer};
use tuff_spec::state::{IndexBuffer, IndexType};

use super::Recorder;
use super::state::bind_shader;
use crate::abi::{In, Obj};
use crate::descriptor::{DescriptorSet, dynamic_table};
use crate::error::{Result, misuse, require};
use crate::physical::limits::DESCRIPTOR_SETS;
use crate::pipeline::Pipeline;
use crate::resource::Buffer;
use crate::translate::{Translate, indices_below};

impl Recorder {
    pub fn bind_pipeline(&mut self, pipeline: &Pipeline) {
        match pipeline {
            Pipeline::Compute(code) => {
                let shadow = &mut self.shadow.shaders[ShaderStage::Compute as usize];
                self.stream.push_changed(shadow, bind_shader(ShaderStage::Compute, Some(code)));
            }
            Pipeline::Graphics(pipeline) => {
                let state = &mut self.state;
                pipeline.apply(&mut state.fixed);
                state
                    .viewports
                    .iter_mut()
                    .zip(&pipeline.viewports)
                    .for_each(|(place, &own)| *place = Some(own));
                state
                    .scissors
                    .iter_mut()
                    .zip(&pipeline.scissors)
                    .for_each(|(place, &own)| *place = Some(own));
                state.pipeline = Some(pipeline.clone());
                state.changed.pipeline = true;
            }
        }
    }

    pub fn bind_descriptor_sets(
        &mut self,
        bind_point: vk::PipelineBindPoint,
        first: u32,
        sets: &[In<vk::DescriptorSet>],
        mut offsets: &[u32],
    ) -> Result {
        let bind_point = bind_point.translate()?;
        for (index, set) in indices_below(first, sets.len(), DESCRIPTOR_SETS, "descriptor sets")?.zip(sets) {
            let set = set.get()?;
            self.bind_table(bind_point, index as u8, set.table.range());
            let own_offsets = offsets.split_off(..set.layout.dynamic_buffers as usize);
            let own_offsets =
                own_offsets.ok_or_else(|| misuse!("there are too few dynamic offsets for {set}"))?;
            if !own_offsets.is_empty() {
                let table = self.store_dynamic_buffers(set, own_offsets)?;
                self.bind_table(bind_point, dynamic_table(index as u8), table);
            }
        }
        Ok(())
    }

    fn bind_table(&mut self, bind_point: BindPoint, index: u8, table: Range) {
        let shadow = &mut self.shadow.tables[bind_point as usize][usize::from(index)];
        self.stream.push_changed(shadow, BindTable { bind_point, index, table });
    }

    fn store_dynamic_buffers(&mut self, set: &DescriptorSet, offsets: &[u32]) -> Result<Range> {
        let mut table: SmallVec<[u8; 8 * Range::SIZE]> = smallvec![0; offsets.len() * Range::SIZE];
        let buffers = set.dynamic_buffers.lock();
        for ((buffer, &offset), bytes) in buffers.iter().zip(offsets).zip(table.chunks_mut(Range::SIZE)) {
            buffer.at(offset).encode(bytes);
        }
        self.stream.store(&table)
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
        let range = buffer.addressable_range(offset, vk::WHOLE_SIZE)?;
        self.stream.push_changed(&mut self.shadow.index_buffer, IndexBuffer { range, kind });
        Ok(())
    }

    pub fn bind_vertex_buffers(&mut self, first: u32, buffers: &[In<vk::Buffer>], offsets: &[u64]) -> Result {
        let indices = indices_below(first, buffers.len(), VERTEX_BUFFERS, "vertex bindings")?;
        for ((index, buffer), &offset) in indices.zip(buffers).zip(offsets) {
            self.state.vertex_buffers[index] = buffer.get()?.addressable_range(offset, vk::WHOLE_SIZE)?;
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
