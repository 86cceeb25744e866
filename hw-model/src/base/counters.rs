//! What each core counts, for queries and for whoever watches the GPU.

use std::ops::{Index, IndexMut};

pub use tuff_records::Counter;
use tuff_records::Counts;
use tuff_spec::limits::STREAMS;

/// Vulkan's pipeline statistics, in its order.
pub fn statistics() -> impl Iterator<Item = Counter> {
    let first = Counter::ALL[..=Counter::ComputeInvocations as usize].iter().copied();
    first.chain([Counter::TaskInvocations, Counter::MeshInvocations])
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub values: Counts,
    /// For each stream, the primitives that stream-out wrote, those that it was sent, and all that were made.
    pub streams: [[u64; 3]; STREAMS],
}

impl Counters {
    /// Adds `other` to these, and clears it.
    pub fn absorb(&mut self, other: &mut Counters) {
        let other = std::mem::take(other);
        self.values += &other.values;
        let streams = self.streams.as_flattened_mut().iter_mut();
        streams.zip(other.streams.as_flattened()).for_each(|(sum, count)| *sum += count);
    }
}

impl Index<Counter> for Counters {
    type Output = u64;

    fn index(&self, counter: Counter) -> &u64 {
        &self.values[counter]
    }
}

impl IndexMut<Counter> for Counters {
    fn index_mut(&mut self, counter: Counter) -> &mut u64 {
        &mut self.values[counter]
    }
}
