//! The command processor.

use std::time::Instant;

use crate::Fault;
use crate::device::{Settings, Workers};
use crate::memory::AddressSpace;

/// What the contexts of one address space share.
pub struct Shared;

impl Shared {
    pub fn new(_settings: &Settings) -> Self {
        Self
    }
}

#[derive(Clone, Copy, Debug)]
pub struct IndirectBuffer {
    pub address: u64,
    pub size: u64,
}

/// What a slice runs with.
pub struct Environment<'a> {
    pub space: &'a AddressSpace,
    pub workers: &'a Workers,
    pub shared: &'a Shared,
    pub deadline: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Done,
    Preempted,
    /// The job waits on a memory word that the host will set.
    Blocked,
}

/// A queue's save area.
#[derive(Default)]
pub struct Context {
    buffers: Vec<IndirectBuffer>,
}

impl Context {
    pub fn begin(&mut self, buffers: &[IndirectBuffer]) {
        self.buffers = buffers.to_vec();
    }

    pub fn run(&mut self, env: &Environment) -> Result<Progress, Fault> {
        for buffer in self.buffers.drain(..) {
            if !env.space.span(buffer.address, buffer.size)?.is_empty() {
                return Err(Fault::MalformedPacket("unknown opcode".into()));
            }
        }
        Ok(Progress::Done)
    }
}
