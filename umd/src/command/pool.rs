//! Command pools.

use std::mem::MaybeUninit;

use ash::vk;

use super::CommandBuffer;
use crate::abi::In;
use crate::device::Device;
use crate::error::Result;
use crate::pool::Members;

pub struct CommandPool {
    buffers: Members<CommandBuffer>,
}

impl CommandPool {
    pub fn new() -> Result<CommandPool> {
        Ok(CommandPool { buffers: Members::default() })
    }

    pub fn allocate(
        device: &Device,
        info: &In<vk::CommandBufferAllocateInfo>,
        out: &mut [MaybeUninit<vk::CommandBuffer>],
    ) -> Result {
        let pool = info.pool()?;
        pool.buffers.add(out, |_| pool.child(CommandBuffer::new(device, info.level)))
    }

    pub fn free(&self, buffers: &[vk::CommandBuffer]) {
        self.buffers.remove(buffers);
    }

    pub fn reset(&self, flags: vk::CommandPoolResetFlags) {
        self.buffers.for_each(|buffer| buffer.reset(vk::CommandBufferResetFlags::empty()));
        if flags.contains(vk::CommandPoolResetFlags::RELEASE_RESOURCES) {
            self.trim();
        }
    }

    pub fn trim(&self) {
        self.buffers.for_each(CommandBuffer::trim);
    }
}
