//! Takes the translator's place on hosts that it has no target for.

use std::ops::Range;

use tuff_isa::Function;
use tuff_isa::cfg::Cfg;

use crate::frames::FrameMemory;
use crate::{Abort, Error, Host};

pub enum Translated {}

pub fn check_host() -> Result<(), Error> {
    Err(Error::UnsupportedCpu)
}

impl Translated {
    pub fn new(_: &Function, _: &Cfg) -> Result<Translated, Error> {
        Err(Error::UnsupportedCpu)
    }

    pub fn size_bytes(&self) -> usize {
        match *self {}
    }

    pub fn frame_bytes(&self) -> usize {
        match *self {}
    }

    pub fn callable(&self) -> Option<u64> {
        match *self {}
    }

    pub fn disassemble(&self) -> String {
        match *self {}
    }

    pub fn code_range(&self) -> Range<usize> {
        match *self {}
    }

    pub unsafe fn run(
        &self,
        _: &mut FrameMemory,
        _: u32,
        _: [u64; 4],
        _: &mut dyn Host,
    ) -> Result<(), Abort> {
        match *self {}
    }
}
