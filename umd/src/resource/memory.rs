//! Device memory, and the binding of resources to it.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use crate::abi::{Chained, Obj};
use crate::device::Device;
use crate::error::{Error, Result, misuse, require};
use crate::gpu::Allocation;
use crate::physical::limits::RESOURCE_ALIGNMENT;
use crate::physical::{MEMORY_TYPE_BITS, heap_size};

/// One buffer object, so that an access past its end faults. It is always mapped.
pub struct DeviceMemory {
    pub allocation: Allocation,
}

impl DeviceMemory {
    pub fn new(device: &Device, info: &vk::MemoryAllocateInfo) -> Result<DeviceMemory> {
        let size = info.allocation_size;
        require!(info.memory_type_index == 0, "there is no memory type {}", info.memory_type_index);
        require!(size != 0, "the size is zero");
        if size > heap_size() {
            return Err(too_large(size));
        }
        let allocation = device.gpu.allocate_whole(size)?;
        tracing::debug!(target: "api", "allocated {size} bytes at {:#x}", allocation.address());
        Ok(DeviceMemory { allocation })
    }

    pub fn map(memory: &Obj<DeviceMemory>, offset: u64) -> Result<*mut c_void> {
        let size = memory.allocation.size();
        require!(offset < size, "offset {offset} is outside the {size} bytes of {memory}");
        Ok(memory.allocation.host_pointer(offset, 0).cast())
    }

    pub fn committed_bytes(&self) -> u64 {
        self.allocation.size()
    }
}

pub(super) fn too_large(size: u64) -> Error {
    Error::routine(
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
        format!("{size} bytes are more than the device can hold"),
    )
}

/// A resource's need of memory, and its address once it has some.
pub struct Binding {
    size: u64,
    /// Zero until it is bound.
    address: AtomicU64,
}

impl Binding {
    pub(super) fn new(size: u64) -> Binding {
        Binding { size, address: AtomicU64::new(0) }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        let size = self.size.next_multiple_of(RESOURCE_ALIGNMENT);
        vk::MemoryRequirements { size, alignment: RESOURCE_ALIGNMENT, memory_type_bits: MEMORY_TYPE_BITS }
    }

    pub(super) fn requirements2(&self, out: &mut Chained<vk::MemoryRequirements2>) {
        out.memory_requirements = self.requirements();
        if let Some(dedicated) = out.next::<vk::MemoryDedicatedRequirements>() {
            dedicated.prefers_dedicated_allocation = vk::FALSE;
            dedicated.requires_dedicated_allocation = vk::FALSE;
        }
    }

    pub fn bind(&self, memory: &DeviceMemory, offset: u64) -> Result {
        let (size, available) = (self.size, memory.allocation.size());
        require!(
            offset <= available && size <= available - offset,
            "needs {size} bytes at offset {offset}, but the memory has {available}"
        );
        self.address.store(memory.allocation.address() + offset, Ordering::Relaxed);
        Ok(())
    }

    /// The address of the resource, which `owner` names in the error.
    pub(super) fn address(&self, owner: &dyn std::fmt::Display) -> Result<u64> {
        match self.address.load(Ordering::Relaxed) {
            0 => Err(misuse!("{owner} is bound to no memory")),
            address => Ok(address),
        }
    }
}
