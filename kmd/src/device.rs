//! A client's device: its buffer objects, timelines and contexts.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tuff_hw_model::device::Partition;
use tuff_hw_model::memory::Pages;
use tuff_uapi::{BufferObject, ContextId, Error, Point, Priority, Result, TimelineId, WaitMode};

use crate::addresses::Addresses;
use crate::embedded::Machine;
use crate::fence::{Fence, Timeline, Waiters};
use crate::job::Job;

static DEVICES: Counter = Counter::new();
/// All devices' contexts share the ring, and so one set of numbers.
static CONTEXTS: Counter = Counter::new();

/// Gives each number from 1 up once.
struct Counter(AtomicU64);

impl Counter {
    const fn new() -> Self {
        Self(AtomicU64::new(1))
    }

    fn next(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed)
    }
}

pub(crate) struct Device {
    partition: Arc<Partition>,
    addresses: Mutex<Addresses>,
    timelines: Mutex<BTreeMap<u64, Arc<Timeline>>>,
    timeline_ids: Counter,
    contexts: Mutex<BTreeSet<u64>>,
    job_numbers: Counter,
    waiters: Arc<Waiters>,
    machine: Arc<Machine>,
}

impl Device {
    pub fn new(machine: Arc<Machine>) -> Self {
        let id = DEVICES.next();
        tracing::debug!(target: "mem", "device {id} opened with an empty address space");
        Self {
            partition: Arc::new(Partition::new(&machine.settings)),
            addresses: Mutex::default(),
            timelines: Mutex::default(),
            timeline_ids: Counter::new(),
            contexts: Mutex::default(),
            job_numbers: Counter::new(),
            waiters: Arc::new(Waiters::new(id)),
            machine,
        }
    }

    fn timeline(&self, id: TimelineId) -> Result<Arc<Timeline>> {
        self.timelines
            .lock()
            .get(&id.0)
            .cloned()
            .ok_or(Error::InvalidArgument("the device has no such timeline"))
    }

    fn fences(&self, points: &[Point]) -> Result<Vec<Fence>> {
        points
            .iter()
            .map(|point| Ok(Fence { timeline: self.timeline(point.timeline)?, value: point.value }))
            .collect()
    }

    fn release_context(&self, id: u64) {
        self.machine.scheduler.remove_context(id);
        self.machine.registers.detach_context(id);
        tracing::debug!(target: "sched", "context {id} destroyed");
    }
}

impl tuff_uapi::Device for Device {
    fn create_buffer(&self, size: u64) -> Result<BufferObject> {
        if size == 0 {
            return Err(Error::InvalidArgument("a buffer object needs at least one byte"));
        }
        let pages = Pages::zeroed(size).map_err(|error| {
            tracing::info!(target: "mem", "cannot map {size} bytes: {error}");
            Error::OutOfMemory
        })?;
        let host = pages.host();
        let address = self.addresses.lock().allocate(size).ok_or(Error::OutOfMemory)?;
        self.partition.space.map(address, pages).map_err(|_| Error::OutOfMemory)?;
        tracing::debug!(target: "mem", "buffer object of {size} bytes mapped at {address:#x}");
        Ok(BufferObject { address, size, host })
    }

    fn free_buffer(&self, address: u64) {
        if let Some(size) = self.partition.space.unmap(address) {
            self.addresses.lock().release(address, size);
            tracing::debug!(target: "mem", "buffer object of {size} bytes at {address:#x} freed");
        }
    }

    fn create_context(&self, priority: Priority) -> Result<ContextId> {
        let id = CONTEXTS.next();
        self.machine.registers.attach_context(id, self.partition.clone());
        self.machine.scheduler.add_context(id, priority, self.waiters.clone());
        self.contexts.lock().insert(id);
        tracing::debug!(target: "sched", "context {id} made for device {}, priority {priority:?}", self.waiters.device);
        Ok(ContextId(id))
    }

    fn destroy_context(&self, context: ContextId) {
        if self.contexts.lock().remove(&context.0) {
            self.release_context(context.0);
        }
    }

    fn create_timeline(&self, initial: u64) -> Result<TimelineId> {
        let id = self.timeline_ids.next();
        self.timelines.lock().insert(id, Arc::new(Timeline::new(id, initial)));
        tracing::trace!(target: "fence", "timeline {id} made at {initial}");
        Ok(TimelineId(id))
    }

    fn destroy_timeline(&self, timeline: TimelineId) {
        self.timelines.lock().remove(&timeline.0);
    }

    fn query_timeline(&self, timeline: TimelineId) -> Result<u64> {
        self.waiters.status()?;
        Ok(self.timeline(timeline)?.value())
    }

    fn signal_timeline(&self, point: Point) -> Result<()> {
        self.waiters.signal(&self.fences(&[point])?);
        self.machine.scheduler.poll();
        Ok(())
    }

    fn wait(&self, points: &[Point], mode: WaitMode, timeout: Duration) -> Result<bool> {
        self.waiters.wait(&self.fences(points)?, mode, timeout)
    }

    fn submit(&self, context: ContextId, job: &tuff_uapi::Job<'_>) -> Result<()> {
        let job = Job {
            waits: self.fences(job.waits)?,
            signals: self.fences(job.signals)?,
            buffers: job.buffers.to_vec(),
            number: self.job_numbers.next(),
            loaded: 0,
        };
        self.machine.scheduler.submit(&self.waiters, context.0, job)
    }

    fn status(&self) -> Result<()> {
        self.waiters.status()
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        mem::take(self.contexts.get_mut()).into_iter().for_each(|id| self.release_context(id));
        tracing::debug!(target: "mem", "device {} closed", self.waiters.device);
    }
}
