//! What the driver, the shaders and the checker agree on.

use crate::wire::enums;

enums! {
    /// A kind of bug. A set of them has a bit for each.
    Check { Race, Sync, Uninit, Bounds, Barrier, Nan }

    /// Where a command touches memory, in the order of the graphics pipeline. A set of them has a bit for each.
    SyncStage { Indirect, VertexInput, Geometry, Fragment, Attachments, Compute, Transfer, Rays }
}

impl Check {
    pub fn name(self) -> &'static str {
        ["race", "sync", "uninit", "bounds", "barrier", "nan"][self as usize]
    }

    pub fn is_in(self, set: u8) -> bool {
        set >> self as u8 & 1 != 0
    }
}

impl SyncStage {
    pub const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// What memory holds until it is written, if [`Check::Uninit`] is on. As a float it acts as zero.
pub const UNWRITTEN: u32 = 0x8065_a3c7;
