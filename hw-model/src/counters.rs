//! What the GPU counts for queries.

use std::ops::{Index, IndexMut};

use tuff_spec::limits::STREAMS;

#[derive(Clone, Copy, Debug)]
pub enum Counter {
    InputVertices,
    InputPrimitives,
    VertexInvocations,
    GeometryInvocations,
    GeometryPrimitives,
    ClipperInputs,
    ClipperOutputs,
    FragmentInvocations,
    ControlPatches,
    EvaluationInvocations,
    ComputeInvocations,
    SamplesPassed,
}

/// The counters up to here are Vulkan's pipeline statistics, in its order.
pub const STATISTICS: usize = Counter::ComputeInvocations as usize + 1;

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub values: [u64; Counter::SamplesPassed as usize + 1],
    /// For each stream, the primitives that stream-out wrote, those that it was sent, and all that were made.
    pub streams: [[u64; 3]; STREAMS],
}

impl Counters {
    /// Adds `other` to these, and clears it.
    pub fn absorb(&mut self, other: &mut Counters) {
        let other = std::mem::take(other);
        let own = self.values.iter_mut().chain(self.streams.as_flattened_mut());
        own.zip(other.values.iter().chain(other.streams.as_flattened()))
            .for_each(|(sum, count)| *sum += count);
    }
}

impl Index<Counter> for Counters {
    type Output = u64;

    fn index(&self, counter: Counter) -> &u64 {
        &self.values[counter as usize]
    }
}

impl IndexMut<Counter> for Counters {
    fn index_mut(&mut self, counter: Counter) -> &mut u64 {
        &mut self.values[counter as usize]
    }
}
