//! Submission, fences, semaphores and events.

use std::time::Duration;

use crate::{Gpu, Recording, vk};

/// After this long, work counts as stuck. It is generous, so that a slow machine fails no test.
pub const PATIENCE: Duration = Duration::from_secs(300);

pub type Semaphore = vk::Semaphore;

#[derive(Clone, Copy, Default)]
pub struct Submit<'a> {
    pub wait: &'a [Semaphore],
    pub recordings: &'a [Recording<'a>],
    pub signal: &'a [Semaphore],
}

pub struct Fence<'g> {
    pub raw: vk::Fence,
    gpu: &'g Gpu,
}

pub struct Event<'g> {
    pub raw: vk::Event,
    gpu: &'g Gpu,
}

impl Gpu {
    /// Returns a new fence that signals when the work is done.
    pub fn submit(&self, submit: &Submit) -> Fence<'_> {
        let fence = self.fence(false);
        self.submit_with(submit, &fence);
        fence
    }

    pub fn submit_with(&self, submit: &Submit, fence: &Fence) {
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; submit.wait.len()];
        let buffers: Vec<_> = submit.recordings.iter().map(|each| each.raw).collect();
        let info = vk::SubmitInfo::default()
            .wait_semaphores(submit.wait)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&buffers)
            .signal_semaphores(submit.signal);
        // SAFETY: a `Gpu` is used by one thread, and its objects live until its device is idle.
        unsafe { self.device.queue_submit(self.queue, &[info], fence.raw) }.expect("queue_submit");
    }

    pub fn fence(&self, signalled: bool) -> Fence<'_> {
        let flags = if signalled { vk::FenceCreateFlags::SIGNALED } else { vk::FenceCreateFlags::empty() };
        let raw = create!(self, create_fence, destroy_fence, vk::FenceCreateInfo::default().flags(flags));
        Fence { raw, gpu: self }
    }

    pub fn semaphore(&self) -> Semaphore {
        create!(self, create_semaphore, destroy_semaphore, vk::SemaphoreCreateInfo::default())
    }

    pub fn event(&self) -> Event<'_> {
        Event { raw: create!(self, create_event, destroy_event, vk::EventCreateInfo::default()), gpu: self }
    }

    /// Whether all, or any, of the fences signal in time.
    pub fn wait_for(&self, fences: &[&Fence], all: bool, timeout: Duration) -> bool {
        let fences: Vec<_> = fences.iter().map(|fence| fence.raw).collect();
        // SAFETY: the fences live as long as the device.
        match unsafe { self.device.wait_for_fences(&fences, all, timeout.as_nanos() as u64) } {
            Ok(()) => true,
            Err(vk::Result::TIMEOUT) => false,
            Err(error) => panic!("wait_for_fences: {error:?}"),
        }
    }
}

impl Fence<'_> {
    pub fn wait(&self) {
        assert!(self.gpu.wait_for(&[self], true, PATIENCE), "the work is stuck");
    }

    pub fn is_signalled(&self) -> bool {
        // SAFETY: the fence lives as long as the device.
        unsafe { self.gpu.device.get_fence_status(self.raw) }.expect("get_fence_status")
    }

    pub fn reset(&self) {
        // SAFETY: the fence lives as long as the device, and one thread uses it.
        unsafe { self.gpu.device.reset_fences(&[self.raw]) }.expect("reset_fences");
    }
}

impl Event<'_> {
    pub fn is_set(&self) -> bool {
        // SAFETY: the event lives as long as the device.
        unsafe { self.gpu.device.get_event_status(self.raw) }.expect("get_event_status")
    }

    pub fn set(&self, set: bool) {
        let device = &self.gpu.device;
        // SAFETY: the event lives as long as the device, and one thread uses it.
        unsafe { if set { device.set_event(self.raw) } else { device.reset_event(self.raw) } }
            .expect("the event");
    }
}
