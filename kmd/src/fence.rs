//! Timelines, and the host's waits on them.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tuff_hw_model::device::EventCount;
use tuff_uapi::{Error, Result, WaitMode};

pub(crate) struct Timeline {
    id: u64,
    value: AtomicU64,
}

impl Timeline {
    pub fn new(id: u64, value: u64) -> Self {
        Self { id, value: value.into() }
    }

    pub fn value(&self) -> u64 {
        self.value.load(Ordering::Acquire)
    }
}

/// A point on a timeline.
pub(crate) struct Fence {
    pub timeline: Arc<Timeline>,
    pub value: u64,
}

impl Fence {
    pub fn is_reached(&self) -> bool {
        self.timeline.value() >= self.value
    }
}

impl fmt::Debug for Fence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "timeline {} at {}", self.timeline.id, self.value)
    }
}

/// Where a device's host threads learn that a fence was signalled or that the device is lost.
pub(crate) struct Waiters {
    pub device: u64,
    lost: OnceLock<String>,
    changed: EventCount,
}

impl Waiters {
    pub fn new(device: u64) -> Self {
        Self { device, lost: OnceLock::new(), changed: EventCount::default() }
    }

    pub fn status(&self) -> Result<()> {
        self.lost.get().map_or(Ok(()), |reason| Err(Error::DeviceLost(reason.clone())))
    }

    /// Ends every wait, now and later. The first reason is kept.
    pub fn lose(&self, reason: String) {
        self.lost.get_or_init(|| reason);
        self.changed.notify();
    }

    pub fn signal(&self, fences: &[Fence]) {
        for fence in fences {
            tracing::debug!(target: "fence", "signalled {fence:?}");
            fence.timeline.value.fetch_max(fence.value, Ordering::AcqRel);
        }
        if !fences.is_empty() {
            self.changed.notify();
        }
    }

    /// Whether the fences were reached in time.
    pub fn wait(&self, fences: &[Fence], mode: WaitMode, timeout: Duration) -> Result<bool> {
        let reached = || match mode {
            WaitMode::All => fences.iter().all(Fence::is_reached),
            WaitMode::Any => fences.is_empty() || fences.iter().any(Fence::is_reached),
        };
        let outcome = || self.status().map(|()| reached().then_some(())).transpose();
        if outcome().is_none() && !timeout.is_zero() {
            let start = Instant::now();
            tracing::debug!(target: "fence", "host waits for {mode:?} of {fences:?}");
            self.changed.wait(start.checked_add(timeout), outcome);
            tracing::debug!(target: "fence", "host wakes after {:.1?}", start.elapsed());
        }
        Ok(outcome().transpose()?.is_some())
    }
}
