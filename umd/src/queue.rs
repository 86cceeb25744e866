//! Queues. Each is a kmd context, and each batch of a submission is one job.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use smallvec::SmallVec;
use tuff_uapi::{ContextId, IndirectBuffer, Job, Point, Priority, WaitMode};

use crate::abi::In;
use crate::debug::Messengers;
use crate::error::{Result, misuse};
use crate::gpu::Gpu;
use crate::sync::{Fence, Timeline};

pub struct Queue {
    pub gpu: Arc<Gpu>,
    pub messengers: Arc<Messengers>,
    context: ContextId,
    /// Counts the jobs that have finished.
    progress: Timeline,
}

/// The parts of one job.
#[derive(Default)]
pub struct Batch {
    pub waits: SmallVec<[Point; 4]>,
    pub buffers: SmallVec<[IndirectBuffer; 4]>,
    pub signals: SmallVec<[Point; 4]>,
}

impl Batch {
    fn new(info: &In<vk::SubmitInfo>) -> Result<Batch> {
        let mut batch = Batch::default();
        for buffer in info.buffers()? {
            let packets = buffer.get()?.packets(vk::CommandBufferLevel::PRIMARY)?;
            batch
                .buffers
                .extend(packets.map(|range| IndirectBuffer { address: range.address, size: range.size }));
        }
        for semaphore in info.waits()? {
            batch.waits.push(semaphore.get()?.wait_point());
        }
        for semaphore in info.signals()? {
            batch.signals.push(semaphore.get()?.signal_point());
        }
        Ok(batch)
    }
}

impl Queue {
    pub fn new(gpu: &Arc<Gpu>, messengers: &Arc<Messengers>) -> Result<Queue> {
        let progress = Timeline::new(gpu)?;
        let context = gpu.kernel.create_context(Priority::Normal)?;
        Ok(Queue { gpu: gpu.clone(), messengers: messengers.clone(), context, progress })
    }

    pub fn submit(&self, infos: &[In<vk::SubmitInfo>], fence: Option<&Fence>) -> Result {
        let mut last = Batch::default();
        if let Some((last_info, earlier)) = infos.split_last() {
            for info in earlier {
                self.submit_batch(Batch::new(info)?)?;
            }
            last = Batch::new(last_info)?;
        }
        last.signals.extend(fence.map(Fence::point));
        self.submit_batch(last).map(drop)
    }

    /// Queues one job, and returns the point of its end.
    pub fn submit_batch(&self, Batch { waits, buffers, mut signals }: Batch) -> Result<Point> {
        tracing::debug!(
            target: "api",
            "submitting {} command buffer(s), with {} wait(s) and {} signal(s)",
            buffers.len(), waits.len(), signals.len()
        );
        let end = self.progress.advance();
        signals.push(end);
        if let Err(error) =
            self.gpu.kernel.submit(self.context, &Job { waits: &waits, buffers: &buffers, signals: &signals })
        {
            // No job will reach the point, and `wait_idle` must not wait for it.
            self.progress.retract();
            return Err(error.into());
        }
        Ok(end)
    }

    pub fn wait_idle(&self) -> Result {
        self.gpu.kernel.wait(&[self.progress.latest()], WaitMode::All, Duration::MAX)?;
        Ok(())
    }

    pub fn bind_sparse() -> Result {
        Err(misuse!("no queue family supports sparse binding"))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.gpu.kernel.destroy_context(self.context);
    }
}
