//! Events, which are words in GPU memory.

use std::sync::atomic::Ordering;

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::gpu::Allocation;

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
        if is_set {
            self.0.gpu().clocks.lock().see(None);
        }
        Ok(if is_set { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET })
    }

    pub fn set(&self) {
        self.0.word(0).store(Event::SET.into(), Ordering::Release);
    }

    pub fn reset(&self) {
        self.0.word(0).store(Event::RESET.into(), Ordering::Release);
    }
}
