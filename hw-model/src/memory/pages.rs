//! The host memory behind a buffer object.

use std::any::Any;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::NonNull;

use memmap2::{Advice, MmapOptions, MmapRaw};

use rustix::fs::{self, MemfdFlags, SealFlags};
use rustix::mm::{self, MapFlags, MremapFlags, ProtFlags};

use super::page_table::PAGE_SIZE;
use super::{Span, recycle};

/// Host bytes that are readable past the end of any span, so that a wide load of its last element is safe.
/// Their values mean nothing.
pub const OVERREAD: usize = 64;

const HUGE_PAGE: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Private,
    Recyclable,
    /// In a file, so that it can be mapped twice.
    Shared,
    /// A sparse resource, whose pages are replaced by those of shared memory.
    Reserved,
}

/// Page-aligned host memory that stays in place until it is dropped.
#[derive(Debug)]
pub struct Pages {
    map: ManuallyDrop<MmapRaw>,
    kind: Kind,
    offset: usize,
    len: usize,
    receipts: Vec<Box<dyn Any + Send + Sync>>,
}

impl Pages {
    /// Maps `len` zeroed bytes, on huge pages where they fit and the system has them.
    pub fn zeroed(len: u64) -> io::Result<Self> {
        let len = usize::try_from(len).map_err(|_| io::ErrorKind::OutOfMemory)?;
        let huge = len >= HUGE_PAGE;
        let slack = OVERREAD + if huge { HUGE_PAGE } else { 0 };
        let total = len.checked_add(slack).ok_or(io::ErrorKind::OutOfMemory)?;
        let recycled = recycle::FREED.try_lock().and_then(|mut freed| freed.take(total));
        let is_recycled = recycled.is_some();
        let map = recycled.map_or_else(|| MmapOptions::new().len(total).map_anon().map(MmapRaw::from), Ok)?;
        let offset = if huge { map.as_ptr().align_offset(HUGE_PAGE) } else { 0 };
        if is_recycled {
            // SAFETY: these bytes lie in the mapping, which nothing else uses.
            unsafe { map.as_mut_ptr().add(offset).write_bytes(0, len) };
        } else if huge {
            // Only a hint: the memory works the same where it is refused.
            let _ = map.advise_range(Advice::HugePage, offset, len);
        }
        Ok(Self::new(
            map,
            if recycle::SIZES.contains(&len) { Kind::Recyclable } else { Kind::Private },
            offset,
            len,
        ))
    }

    fn new(map: MmapRaw, kind: Kind, offset: usize, len: usize) -> Self {
        Self { map: ManuallyDrop::new(map), kind, offset, len, receipts: Vec::new() }
    }

    /// As [`Self::zeroed`], for memory of which little will be touched.
    pub fn sparse(len: u64) -> io::Result<Self> {
        let map = MmapRaw::from(MmapOptions::new().len(with_overread(len)?).map_anon()?);
        // Only a hint.
        let _ = map.advise(Advice::NoHugePage);
        Ok(Self::new(map, Kind::Private, 0, len as usize))
    }

    /// As [`Self::sparse`], for a range whose pages [`Self::bind`] can replace.
    pub fn reserved(len: u64) -> io::Result<Self> {
        let mut pages = Self::sparse(len)?;
        pages.kind = Kind::Reserved;
        Ok(pages)
    }

    /// Makes `len` bytes at `offset` the same memory as those at an offset in `source`, or else zeroes of their own.
    pub(super) fn bind(&self, offset: u64, len: u64, source: Option<(&Pages, u64)>) -> io::Result<()> {
        let part = |pages: &Pages, kind, offset: u64, refusal: &str| {
            let is_inside = offset.checked_add(len).is_some_and(|end| end <= pages.len as u64);
            let is_fit = pages.kind == kind && is_inside && (offset | len).is_multiple_of(PAGE_SIZE);
            let host = pages.host().as_ptr().wrapping_add(offset as usize).cast();
            is_fit.then_some(host).ok_or_else(|| io::Error::other(refusal))
        };
        let to = part(self, Kind::Reserved, offset, "they are not whole pages of one sparse resource")?;
        if let Some((source, offset)) = source {
            let from =
                part(source, Kind::Shared, offset, "their source is not whole pages of one shared memory")?;
            // SAFETY: both ranges lie in live mappings, to which no reference is ever made. With an old length of
            // zero, the source stays as it is.
            unsafe { mm::mremap_fixed(from, 0, len as usize, MremapFlags::MAYMOVE, to) }?;
        } else {
            let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::FIXED);
            // SAFETY: the range lies in a live mapping, to which no reference is ever made.
            unsafe { mm::mmap_anonymous(to, len as usize, access, flags) }?;
        }
        Ok(())
    }

    /// As [`Self::zeroed`], in a file that other processes can [`Self::import`]. Its size is sealed.
    pub fn shared(len: u64) -> io::Result<(Self, OwnedFd)> {
        let file = fs::memfd_create(c"tuff", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        fs::ftruncate(&file, with_overread(len)? as u64)?;
        fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        Ok((Self::import(file.as_fd(), len)?, file))
    }

    /// Maps the first `len` bytes of a file. One on which an access could raise a signal, because it can shrink
    /// or needs reserved huge pages, is refused as `InvalidInput`.
    pub fn import(file: BorrowedFd, len: u64) -> io::Result<Self> {
        let refuse = |cause| Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        let total = with_overread(len)?;
        let seals = fs::fcntl_get_seals(file).unwrap_or(SealFlags::empty());
        if !seals.contains(SealFlags::SHRINK) || fs::fstatfs(file)?.f_type != libc::TMPFS_MAGIC {
            return refuse("it is not a memory file that Tuff exported");
        }
        if (fs::fstat(file)?.st_size as u64) < total as u64 {
            return refuse("it is smaller than the size that is asked for");
        }
        let map = MmapOptions::new().len(total).map_raw(&file)?;
        if total > HUGE_PAGE {
            // Most systems refuse this for shared memory.
            let _ = map.advise(Advice::HugePage);
        }
        Ok(Self::new(map, Kind::Shared, 0, total - OVERREAD))
    }

    /// Keeps `receipt` until the memory is released, which may be well after it is unmapped from the GPU.
    pub fn with_receipt(mut self, receipt: Box<dyn Any + Send + Sync>) -> Self {
        self.receipts.push(receipt);
        self
    }

    /// The first byte.
    pub fn host(&self) -> NonNull<u8> {
        NonNull::new(self.map.as_mut_ptr().wrapping_add(self.offset))
            .expect("a mapping is never at address 0")
    }

    /// All the bytes. The span must not be used after `self` is dropped.
    pub(super) fn span(&self) -> Span<'static> {
        Span::new(self.host(), self.len as u64)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let map = unsafe { ManuallyDrop::take(&mut self.map) };
        if let Some(mut freed) = (self.kind == Kind::Recyclable).then(|| recycle::FREED.try_lock()).flatten()
        {
            freed.keep(map);
        }
    }
}

fn with_overread(len: u64) -> io::Result<usize> {
    let total = isize::try_from(len).ok().and_then(|len| len.checked_add(OVERREAD as isize));
    total.map(|total| total as usize).ok_or(io::ErrorKind::OutOfMemory.into())
}
