//! Draws, dispatches, stream-out and the conditions on them.

use ash::vk;
use tuff_spec::limits::{MESH_WORKGROUPS, STREAMS};
use tuff_spec::packet::*;

use super::Recorder;
use crate::abi::{In, Obj, Strided};
use crate::error::{Result, misuse, require};
use crate::resource::Buffer;
use crate::translate::indices_below;

const COUNTER_BYTES: u64 = size_of::<u32>() as u64;

/// An indirect draw of `count` records, which must lie inside the buffer.
fn indirect(
    is_indexed: bool,
    buffer: &Obj<Buffer>,
    offset: u64,
    count: u32,
    stride: u32,
) -> Result<DrawIndirect> {
    let record = if is_indexed {
        size_of::<vk::DrawIndexedIndirectCommand>()
    } else {
        size_of::<vk::DrawIndirectCommand>()
    };
    Ok(DrawIndirect {
        is_indexed,
        address: buffer.address(offset, records_size(record, count, stride))?,
        stride,
        count,
        count_address: 0,
    })
}

fn indirect_mesh(buffer: &Obj<Buffer>, offset: u64, count: u32, stride: u32) -> Result<DrawMeshIndirect> {
    let size = records_size(size_of::<vk::DrawMeshTasksIndirectCommandEXT>(), count, stride);
    Ok(DrawMeshIndirect { address: buffer.address(offset, size)?, stride, count, count_address: 0 })
}

fn records_size(record: usize, count: u32, stride: u32) -> u64 {
    count.checked_sub(1).map_or(0, |earlier| u64::from(earlier) * u64::from(stride) + record as u64)
}

/// The addresses of stream-out counters; zero for those that are not given.
fn counters(
    first: u32,
    buffers: Option<&[In<vk::Buffer>]>,
    offsets: Option<&[u64]>,
) -> Result<[u64; STREAMS]> {
    let (mut addresses, buffers) = ([0; STREAMS], buffers.unwrap_or_default());
    for (given, index) in indices_below(first, buffers.len(), STREAMS, "counter buffers")?.enumerate() {
        if let Some(buffer) = buffers[given].optional() {
            addresses[index] = buffer.address(offsets.map_or(0, |offsets| offsets[given]), COUNTER_BYTES)?;
        }
    }
    Ok(addresses)
}

impl Recorder {
    #[inline]
    fn push_draw(&mut self, is_indexed: bool, draw: impl Into<Packet>) -> Result {
        self.require_inside_pass()?;
        require!(!is_indexed || self.shadow.index_buffer.is_some(), "no index buffer is bound");
        let draw = draw.into();
        self.write_graphics_state(matches!(draw, Packet::DrawMesh(_) | Packet::DrawMeshIndirect(_)))?;
        self.stream.push(draw);
        self.draws += 1;
        Ok(())
    }

    pub fn draw(&mut self, count: u32, instances: u32, first: u32, first_instance: u32) -> Result {
        self.push_draw(
            false,
            Draw { is_indexed: false, first, count, vertex_offset: 0, first_instance, instances, index: 0 },
        )
    }

    pub fn draw_indexed(
        &mut self,
        count: u32,
        instances: u32,
        first: u32,
        vertex_offset: i32,
        first_instance: u32,
    ) -> Result {
        self.push_draw(
            true,
            Draw { is_indexed: true, first, count, vertex_offset, first_instance, instances, index: 0 },
        )
    }

    pub fn draw_multi(
        &mut self,
        draws: Strided<vk::MultiDrawInfoEXT>,
        instances: u32,
        first_instance: u32,
    ) -> Result {
        draws.iter().zip(0..).try_for_each(|(own, index)| {
            let (first, count) = (own.first_vertex, own.vertex_count);
            self.push_draw(
                false,
                Draw { is_indexed: false, first, count, vertex_offset: 0, first_instance, instances, index },
            )
        })
    }

    pub fn draw_multi_indexed(
        &mut self,
        draws: Strided<vk::MultiDrawIndexedInfoEXT>,
        instances: u32,
        first_instance: u32,
        common_offset: Option<&i32>,
    ) -> Result {
        draws.iter().zip(0..).try_for_each(|(own, index)| {
            let (first, count) = (own.first_index, own.index_count);
            let vertex_offset = common_offset.copied().unwrap_or(own.vertex_offset);
            self.push_draw(
                true,
                Draw { is_indexed: true, first, count, vertex_offset, first_instance, instances, index },
            )
        })
    }

    pub fn draw_indirect(&mut self, buffer: &Obj<Buffer>, offset: u64, count: u32, stride: u32) -> Result {
        self.push_draw(false, indirect(false, buffer, offset, count, stride)?)
    }

    pub fn draw_indexed_indirect(
        &mut self,
        buffer: &Obj<Buffer>,
        offset: u64,
        count: u32,
        stride: u32,
    ) -> Result {
        self.push_draw(true, indirect(true, buffer, offset, count, stride)?)
    }

