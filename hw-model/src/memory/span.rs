//! A range of GPU memory that has passed the page table.

use std::marker::PhantomData;
use std::mem::size_of;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use bytemuck::Pod;

use super::OVERREAD;

/// Mapped bytes, which stay mapped for as long as the [`super::SpaceGuard`] that gave them.
///
/// Every access is bounds-checked and gives `None`, having changed nothing, if any byte of it lies outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    start: NonNull<u8>,
    len: u64,
    guard: PhantomData<&'a ()>,
}

// SAFETY: the bytes are plain shared memory, which is only ever copied or accessed atomically.
unsafe impl Send for Span<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Span<'_> {}

impl Default for Span<'_> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Span<'_> {
    /// No bytes. Like every span, it has [`OVERREAD`] readable bytes behind it.
    pub const EMPTY: Self = Self::new(NonNull::new([0u8; OVERREAD].as_ptr().cast_mut()).unwrap(), 0);

    pub(super) const fn new(start: NonNull<u8>, len: u64) -> Self {
        Self { start, len, guard: PhantomData }
    }

    /// `len` zeroed bytes that are never freed.
    #[cfg(test)]
    pub fn for_test(len: u64) -> Self {
        Box::leak(Box::new(super::Pages::zeroed(len).unwrap())).span()
    }

    #[inline]
    pub fn len(self) -> u64 {
        self.len
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Where translated code finds the first byte.
    #[inline]
    pub fn host_address(self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }

    #[inline]
    pub fn sub(self, offset: u64, len: u64) -> Option<Self> {
        if offset > self.len || len > self.len - offset {
            return None;
        }
        // SAFETY: `offset` is inside the mapping or at its end.
        Some(Self::new(unsafe { self.start.add(offset as usize) }, len))
    }

    /// Everything from `offset` on.
    #[inline]
    pub fn tail(self, offset: u64) -> Option<Self> {
        self.sub(offset, self.len.checked_sub(offset)?)
    }

    #[inline]
    fn pointer(self, offset: u64, len: usize) -> Option<*mut u8> {
        Some(self.sub(offset, len as u64)?.start.as_ptr())
    }

    /// Reads a value at any alignment.
    #[inline]
    pub fn read<T: Pod>(self, offset: u64) -> Option<T> {
        let source = self.pointer(offset, size_of::<T>())?;
        // SAFETY: the range is mapped, and any bytes are a valid `T`.
        Some(unsafe { source.cast::<T>().read_unaligned() })
    }

    /// Writes a value at any alignment.
    #[inline]
    pub fn write<T: Pod>(self, offset: u64, value: T) -> Option<()> {
        self.write_bytes(offset, bytemuck::bytes_of(&value))
    }

    #[inline]
    pub fn read_bytes(self, offset: u64, into: &mut [u8]) -> Option<()> {
        let source = self.pointer(offset, into.len())?;
        // SAFETY: the range is mapped, and no Rust slice points into GPU memory.
        unsafe { ptr::copy_nonoverlapping(source, into.as_mut_ptr(), into.len()) };
        Some(())
    }

    #[inline]
    pub fn write_bytes(self, offset: u64, bytes: &[u8]) -> Option<()> {
        let target = self.pointer(offset, bytes.len())?;
        // SAFETY: the range is mapped, and no Rust slice points into GPU memory.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), target, bytes.len()) };
        Some(())
    }

    /// Copies all of `source` to `offset`. The two may overlap.
    #[inline]
    pub fn copy_from(self, offset: u64, source: Span) -> Option<()> {
        let target = self.pointer(offset, source.len as usize)?;
        // SAFETY: both ranges are mapped.
        unsafe { ptr::copy(source.start.as_ptr(), target, source.len as usize) };
        Some(())
    }

    /// Repeats `pattern` over the whole span. The last repeat is cut short where the span ends.
    pub fn fill(self, pattern: &[u8]) {
        // Copying from this much of the start keeps the source in the first-level cache.
        const LONGEST_SOURCE: u64 = 4096;
        let Some(&first) = pattern.first() else { return };
        if pattern.iter().all(|&byte| byte == first) {
            // SAFETY: the whole span is mapped.
            unsafe { self.start.write_bytes(first, self.len as usize) };
            return;
        }
        let mut filled = self.len.min(pattern.len() as u64);
        self.write_bytes(0, &pattern[..filled as usize]);
        let mut source_len = filled;
        while filled < self.len {
            let step = source_len.min(self.len - filled);
            self.copy_from(filled, Self::new(self.start, step));
            filled += step;
            if source_len < LONGEST_SOURCE {
                source_len = filled;
            }
        }
    }

    /// Where a `T` lies, if it is in bounds and aligned.
    #[inline]
    fn aligned<T>(self, offset: u64) -> Option<*mut T> {
        Some(self.pointer(offset, size_of::<T>())?.cast::<T>()).filter(|word| word.is_aligned())
    }

    /// An acquiring load. Like the other atomic accesses, it gives `None` for a misaligned word too.
    #[inline]
    pub fn load_u32(self, offset: u64) -> Option<u32> {
        // SAFETY: the word is mapped and aligned.
        Some(unsafe { AtomicU32::from_ptr(self.aligned(offset)?) }.load(Ordering::Acquire))
    }

    /// An acquiring load.
    #[inline]
    pub fn load_u64(self, offset: u64) -> Option<u64> {
        // SAFETY: the word is mapped and aligned.
        Some(unsafe { AtomicU64::from_ptr(self.aligned(offset)?) }.load(Ordering::Acquire))
    }

    /// A releasing store.
    #[inline]
    pub fn store_u32(self, offset: u64, value: u32) -> Option<()> {
        // SAFETY: the word is mapped and aligned.
        unsafe { AtomicU32::from_ptr(self.aligned(offset)?) }.store(value, Ordering::Release);
        Some(())
    }

    /// A releasing store.
    #[inline]
    pub fn store_u64(self, offset: u64, value: u64) -> Option<()> {
        // SAFETY: the word is mapped and aligned.
        unsafe { AtomicU64::from_ptr(self.aligned(offset)?) }.store(value, Ordering::Release);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accesses_past_the_end_fail_and_change_nothing() {
        let whole = Span::for_test(16);
        let span = whole.sub(4, 8).unwrap();
        assert_eq!(span.write(4, 0x0403_0201u32), Some(()));
        assert_eq!(span.write(5, u32::MAX), None);
        assert_eq!(span.read::<u8>(8), None);
        assert_eq!(span.sub(u64::MAX, 2), None);
        assert_eq!(span.sub(2, u64::MAX), None);
        assert_eq!(span.copy_from(0, whole), None);
        assert_eq!(whole.read::<[u8; 16]>(0), Some([0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 0, 0, 0, 0]));
        assert_eq!(Span::EMPTY.read::<u8>(0), None);
    }

    #[test]
    fn atomic_accesses_need_alignment() {
        let span = Span::for_test(16);
        assert_eq!(span.store_u64(8, 7 << 32), Some(()));
        assert_eq!(span.load_u32(12), Some(7));
        assert_eq!(span.load_u64(4), None);
        assert_eq!(span.store_u32(2, 1), None);
    }

    #[test]
    fn fill_repeats_a_pattern_and_stays_inside() {
        for len in [0, 2, 3, 10, 20_000] {
            let whole = Span::for_test(len + 1);
            whole.sub(0, len).unwrap().fill(&[1, 2, 3]);
            assert!((0..len).all(|at| whole.read::<u8>(at).map(u64::from) == Some(at % 3 + 1)));
            assert_eq!(whole.read::<u8>(len), Some(0));
        }
    }
}
