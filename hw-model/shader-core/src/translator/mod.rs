//! The translator from routines to the host's vector code. Each step is one or two walks over the code.
//!
//! `x86` and `aarch64` encode for their hosts, and [`select`] has a folder for each, with the lowerings that differ.
//! All else serves both. Only the host's own target is compiled.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod abi;
mod allocate;
mod assemble;
mod lcssa;
mod liveness;
mod machine;
mod opcode;
mod prune;
mod ring;
mod schedule;
mod select;
mod target;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt::Write;
use std::ops::Range;

#[cfg(target_arch = "aarch64")]
use aarch64 as host;
use host::Emitter;
use memmap2::{Mmap, MmapMut};
use target::Target;
use tuff_diag::debug::{self, Switch};
use tuff_isa::cfg::Cfg;
use tuff_isa::{Function, Op};
#[cfg(target_arch = "x86_64")]
use x86 as host;

use crate::frames::FrameMemory;
use crate::{Abort, Error, Host};

/// Keeps every offset in code and frames within a signed 32-bit displacement.
const MAX_BYTES: usize = 1 << 30;
const CACHE_LINE: usize = 64;

/// A routine as machine code, in pages that were never writable and executable at once.
pub struct Translated {
    /// The constant pool, then the code.
    pages: Mmap,
    entry: usize,
    callee: abi::Callee,
    has_barrier: bool,
}

pub fn check_host() -> Result<(), Error> {
    if !host::is_supported() {
        return Err(Error::UnsupportedCpu);
    }
    executable(&[0]).map(drop)
}

fn usable_registers(class: usize) -> u32 {
    let mut mask = Emitter::REGISTERS[class];
    while Switch::Spill.is_on() && mask.count_ones() > Emitter::FEWEST_REGISTERS[class] {
        mask &= mask - 1;
    }
    mask
}

fn executable(bytes: &[u8]) -> Result<Mmap, Error> {
    let mut pages = MmapMut::map_anon(bytes.len())?;
    pages.copy_from_slice(bytes);
    let pages = pages.make_exec()?;
    host::make_fetchable(&pages);
    Ok(pages)
}

/// Lists the constant pool, then the code that starts at `entry`.
fn disassemble(bytes: &[u8], entry: usize) -> String {
    let mut text = String::new();
    for (index, constant) in bytes[..entry].chunks(32).enumerate() {
        let lanes: Vec<_> = constant.as_chunks().0.iter().map(|&lane| u32::from_le_bytes(lane)).collect();
        let distinct = if lanes.iter().all(|&lane| lane == lanes[0]) { &lanes[..1] } else { &lanes[..] };
        _ = writeln!(text, "{:6x}  constant {distinct:08x?}", index * constant.len());
    }
    host::disassemble(&mut text, bytes, entry);
    text
}

impl Translated {
    pub fn new(function: &Function, cfg: &Cfg) -> Result<Translated, Error> {
        if !host::is_supported() {
            return Err(Error::UnsupportedCpu);
        }
        if function.scratch_bytes as usize > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let mut program = select::select(function, cfg);
        prune::prune(&mut program);
        if !Switch::NoSchedule.is_on() {
            schedule::schedule(&mut program, cfg);
        }
        lcssa::close_loops(&mut program, cfg);
        let allocation = allocate::allocate(&mut program, cfg, [0, 1].map(usable_registers));
        let bytes = assemble::assemble::<Emitter>(&program, cfg, &allocation)?;
        if bytes.len().max(program.frame_bytes) > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let (pages, entry) = (executable(&bytes)?, size_of_val(&program.pool[..]));
        tracing::trace!(target: "shader", "machine code at {:p}:\n{}", pages.as_ptr(), disassemble(&pages, entry));
        if Switch::Print.is_on() {
            debug::print_after("translation", &disassemble(&pages, entry));
        }
        // An odd number of lines spreads the warps' frames over the cache's sets.
        let frame_bytes = (program.frame_bytes.div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
        Ok(Translated {
            callee: abi::Callee { code: pages.as_ptr() as usize + entry, frame_bytes },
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
        self.pages.len().next_multiple_of(rustix::param::page_size())
    }

    pub fn disassemble(&self) -> String {
        disassemble(&self.pages, self.entry)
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
        let ring = ring::Ring { first, count, stride: self.callee.frame_bytes };
        // SAFETY: the code was made for frames of this size, on a CPU that was checked; the caller vouches for the
        // addresses that it uses.
        unsafe { ring::run(self.code_range().start, ring, warps, arguments, host) }
    }
}
