//! What only task and mesh shaders have: the payload between them, and the counts that they set.

use std::rc::Rc;

use tuff_isa::unit::Space;
use tuff_isa::{Op, Stage};

use super::Translator;
use super::pointer::{Pointer, Root};
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;
use crate::types::Type;

impl Translator<'_> {
    /// A task shader builds its payload in shared memory, and the GPU copies it from there.
    pub(super) fn task_payload(&mut self, ty: Rc<Type>) -> Result<Pointer> {
        let (stage, modes) = (self.shader.stage, &mut self.shader.mesh);
        ensure!(modes.payload_bytes == 0, "the shader has a second task payload");
        modes.payload_bytes = ty.packed_bytes;
        match stage {
            Stage::Mesh => Ok(Pointer::new(Root::Memory { space: Space::TaskPayload, resource: 0 }, ty, 0)),
            Stage::Task => {
                let pointer = self.packed_shared_variable(ty)?;
                self.shader.mesh.payload_offset = pointer.place.offset;
                Ok(pointer)
            }
            _ => bail!("a {stage:?} shader has no task payload"),
        }
    }

    pub(super) fn set_counts(&mut self, inst: &Instruction, stage: Stage) -> Result<()> {
        ensure!(self.shader.stage == stage, "it belongs in a {stage:?} shader");
        let third = if stage == Stage::Task { self.index(inst, 2)? } else { self.b.int(0) };
        let operands = [self.b.mask(true), self.index(inst, 0)?, self.index(inst, 1)?, third];
        self.b.emit(Op::SetCounts, tuff_isa::Type::VOID, &operands, 0);
        Ok(())
    }
}
