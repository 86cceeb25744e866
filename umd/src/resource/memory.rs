//! Device memory, and the binding of resources to it.

use std::ffi::c_void;
use std::fmt::Display;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use tuff_spec::descriptor::Range;

use crate::abi::{Chained, In, Obj};
use crate::device::Device;
use crate::error::{Error, Result, misuse, require};
use crate::external::{duplicate, is_exportable, require_opaque};
use crate::fault::Landmark;
use crate::gpu::Allocation;
use crate::physical::limits::RESOURCE_ALIGNMENT;
use crate::physical::{MEMORY_TYPE_BITS, heap_size};

/// One buffer object, so that an access past its end faults. It is always mapped.
pub struct DeviceMemory {
    pub allocation: Arc<Allocation>,
    /// Present if it can be exported.
    file: Option<OwnedFd>,
    pub landmark: Landmark,
}

impl DeviceMemory {
    pub fn new(device: &Device, info: &In<vk::MemoryAllocateInfo>) -> Result<DeviceMemory> {
        let size = info.allocation_size;
        require!(info.memory_type_index == 0, "there is no memory type {}", info.memory_type_index);
        require!(size != 0, "the size is zero");
        if size > heap_size() {
            return Err(too_large(size, "maxMemoryAllocationSize", heap_size()));
        }
        let is_exportable =
            is_exportable(info.next::<vk::ExportMemoryAllocateInfo>().map(|own| own.handle_types.as_raw()))?;
        let gpu = &device.gpu;
        let (allocation, file) =
            match info.next::<vk::ImportMemoryFdInfoKHR>().filter(|own| !own.handle_type.is_empty()) {
                Some(import) => {
                    require_opaque(import.handle_type.as_raw())?;
                    let file = import.file()?;
                    (gpu.adopt(gpu.kernel.import_buffer(file.borrow(), size)?), Some(file.accept()))
                }
                None if is_exportable => gpu
                    .kernel
                    .create_shared_buffer(size)
                    .map(|(block, file)| (gpu.adopt(block), Some(file)))?,
                None => (gpu.allocate_whole(size)?, None),
            };
        tracing::debug!(target: "api", "allocated {size} bytes at {:#x}", allocation.address());
        Ok(DeviceMemory::around(allocation, file.filter(|_| is_exportable)))
    }

    pub fn around(allocation: Allocation, file: Option<OwnedFd>) -> DeviceMemory {
        let landmark = allocation.gpu().reporter.address_map.mark_memory(allocation.range());
        DeviceMemory { allocation: Arc::new(allocation), file, landmark }
    }

    pub fn export(info: &In<vk::MemoryGetFdInfoKHR>) -> Result<i32> {
        require_opaque(info.handle_type.as_raw())?;
        let memory = info.get_memory()?;
        Ok(duplicate(memory.file.as_ref(), memory)?.into_raw_fd())
    }

    pub fn map(memory: &Obj<DeviceMemory>, offset: u64) -> Result<*mut c_void> {
        let size = memory.allocation.size();
        require!(offset < size, "offset {offset} is outside the {size} bytes of {memory}");
        Ok(memory.allocation.host_pointer(offset, 0).cast())
    }

    pub fn map2(info: &In<vk::MemoryMapInfoKHR>) -> Result<*mut c_void> {
        DeviceMemory::map(info.get_memory()?, info.offset)
    }

    pub fn committed_bytes(&self) -> u64 {
        self.allocation.size()
    }
}

/// Makes every binding, tells each its own result if it asks, and returns the first error.
pub(super) fn bind_each<Info: vk::TaggedStructure>(
    infos: &[In<Info>],
    bind: fn(&In<Info>) -> Result,
) -> Result {
    let mut overall = Ok(());
    for info in infos {
        let result = bind(info);
        if let Some(status) = info.next::<vk::BindMemoryStatusKHR>() {
            status.report(result.as_ref().map_or_else(Error::code, |()| vk::Result::SUCCESS))?;
        }
        overall = overall.and(result);
    }
    overall
}

pub(super) fn too_large(size: u64, name: &str, limit: u64) -> Error {
    Error::new(
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
        format!("{size} bytes are over the limit: {name} is {limit}"),
    )
}

/// A resource's need of memory, and its address once it has some.
pub struct Binding {
    size: u64,
    /// Zero until it is bound.
    address: AtomicU64,
    memory: OnceLock<Weak<Allocation>>,
    pub landmark: OnceLock<Landmark>,
}

impl Binding {
    pub(super) fn new(size: u64) -> Binding {
        Binding { size, address: AtomicU64::new(0), memory: OnceLock::new(), landmark: OnceLock::new() }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        let size = self.size.next_multiple_of(RESOURCE_ALIGNMENT);
        vk::MemoryRequirements { size, alignment: RESOURCE_ALIGNMENT, memory_type_bits: MEMORY_TYPE_BITS }
    }

    pub(super) fn requirements2(&self, mut out: Chained<vk::MemoryRequirements2>) {
        out.memory_requirements = self.requirements();
        if let Some(dedicated) = out.next::<vk::MemoryDedicatedRequirements>() {
            dedicated.prefers_dedicated_allocation = vk::FALSE;
            dedicated.requires_dedicated_allocation = vk::FALSE;
        }
    }

    pub fn bind(&self, memory: &DeviceMemory, offset: u64, owner: &dyn Display) -> Result {
        let (size, available) = (self.size, memory.allocation.size());
        require!(
            offset <= available && size <= available - offset,
            "{owner} needs {size} bytes at offset {offset}, but the memory has {available}"
        );
        let address = memory.allocation.address() + offset;
        self.address.store(address, Ordering::Relaxed);
        self.memory.get_or_init(|| Arc::downgrade(&memory.allocation));
        let atlas = &memory.allocation.gpu().reporter.address_map;
        self.landmark.get_or_init(|| atlas.mark_resource(Range { address, size }, owner));
        Ok(())
    }

    /// The memory that the resource lies in, for the host to read or write.
    pub(super) fn memory(&self, owner: &dyn Display) -> Result<Arc<Allocation>> {
        self.address(owner)?;
        self.memory
            .get()
            .and_then(Weak::upgrade)
            .ok_or_else(|| misuse!("the memory of {owner} has been freed"))
    }

    /// The address of the resource, which `owner` names in the error.
    pub(super) fn address(&self, owner: &dyn Display) -> Result<u64> {
        match self.address.load(Ordering::Relaxed) {
            0 => Err(misuse!("{owner} is bound to no memory")),
            address => Ok(address),
        }
    }
}
