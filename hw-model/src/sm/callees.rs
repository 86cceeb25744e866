//! The shaders of a ray tracing pipeline that one core has called. Each is bound at its first call.

use bytemuck::Zeroable;
use tuff_isa::Stage;

use super::BoundRoutine;
use crate::base::{Fault, address_of};
use crate::link::rays::CalleeRecord;
use crate::lsu::Tlb;

/// Binds the shader of a stage that a group's handle names.
pub type BindCallee<'a> = &'a (dyn Fn(Stage, u64) -> Result<BoundRoutine, Fault> + Sync);

/// They last as long as their records in the descriptor cache.
#[derive(Default)]
pub struct Callees(Vec<(BoundRoutine, Tlb)>);

impl Callees {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Zero is no callee.
    pub fn get(&mut self, number: u32) -> Option<&mut (BoundRoutine, Tlb)> {
        self.0.get_mut((number as usize).checked_sub(1)?)
    }

    pub fn add(&mut self, bound: BoundRoutine) -> CalleeRecord {
        let (BoundRoutine { routine, bindings }, mut tlb) = (&bound, Tlb::default());
        let record = CalleeRecord {
            routine: routine.routine.callable().expect("the verifier allows a callee no barrier"),
            bindings: address_of(&bindings.data[..]),
            stack_bytes: routine.routine.stack_bytes().try_into().unwrap_or(u32::MAX),
            number: self.0.len() as u32 + 1,
            serial: bindings.serial,
            tlb: tlb.prepare(bindings.serial, bindings.program.global_accesses),
            ..Zeroable::zeroed()
        };
        self.0.push((bound, tlb));
        record
    }
}
