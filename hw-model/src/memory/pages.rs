//! The host memory behind a buffer object.

use std::io;
use std::ptr::NonNull;

use memmap2::{Advice, MmapOptions, MmapRaw};

use super::Span;

/// Host bytes that are readable past the end of any span, so that a wide load of its last element is safe.
/// Their values mean nothing.
pub const OVERREAD: usize = 64;

const HUGE_PAGE: usize = 2 << 20;

/// Page-aligned host memory that stays in place until it is dropped.
#[derive(Debug)]
pub struct Pages {
    map: MmapRaw,
    offset: usize,
    len: usize,
}

impl Pages {
    /// Maps `len` zeroed bytes, on huge pages where they fit and the system has them.
    pub fn zeroed(len: u64) -> io::Result<Self> {
        let len = usize::try_from(len).map_err(|_| io::ErrorKind::OutOfMemory)?;
        let huge = len >= HUGE_PAGE;
        let slack = OVERREAD + if huge { HUGE_PAGE } else { 0 };
        let total = len.checked_add(slack).ok_or(io::ErrorKind::OutOfMemory)?;
        let map = MmapRaw::from(MmapOptions::new().len(total).map_anon()?);
        let offset = if huge { map.as_ptr().align_offset(HUGE_PAGE) } else { 0 };
        if huge {
            // Only a hint: the memory works the same where it is refused.
            let _ = map.advise_range(Advice::HugePage, offset, len);
        }
        Ok(Self { map, offset, len })
    }

    /// The first byte.
    pub fn host(&self) -> NonNull<u8> {
        NonNull::new(self.map.as_mut_ptr().wrapping_add(self.offset))
            .expect("a mapping is never at address 0")
    }

    /// All the bytes. The span must not be used after `self` is dropped.
    pub(super) fn span(&self) -> Span {
        Span::new(self.host(), self.len as u64)
    }
}