    fn push_counted_draw(&mut self, draw: DrawIndirect, counter: &Obj<Buffer>, offset: u64) -> Result {
        let count_address = counter.address(offset, COUNTER_BYTES)?;
        self.push_draw(draw.is_indexed, DrawIndirect { count_address, ..draw })
    }

    pub fn draw_indirect_count(
        &mut self,
        buffer: &Obj<Buffer>,
        offset: u64,
        counter: &Obj<Buffer>,
        counter_offset: u64,
        limit: u32,
        stride: u32,
    ) -> Result {
        self.push_counted_draw(indirect(false, buffer, offset, limit, stride)?, counter, counter_offset)
    }

    pub fn draw_indexed_indirect_count(
        &mut self,
        buffer: &Obj<Buffer>,
        offset: u64,
        counter: &Obj<Buffer>,
        counter_offset: u64,
        limit: u32,
        stride: u32,
    ) -> Result {
        self.push_counted_draw(indirect(true, buffer, offset, limit, stride)?, counter, counter_offset)
    }

    pub fn draw_byte_count(
        &mut self,
        instances: u32,
        first_instance: u32,
        counter: &Obj<Buffer>,
        counter_offset: u64,
        offset: u32,
        stride: u32,
    ) -> Result {
        let counter = counter.address(counter_offset, COUNTER_BYTES)?;
        self.push_draw(false, DrawByteCount { counter, offset, stride, first_instance, instances })
    }

    pub fn draw_mesh(&mut self, x: u32, y: u32, z: u32) -> Result {
        let count = [x, y, z];
        require!(
            count.into_iter().fold(1, u32::saturating_mul) <= MESH_WORKGROUPS,
            "a draw has at most {MESH_WORKGROUPS} workgroups, not {count:?}"
        );
        self.push_draw(false, DrawMesh { count, index: 0 })
    }

    pub fn draw_mesh_indirect(
        &mut self,
        buffer: &Obj<Buffer>,
        offset: u64,
        count: u32,
        stride: u32,
    ) -> Result {
        self.push_draw(false, indirect_mesh(buffer, offset, count, stride)?)
    }

    pub fn draw_mesh_indirect_count(
        &mut self,
        buffer: &Obj<Buffer>,
        offset: u64,
        counter: &Obj<Buffer>,
        counter_offset: u64,
        limit: u32,
        stride: u32,
    ) -> Result {
        let count_address = counter.address(counter_offset, COUNTER_BYTES)?;
        self.push_draw(
            false,
            DrawMeshIndirect { count_address, ..indirect_mesh(buffer, offset, limit, stride)? },
        )
    }

    pub fn begin_stream_out(
        &mut self,
        first: u32,
        buffers: Option<&[In<vk::Buffer>]>,
        offsets: Option<&[u64]>,
    ) -> Result {
        self.require_inside_pass()?;
        self.stream.push(BeginStreamOut { counters: counters(first, buffers, offsets)? });
        Ok(())
    }

    pub fn end_stream_out(
        &mut self,
        first: u32,
        buffers: Option<&[In<vk::Buffer>]>,
        offsets: Option<&[u64]>,
    ) -> Result {
        self.require_inside_pass()?;
        self.stream.push(EndStreamOut { counters: counters(first, buffers, offsets)? });
        Ok(())
    }

    fn push_dispatch(&mut self, dispatch: impl Into<Packet>) -> Result {
        self.require_outside_pass()?;
        let sets = self.state.compute_sets.ok_or_else(|| misuse!("no compute pipeline is bound"))?;
        self.state.require_sets(BindPoint::Compute, sets)?;
        self.stream.push(dispatch);
        self.dispatches += 1;
        Ok(())
    }

    pub fn dispatch(&mut self, x: u32, y: u32, z: u32) -> Result {
        self.dispatch_from(0, 0, 0, x, y, z)
    }

    pub fn dispatch_from(
        &mut self,
        first_x: u32,
        first_y: u32,
        first_z: u32,
        x: u32,
        y: u32,
        z: u32,
    ) -> Result {
        self.push_dispatch(Dispatch { first: [first_x, first_y, first_z], count: [x, y, z] })
    }

    pub fn begin_condition(&mut self, info: &In<vk::ConditionalRenderingBeginInfoEXT>) -> Result {
        let address = info.get_buffer()?.address(info.offset, COUNTER_BYTES)?;
        self.stream.push(Predicate {
            address,
            is_inverted: info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED),
        });
        Ok(())
    }

    pub fn end_condition(&mut self) {
        self.stream.push(Predicate::default());
    }

    pub fn dispatch_indirect(&mut self, buffer: &Obj<Buffer>, offset: u64) -> Result {
        let address = buffer.address(offset, size_of::<vk::DispatchIndirectCommand>() as u64)?;
        self.push_dispatch(DispatchIndirect { address })
    }
}
