//! Runs routines of the ISA, on the reference interpreter or translated to the host's vector code.
//!
//! A routine is verified here, but its addresses are trusted: the microcode that made it has checked them.
//!
//! This crate is internal to Tuff and offers no stable Rust API.

#[forbid(unsafe_code)]
mod frames;
mod interpreter;
mod memory;
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), path = "no_translator.rs")]
mod translator;

use std::ops::Range;

use interpreter::Interpreted;
use translator::Translated;
use tuff_isa::{Function, verify};

/// How routines are executed. Both give the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Engine {
    /// Routines are translated to the host's vector code.
    #[default]
    Jit,
    Interp,
}

impl Engine {
    /// Whether this host can use the engine, and if not, why.
    pub fn check(self) -> Result<(), Error> {
        match self {
            Engine::Jit => translator::check_host(),
            Engine::Interp => Ok(()),
        }
    }

    pub fn is_available(self) -> bool {
        self.check().is_ok()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] verify::Error),
    #[error(
        "the translator needs an AArch64 CPU, or an x86-64 one with AVX2, FMA, F16C, BMI1, BMI2, LZCNT and POPCNT"
    )]
    UnsupportedCpu,
    #[error("executable memory was refused: {0}")]
    ExecutableMemory(#[from] std::io::Error),
    #[error("the routine needs more than 1 GiB of code, or of memory for one warp")]
    TooLarge,
    #[error("the translator chose an instruction that cannot be encoded: {0}")]
    Encoding(String),
}

/// What a worker keeps from one run of a routine to the next.
#[derive(Default)]
pub struct Frames {
    memory: frames::FrameMemory,
    interpreter: interpreter::State,
}

/// The routine was stopped: by its host, which knows why, or for want of memory for its frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abort;

/// What a running routine may ask for. A host may run other routines meanwhile, with other [`Frames`].
pub trait Host {
    fn call(&mut self, service: u32, argument: u64) -> Result<u64, Abort>;

    /// Called each time that the `poll` instructions of one run have counted [`POLL_INTERVAL`] units of work.
    fn poll(&mut self) -> Result<(), Abort>;
}

/// A unit is about one instruction, so this takes tens of microseconds, and milliseconds if all are slow.
/// Calling the host four times as often costs a tight loop about 5%.
pub const POLL_INTERVAL: u32 = 1 << 18;

/// Code that is ready to run, on any number of threads at once.
pub struct Routine(Code);

enum Code {
    Translated(Translated),
    Interpreted(Interpreted),
}

impl Routine {
    pub fn new(function: Function, engine: Engine) -> Result<Routine, Error> {
        let cfg = verify::routine(&function)?;
        Ok(Routine(match engine {
            Engine::Jit => Code::Translated(Translated::new(&function, &cfg)?),
            Engine::Interp => Code::Interpreted(Interpreted::new(function)),
        }))
    }

    /// Roughly the memory that it holds.
    pub fn size_bytes(&self) -> usize {
        match &self.0 {
            Code::Translated(code) => code.size_bytes(),
            Code::Interpreted(code) => code.size_bytes(),
        }
    }

    fn translated(&self) -> Option<&Translated> {
        match &self.0 {
            Code::Translated(code) => Some(code),
            Code::Interpreted(_) => None,
        }
    }

    /// What `invoke` takes to run it, from a routine of the same engine, for as long as it stays where it is. A routine
    /// with a barrier has none. The caller must know that [`Self::stack_bytes`] are left on the stack.
    pub fn callable(&self) -> Option<u64> {
        match &self.0 {
            Code::Translated(code) => code.callable(),
            Code::Interpreted(code) => {
                (!code.has_barrier()).then(|| (&raw const *self).expose_provenance() as u64)
            }
        }
    }

    /// The most that `invoke` takes from the thread's stack to run it.
    pub fn stack_bytes(&self) -> usize {
        /// More than either engine needs besides a routine's frame.
        const OVERHEAD: usize = 8 << 10;
        self.translated().map_or(0, Translated::frame_bytes) + OVERHEAD
    }

    /// The machine code as text, if it was translated.
    pub fn disassemble(&self) -> Option<String> {
        self.translated().map(Translated::disassemble)
    }

    /// The addresses of the machine code, if it was translated.
    pub fn code_range(&self) -> Option<Range<usize>> {
        self.translated().map(Translated::code_range)
    }

    /// Runs a group of `warps` warps in turn, each up to its next barrier, until all have returned.
    ///
    /// # Safety
    /// With these arguments, every address that the routine reads or writes must be valid for that access.
    #[inline]
    pub unsafe fn run(
        &self,
        frames: &mut Frames,
        warps: u32,
        arguments: [u64; 4],
        host: &mut dyn Host,
    ) -> Result<(), Abort> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match &self.0 {
                Code::Translated(code) => code.run(&mut frames.memory, warps, arguments, host),
                Code::Interpreted(code) => {
                    code.run(&mut frames.memory, &mut frames.interpreter, warps, arguments, host)
                }
            }
        }
    }
}
