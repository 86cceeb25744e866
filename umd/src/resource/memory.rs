//! Device memory, and the binding of resources to it.

use std::ffi::c_void;
use std::fmt::Display;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use tuff_spec::check::Check;
use tuff_spec::descriptor::Range;
use tuff_spec::limits::SPARSE_PAGE;
use tuff_spec::packet::BindPages;

use crate::abi::{Chained, In, Obj};
use crate::device::Device;
use crate::error::{Error, Result, misuse, require};
use crate::external::{duplicate, is_exportable, require_opaque};
use crate::fault::Landmark;
use crate::gpu::{Allocation, Gpu};
use crate::physical::limits::RESOURCE_ALIGNMENT;
use crate::physical::{SPARSE_MEMORY_TYPE, heap_size};

/// `VK_MEMORY_ALLOCATE_ZERO_INITIALIZE_BIT_EXT`.
const ZERO_INITIALIZE: vk::MemoryAllocateFlags = vk::MemoryAllocateFlags::from_raw(8);

/// One buffer object, so that an access past its end faults. It is always mapped.
pub struct DeviceMemory {
    pub allocation: Arc<Allocation>,
    /// Present if it can be exported.
    file: Option<OwnedFd>,
    /// It lies in a file, so sparse resources can map it again.
    is_shared: bool,
    pub landmark: Landmark,
}

impl DeviceMemory {
    pub fn new(device: &Device, info: &In<vk::MemoryAllocateInfo>) -> Result<DeviceMemory> {
        let size = info.allocation_size;
        require!(
            info.memory_type_index <= SPARSE_MEMORY_TYPE,
            "there is no memory type {}",
            info.memory_type_index
        );
        require!(size != 0, "the size is zero");
        if size > heap_size() {
            return Err(too_large(size, "maxMemoryAllocationSize", heap_size()));
        }
        let is_exportable =
            is_exportable(info.next::<vk::ExportMemoryAllocateInfo>().map(|own| own.handle_types.as_raw()))?;
        let (gpu, is_for_sparse) = (&device.gpu, info.memory_type_index == SPARSE_MEMORY_TYPE);
        let (allocation, file) =
            match info.next::<vk::ImportMemoryFdInfoKHR>().filter(|own| !own.handle_type.is_empty()) {
                Some(import) => {
                    require_opaque(import.handle_type.as_raw())?;
                    let file = import.file()?;
                    (gpu.adopt(gpu.kernel.import_buffer(file.borrow(), size)?), Some(file.accept()))
                }
                None if is_exportable || is_for_sparse => gpu
                    .kernel
                    .create_shared_buffer(size)
                    .map(|(block, file)| (gpu.adopt(block), Some(file)))?,
                None => (gpu.allocate_whole(size)?, None),
            };
        tracing::debug!(target: "api", "allocated {size} bytes at {:#x}", allocation.address());
        let is_imported =
            info.next::<vk::ImportMemoryFdInfoKHR>().is_some_and(|own| !own.handle_type.is_empty());
        let is_zeroed =
            info.next::<vk::MemoryAllocateFlagsInfo>().is_some_and(|own| own.flags.contains(ZERO_INITIALIZE));
        if Check::Uninit.is_in(crate::insight::checks()) && !is_imported && !is_zeroed {
            allocation.fill_unwritten();
        }
        let is_shared = file.is_some();
        Ok(DeviceMemory { is_shared, ..DeviceMemory::around(allocation, file.filter(|_| is_exportable)) })
    }

    pub fn around(allocation: Allocation, file: Option<OwnedFd>) -> DeviceMemory {
        let landmark = allocation.gpu().reporter.address_map.mark_memory(allocation.range());
        DeviceMemory { allocation: Arc::new(allocation), is_shared: file.is_some(), file, landmark }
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
    is_sparse: bool,
    /// The addresses of a sparse resource, which it has from the start.
    reservation: OnceLock<DeviceMemory>,
}

impl Binding {
    pub(super) fn new(size: u64, is_sparse: bool) -> Binding {
        let (memory, landmark, reservation) = Default::default();
        Binding { size, address: AtomicU64::new(0), memory, landmark, is_sparse, reservation }
    }

    /// A range that the application names by its address.
    pub(super) fn at(Range { address, size }: Range) -> Binding {
        Binding { address: address.into(), ..Binding::new(size, false) }
    }

    /// Gives a sparse resource its addresses, and does nothing to any other.
    pub(super) fn reserve(&self, gpu: &Arc<Gpu>, owner: &str) -> Result {
        if !self.is_sparse {
            return Ok(());
        }
        let memory =
            DeviceMemory::around(gpu.adopt(gpu.kernel.reserve_buffer(self.requirements().size)?), None);
        self.place(self.reservation.get_or_init(|| memory), 0, &owner)
    }

    /// The packet that makes one binding of a sparse resource.
    pub fn bind_pages(&self, bind: &In<vk::SparseMemoryBind>, owner: &dyn Display) -> Result<BindPages> {
        require!(self.is_sparse, "{owner} is not sparse");
        let place = |offset: u64, total: u64, what: &dyn Display| {
            let size = bind.size;
            require!(
                (offset | size).is_multiple_of(SPARSE_PAGE),
                "{size} bytes at offset {offset} of {what} are not whole pages of {SPARSE_PAGE}"
            );
            require!(
                offset <= total && size <= total - offset,
                "{size} bytes at offset {offset} overrun the {total} bytes of {what}"
            );
            Ok(offset)
        };
        let address = self.address(owner)? + place(bind.resource_offset, self.requirements().size, owner)?;
        let source = bind.optional_memory()?.map(|memory| {
            require!(
                memory.is_shared,
                "{memory} is not of memory type {SPARSE_MEMORY_TYPE}, which {owner} requires"
            );
            Ok(memory.allocation.address() + place(bind.memory_offset, memory.allocation.size(), memory)?)
        });
        Ok(BindPages {
            destination: Range { address, size: bind.size },
            source: source.transpose()?.unwrap_or(0),
        })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        let (alignment, memory_type) =
            if self.is_sparse { (SPARSE_PAGE, SPARSE_MEMORY_TYPE) } else { (RESOURCE_ALIGNMENT, 0) };
        vk::MemoryRequirements {
            size: self.size.next_multiple_of(alignment),
            alignment,
            memory_type_bits: 1 << memory_type,
        }
    }

    pub(super) fn requirements2(&self, mut out: Chained<vk::MemoryRequirements2>) {
        out.memory_requirements = self.requirements();
        if let Some(dedicated) = out.next::<vk::MemoryDedicatedRequirements>() {
            dedicated.prefers_dedicated_allocation = vk::FALSE;
            dedicated.requires_dedicated_allocation = vk::FALSE;
        }
    }

    pub fn bind(&self, memory: &DeviceMemory, offset: u64, owner: &dyn Display) -> Result {
        require!(!self.is_sparse, "{owner} is sparse, and is bound by vkQueueBindSparse");
        self.place(memory, offset, owner)
    }

    fn place(&self, memory: &DeviceMemory, offset: u64, owner: &dyn Display) -> Result {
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
        require!(!self.is_sparse, "the host cannot reach {owner}, which is sparse");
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
