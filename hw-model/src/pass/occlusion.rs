//! Occlusion queries that do not flush their pass. Each draw adds its samples to the query that it was queued under.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The samples that have passed so far.
#[derive(Clone, Default)]
pub struct SampleCount(Arc<AtomicU64>);

impl SampleCount {
    pub fn add(&self, samples: u64) {
        self.0.fetch_add(samples, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
