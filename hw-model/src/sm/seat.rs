//! Where a stage runs.

use parking_lot::MutexGuard;
use tuff_spec::limits::PUSH_BYTES;

use super::Core;
use super::bindings::ACCESS_BYTES;
use crate::units::Units;

/// Push constants. They change from draw to draw, and so are no part of a stage's bindings.
#[derive(Clone)]
#[repr(C)]
pub struct Push {
    pub words: [u32; PUSH_BYTES / 4],
    slack: [u8; ACCESS_BYTES],
}

impl Default for Push {
    fn default() -> Push {
        Push { words: [0; PUSH_BYTES / 4], slack: [0; ACCESS_BYTES] }
    }
}

/// A worker, at work for one draw or dispatch.
#[derive(Clone, Copy)]
pub struct Seat<'a> {
    pub units: &'a Units<'a>,
    pub worker: usize,
    pub push: &'a Push,
}

impl<'a> Seat<'a> {
    pub fn core(self) -> MutexGuard<'a, Core> {
        self.units.sm.core(self.worker)
    }
}
