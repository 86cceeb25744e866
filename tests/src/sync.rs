//! Submission, fences, semaphores and events.

use std::time::Duration;

use ash::prelude::VkResult;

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
    pub(crate) gpu: &'g Gpu,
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

    /// A timeline semaphore.
    pub fn timeline(&self, initial: u64) -> Semaphore {
        let kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let mut kind = kind.initial_value(initial);
        create!(
            self,
            create_semaphore,
            destroy_semaphore,
            vk::SemaphoreCreateInfo::default().push_next(&mut kind)
        )
    }

    /// Submits with `vkQueueSubmit2`. Each semaphore comes with its value.
    pub fn submit_to(
        &self,
        queue: vk::Queue,
        wait: &[(Semaphore, u64)],
        recordings: &[Recording],
        signal: &[(Semaphore, u64)],
    ) -> VkResult<()> {
        let point = |&(semaphore, value): &(Semaphore, u64)| {
            let stages = vk::PipelineStageFlags2::ALL_COMMANDS;
            vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value).stage_mask(stages)
        };
        let [wait, signal] = [wait, signal].map(|points| points.iter().map(point).collect::<Vec<_>>());
        let buffers: Vec<_> = recordings
            .iter()
            .map(|each| vk::CommandBufferSubmitInfo::default().command_buffer(each.raw))
            .collect();
        let info = vk::SubmitInfo2::default().wait_semaphore_infos(&wait).command_buffer_infos(&buffers);
        // SAFETY: a `Gpu` is used by one thread, and its objects live until its device is idle.
        unsafe {
            self.device.queue_submit2(queue, &[info.signal_semaphore_infos(&signal)], vk::Fence::null())
        }
    }

    pub fn counter(&self, timeline: Semaphore) -> VkResult<u64> {
        // SAFETY: the semaphore lives as long as the device.
        unsafe { self.device.get_semaphore_counter_value(timeline) }
    }

    pub fn raise(&self, timeline: Semaphore, value: u64) {
        let info = vk::SemaphoreSignalInfo::default().semaphore(timeline).value(value);
        // SAFETY: the semaphore lives as long as the device.
        unsafe { self.device.signal_semaphore(&info) }.expect("signal_semaphore");
    }

    pub fn await_value(&self, timeline: Semaphore, value: u64, timeout: Duration) -> VkResult<()> {
        let (timelines, values) = ([timeline], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&timelines).values(&values);
        // SAFETY: the semaphore lives as long as the device.
        unsafe { self.device.wait_semaphores(&info, timeout.as_nanos() as u64) }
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
