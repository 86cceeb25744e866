//! Stream-out: appends captured slots of whole primitives to buffers.

use tuff_isa::Shader;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::STREAMS;

use super::vertices::{Primitives, Vertices};
use crate::base::Fault;
use crate::memory::{SpaceGuard, Span};

#[derive(Default)]
pub struct StreamOut {
    pub buffers: [Range; STREAMS],
    offsets: [u64; STREAMS],
    pub is_active: bool,
}

fn counter_span<'a>(space: &'a SpaceGuard, address: u64) -> Result<Span<'a>, Fault> {
    Ok(space.span(address, if address == 0 { 0 } else { size_of::<u32>() as u64 })?)
}

impl StreamOut {
    /// `counters` are the addresses of the offsets to start at, or zero.
    pub fn begin(&mut self, space: &SpaceGuard, counters: [u64; STREAMS]) -> Result<(), Fault> {
        for (offset, counter) in self.offsets.iter_mut().zip(counters) {
            *offset = counter_span(space, counter)?.read::<u32>(0).map_or(0, u64::from);
        }
        self.is_active = true;
        Ok(())
    }

    pub fn end(&mut self, space: &SpaceGuard, counters: [u64; STREAMS]) -> Result<(), Fault> {
        for (offset, counter) in self.offsets.into_iter().zip(counters) {
            counter_span(space, counter)?.write(0, offset as u32);
        }
        self.is_active = false;
        Ok(())
    }

    /// Writes as many of the primitives as fit in all of the stream's buffers, and gives their number.
    pub fn write(
        &mut self,
        space: &SpaceGuard,
        shader: &Shader,
        (vertices, primitives): (Vertices, &Primitives),
        stream: usize,
    ) -> Result<u64, Fault> {
        let captures = || shader.captures.iter().filter(|capture| usize::from(capture.stream) == stream);
        let strides = shader.capture_strides.map(u64::from);
        let mut targets = [None::<Span>; STREAMS];
        let mut written = primitives.count();
        for buffer in captures().map(|capture| usize::from(capture.buffer)) {
            let whole = space.span(self.buffers[buffer].address, self.buffers[buffer].size)?;
            let rest = targets[buffer].insert(whole.tail(self.offsets[buffer]).unwrap_or_default());
            let fitting = rest.len().checked_div(strides[buffer] * primitives.vertices_each as u64);
            written = written.min(fitting.unwrap_or(u64::MAX));
        }
        let indices = &primitives.indices[..written as usize * primitives.vertices_each];
        for capture in captures() {
            let buffer = usize::from(capture.buffer);
            let (Some(target), Some(row)) = (targets[buffer], vertices.slots.rank(capture.slot)) else {
                continue;
            };
            for (place, &vertex) in (0u64..).zip(indices) {
                target.write(place * strides[buffer] + u64::from(capture.offset), vertices.word(vertex, row));
            }
        }
        for buffer in (0..STREAMS).filter(|&buffer| targets[buffer].is_some()) {
            self.offsets[buffer] += indices.len() as u64 * strides[buffer];
        }
        Ok(written)
    }
}
