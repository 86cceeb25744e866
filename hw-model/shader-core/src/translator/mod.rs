//! The translator from routines to the host's vector code. Each step is one or two walks over the code.
//!
//! Only [`x86`] knows the host; the steps between selection and encoding serve any [`Target`].

mod allocate;
mod assemble;
mod lcssa;
mod liveness;
mod machine;
mod prune;
mod schedule;
mod x86;

use std::ops::Range;

use allocate::{InputLocations, Move};
use assemble::Label;
use machine::{Inst, Program};
use memmap2::{Mmap, MmapMut};
use tuff_diag::debug::{self, Switch};
use tuff_isa::cfg::Cfg;
use tuff_isa::{Function, Op};
use x86::X86;

use crate::frames::FrameMemory;
use crate::{Abort, Error, Host};

/// Keeps every offset in code and frames within a signed 32-bit displacement.
const MAX_BYTES: usize = 1 << 30;
const CACHE_LINE: usize = 64;

/// A host architecture: its instruction selection, and an encoder for one routine.
trait Target {
    type Opcode: Copy;

    /// For each class, a bit for each register that values may have.
    const REGISTERS: [u32; 2];
    /// The most registers of a class that one instruction needs, with its scratch registers.
    const FEWEST_REGISTERS: u32;

    fn select(function: &Function, cfg: &Cfg) -> Program<Self::Opcode>;

    /// Starts the code, after a copy of the constant pool.
    fn new(pool: &[machine::Lanes]) -> Self;
    fn instruction(&mut self, inst: &Inst<Self::Opcode>, locations: &InputLocations);
    /// At most one side is memory.
    fn copy(&mut self, step: Move);
    fn new_label(&mut self) -> Label;
    fn bind(&mut self, label: Label);
    fn align_loop(&mut self);
    fn jump(&mut self, target: Label);
    /// Follows the terminator `test`, and jumps if its outcome is `outcome`.
    fn branch(&mut self, test: &Inst<Self::Opcode>, outcome: bool, target: Label);
    fn finish(self) -> Result<Vec<u8>, Error>;
}

/// A routine as machine code, in pages that were never writable and executable at once.
pub struct Translated {
    /// The constant pool, then the code.
    pages: Mmap,
    entry: usize,
    callee: x86::Callee,
    has_barrier: bool,
}

pub fn check_host() -> Result<(), Error> {
    if !x86::is_supported() {
        return Err(Error::UnsupportedCpu);
    }
    executable(&[0]).map(drop)
}

fn usable_registers(mut mask: u32) -> u32 {
    while Switch::Spill.is_on() && mask.count_ones() > X86::FEWEST_REGISTERS {
        mask &= mask - 1;
    }
    mask
}

fn executable(bytes: &[u8]) -> Result<Mmap, Error> {
    let mut pages = MmapMut::map_anon(bytes.len())?;
    pages.copy_from_slice(bytes);
    Ok(pages.make_exec()?)
}

impl Translated {
    pub fn new(function: &Function, cfg: &Cfg) -> Result<Translated, Error> {
        if !x86::is_supported() {
            return Err(Error::UnsupportedCpu);
        }
        if function.scratch_bytes as usize > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let mut program = X86::select(function, cfg);
        prune::prune(&mut program);
        if !Switch::NoSchedule.is_on() {
            schedule::schedule(&mut program, cfg);
        }
        lcssa::close_loops(&mut program, cfg);
        let allocation = allocate::allocate(&mut program, cfg, X86::REGISTERS.map(usable_registers));
        let bytes = assemble::assemble::<X86>(&program, cfg, &allocation)?;
        if bytes.len().max(program.frame_bytes) > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let (pages, entry) = (executable(&bytes)?, size_of_val(&program.pool[..]));
        tracing::trace!(target: "shader", "machine code at {:p}:\n{}", pages.as_ptr(), x86::disassemble(&pages, entry));
        if Switch::Print.is_on() {
            debug::print_after("translation", &x86::disassemble(&pages, entry));
        }
        // An odd number of lines spreads the warps' frames over the cache's sets.
        let frame_bytes = (program.frame_bytes.div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
        Ok(Translated {
            callee: x86::Callee { code: pages.as_ptr() as usize + entry, frame_bytes },
            pages,
            entry,
            has_barrier: function.placed().any(|inst| inst.op == Op::Barrier),
        })
    }

    pub fn callable(&self) -> Option<u64> {
        (!self.has_barrier).then(|| (&raw const self.callee).expose_provenance() as u64)
    }

    pub fn frame_bytes(&self) -> usize {
        self.callee.frame_bytes
    }

    pub fn size_bytes(&self) -> usize {
        const PAGE_BYTES: usize = 4096;
        self.pages.len().next_multiple_of(PAGE_BYTES)
    }

    pub fn disassemble(&self) -> String {
        x86::disassemble(&self.pages, self.entry)
    }

    pub fn code_range(&self) -> Range<usize> {
        let start = self.pages.as_ptr() as usize;
        start + self.entry..start + self.pages.len()
    }

    /// # Safety
    /// As for [`crate::Routine::run`].
    #[inline]
    pub unsafe fn run(
        &self,
        frames: &mut FrameMemory,
        warps: u32,
        arguments: [u64; 4],
        host: &mut dyn Host,
    ) -> Result<(), Abort> {
        if warps == 0 {
            return Ok(());
        }
        // Without barriers each warp ends before the next starts, so one frame serves all.
        let count = if self.has_barrier { warps as usize } else { 1 };
        let first = frames.reserve(count * self.callee.frame_bytes)?;
        let ring = x86::Ring { first, count, stride: self.callee.frame_bytes };
        // SAFETY: the code was made for frames of this size, on a CPU that was checked; the caller vouches for the
        // addresses that it uses.
        unsafe { x86::run(self.code_range().start, ring, warps, arguments, host) }
    }
}
