//! Barriers.

use spirv::{MemorySemantics, Op as Spv, Scope};
use tuff_isa::check::SiteKind;
use tuff_isa::unit::{FenceKind, Field};
use tuff_isa::{LANES, Op, Stage, Type};

use super::Translator;
use crate::error::Result;
use crate::reader::Instruction;

impl Translator<'_> {
    pub(super) fn barrier(&mut self, inst: &Instruction) -> Result<()> {
        self.hazards.note_barrier(&self.b);
        let is_control = inst.op == Spv::ControlBarrier;
        let at = usize::from(is_control);
        let (scope, semantics) = (self.constant_operand(inst, at)?, self.constant_operand(inst, at + 1)?);
        // One worker runs a whole workgroup, and so sees all its accesses in order.
        let is_wide =
            [Scope::CrossDevice, Scope::Device, Scope::QueueFamily].iter().any(|&wide| wide as u32 == scope);
        let visible = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        if is_wide && semantics & visible.bits() != 0 {
            self.b.emit(Op::Fence, Type::VOID, &[], FenceKind::Full.to_bits());
        }
        if !is_control {
            self.report_order(SiteKind::Fence, semantics);
        } else if self.constant_operand(inst, 0)? == Scope::Subgroup as u32 {
            self.wait_for_subgroup();
            self.report_order(SiteKind::SubgroupBarrier, semantics);
        } else {
            self.report_order(SiteKind::Barrier, semantics);
            self.wait_for_other_warps();
        }
        Ok(())
    }

    pub(super) fn wait_for_other_warps(&mut self) {
        let has_other_warps = match self.shader.stage {
            stage if stage.has_workgroups() => self.workgroup_invocations() > LANES as u32,
            stage => stage == Stage::TessControl,
        };
        if has_other_warps {
            self.b.emit(Op::Barrier, Type::VOID, &[], 0);
        }
    }
}
