//! Fences and binary semaphores, which are points on kmd's timelines, and events, which are words in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use ash::vk;
use smallvec::SmallVec;
use tuff_uapi::{Point, TimelineId, WaitMode};

use crate::abi::In;
use crate::device::Device;
use crate::error::Result;
use crate::gpu::{Allocation, Gpu};

/// A kmd timeline, with the value that its latest signal operation will raise it to.
pub struct Timeline {
    gpu: Arc<Gpu>,
    id: TimelineId,
    target: AtomicU64,
}

impl Timeline {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Timeline> {
        Ok(Timeline { id: gpu.kernel.create_timeline(0)?, gpu: gpu.clone(), target: AtomicU64::new(0) })
    }

    /// The latest point that has been promised.
    pub fn latest(&self) -> Point {
        Point { timeline: self.id, value: self.target.load(Ordering::Relaxed) }
    }

    /// Promises one more point.
    pub fn advance(&self) -> Point {
        Point { timeline: self.id, value: self.target.fetch_add(1, Ordering::Relaxed) + 1 }
    }

    /// Takes back the latest promise.
    pub fn retract(&self) {
        self.target.fetch_sub(1, Ordering::Relaxed);
    }

    fn has_reached_latest(&self) -> Result<bool> {
        Ok(self.gpu.kernel.query_timeline(self.id)? >= self.latest().value)
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        self.gpu.kernel.destroy_timeline(self.id);
    }
}

/// Signalled when its timeline has reached the latest point. Resetting it promises the next.
pub struct Fence(Timeline);

impl Fence {
    pub fn new(device: &Device, info: &vk::FenceCreateInfo) -> Result<Fence> {
        let fence = Fence(Timeline::new(&device.gpu)?);
        if !info.flags.contains(vk::FenceCreateFlags::SIGNALED) {
            fence.0.advance();
        }
        Ok(fence)
    }

    /// The point whose signal signals the fence.
    pub fn point(&self) -> Point {
        self.0.latest()
    }

    pub fn status(&self) -> Result<vk::Result> {
        Ok(if self.0.has_reached_latest()? { vk::Result::SUCCESS } else { vk::Result::NOT_READY })
    }

    pub fn reset_all(fences: &[In<vk::Fence>]) -> Result {
        for fence in fences {
            let Fence(timeline) = &**fence.get()?;
            // On a lost device there is nothing to reset, and this command may not say that it is lost.
            if timeline.has_reached_latest().unwrap_or(false) {
                timeline.advance();
            }
        }
        Ok(())
    }

    pub fn wait(
        device: &Device,
        fences: &[In<vk::Fence>],
        all: vk::Bool32,
        nanoseconds: u64,
    ) -> Result<vk::Result> {
        let points =
            fences.iter().map(|fence| Ok(fence.get()?.point())).collect::<Result<SmallVec<[Point; 4]>>>()?;
        let mode = if all == vk::FALSE { WaitMode::Any } else { WaitMode::All };
        let is_reached = device.gpu.kernel.wait(&points, mode, timeout(nanoseconds))?;
        tracing::debug!(target: "api", "waited for {} fence(s): {}", points.len(), if is_reached { "signalled" } else { "timed out" });
        Ok(if is_reached { vk::Result::SUCCESS } else { vk::Result::TIMEOUT })
    }
}

/// A Vulkan timeout as kmd takes it.
pub fn timeout(nanoseconds: u64) -> Duration {
    if nanoseconds == u64::MAX { Duration::MAX } else { Duration::from_nanos(nanoseconds) }
}

/// A binary semaphore. Its waits are submitted after their signals, so each waits for the latest point.
pub struct Semaphore(Timeline);

impl Semaphore {
    pub fn new(device: &Device) -> Result<Semaphore> {
        Timeline::new(&device.gpu).map(Semaphore)
    }

    /// The point for a new signal operation.
    pub fn signal_point(&self) -> Point {
        self.0.advance()
    }

    pub fn wait_point(&self) -> Point {
        self.0.latest()
    }
}

pub struct Event(Allocation);

impl Event {
    /// The values of its word.
    pub const RESET: u32 = 0;
    pub const SET: u32 = 1;

    pub fn new(device: &Device) -> Result<Event> {
        device.gpu.allocate_zeroed(size_of::<u64>() as u64).map(Event)
    }

    pub fn address(&self) -> u64 {
        self.0.address()
    }

    pub fn status(&self) -> Result<vk::Result> {
        self.0.gpu().kernel.status()?;
        let is_set = self.0.word(0).load(Ordering::Acquire) == u64::from(Event::SET);
        Ok(if is_set { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET })
    }

    pub fn set(&self) {
        self.0.word(0).store(Event::SET.into(), Ordering::Release);
    }

    pub fn reset(&self) {
        self.0.word(0).store(Event::RESET.into(), Ordering::Release);
    }
}
