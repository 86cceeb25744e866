//! The memory of running warps.

use memmap2::MmapMut;

use crate::Abort;

/// A worker's memory for its warps' scratch, spills and saved registers. It grows on demand.
#[derive(Default)]
pub struct FrameMemory {
    memory: Option<MmapMut>,
}

impl FrameMemory {
    /// The page-aligned address of at least `bytes` bytes.
    #[inline]
    pub(crate) fn reserve(&mut self, bytes: usize) -> Result<*mut u8, Abort> {
        match &mut self.memory {
            Some(memory) if memory.len() >= bytes => Ok(memory.as_mut_ptr()),
            _ => self.grow(bytes),
        }
    }

    #[cold]
    fn grow(&mut self, bytes: usize) -> Result<*mut u8, Abort> {
        const LEAST_BYTES: usize = 64 << 10;
        self.memory = None;
        let memory = MmapMut::map_anon(bytes.next_power_of_two().max(LEAST_BYTES)).map_err(|_| Abort)?;
        Ok(self.memory.insert(memory).as_mut_ptr())
    }
}
