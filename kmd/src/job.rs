//! A submission on its way through the scheduler.

use tuff_uapi::IndirectBuffer;

use crate::fence::Fence;

pub(crate) struct Job {
    /// Counts the device's submissions, from 1.
    pub number: u64,
    pub waits: Vec<Fence>,
    pub buffers: Vec<IndirectBuffer>,
    pub signals: Vec<Fence>,
    /// How many of the buffers have gone through the ring.
    pub loaded: usize,
}

impl Job {
    pub fn is_ready(&self) -> bool {
        self.waits.iter().all(Fence::is_reached)
    }
}
