//! Atomics and barriers.

use std::rc::Rc;

use spirv::{MemorySemantics, Op as Spv, Scope};
use tuff_isa::unit::{AtomicOp, FenceKind, Field, MemoryAccess, Space};
use tuff_isa::{Elem, ElemSet, LANES, Op, Stage, Type, Value};

use super::bits::to_bits;
use super::hazards::Storage;
use super::memory::Address;
use super::pointer::{Pointer, Root};
use super::{Scalars, Translator};
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;

fn atomic_op(op: Spv) -> Result<AtomicOp> {
    Ok(match op {
        Spv::AtomicExchange | Spv::AtomicStore => AtomicOp::Exchange,
        Spv::AtomicCompareExchange => AtomicOp::CompareExchange,
        Spv::AtomicIAdd | Spv::AtomicIIncrement => AtomicOp::Add,
        Spv::AtomicISub | Spv::AtomicIDecrement => AtomicOp::Sub,
        Spv::AtomicSMin => AtomicOp::SMin,
        Spv::AtomicUMin => AtomicOp::UMin,
        Spv::AtomicSMax => AtomicOp::SMax,
        Spv::AtomicUMax => AtomicOp::UMax,
        Spv::AtomicAnd => AtomicOp::And,
        Spv::AtomicOr | Spv::AtomicLoad => AtomicOp::Or,
        Spv::AtomicFAddEXT => AtomicOp::FAdd,
        Spv::AtomicXor => AtomicOp::Xor,
        _ => bail!("this instruction is not supported"),
    })
}

impl Translator<'_> {
    pub(super) fn atomic(&mut self, inst: &Instruction) -> Result<()> {
        let is_store = inst.op == Spv::AtomicStore;
        let mut pointer = self.pointer(inst.word(if is_store { 0 } else { 2 })?)?;
        Rc::make_mut(&mut pointer).place.is_volatile = true;
        let elem = pointer.place.ty.elem()?;
        ensure!(
            pointer.place.ty.scalars == 1 && elem.bits() >= u32::BITS,
            "it needs a number of 32 or 64 bits"
        );
        self.hazards.note_barrier(&self.b);
        if inst.op == Spv::AtomicLoad && !matches!(pointer.root, Root::Texel(_)) {
            let scalars = self.load(&pointer)?;
            self.b.emit(Op::Fence, Type::VOID, &[], FenceKind::Acquire.to_bits());
            return self.define(inst, scalars);
        }
        let (own, integer) = (ElemSet::of(elem), elem.as_integer().scalar());
        let zero = self.b.constant(integer, 0);
        let operands = match inst.op {
            Spv::AtomicLoad => [zero, zero],
            Spv::AtomicIIncrement | Spv::AtomicIDecrement => [self.b.constant(integer, 1), zero],
            Spv::AtomicCompareExchange => [self.scalar(inst, 6, own)?, self.scalar(inst, 7, own)?],
            _ => [self.scalar(inst, if is_store { 3 } else { 5 }, own)?, zero],
        };
        let operands = operands.map(|operand| to_bits(&mut self.b, operand));
        let old = self.update(&pointer, atomic_op(inst.op)?, operands)?;
        let old = self.b.bitcast(old, elem);
        if is_store { Ok(()) } else { self.define(inst, Scalars::from_slice(&[old])) }
    }

    /// `operands` are the value and the comparand.
    fn update(&mut self, pointer: &Pointer, atomic: AtomicOp, operands: [Value; 2]) -> Result<Value> {
        let ty = self.elem(operands[0]).vector();
        self.hazards.note_write(&self.b, self.storage(pointer).unwrap_or(Storage::Buffers));
        if let Root::Texel(texel) = &pointer.root {
            ensure!(ty.elem == Elem::I32, "64-bit image atomics are not supported");
            let (mut access, mut args) = **texel;
            access.atomic = atomic;
            args.data[..2].copy_from_slice(&operands);
            return Ok(self.texture(access, args, Elem::I32, 1)[0]);
        }
        let Address { operands: [mask, element, offset], access } =
            self.address(pointer, pointer.place.offset, 1)?;
        ensure!(
            matches!(access.space, Space::Buffer | Space::Shared | Space::Global),
            "the memory is not shared"
        );
        let access = MemoryAccess { atomic, ..access };
        Ok(self.b.emit(Op::Update, ty, &[mask, element, offset, operands[0], operands[1]], access.to_bits()))
    }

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
        if is_control && self.constant_operand(inst, 0)? != Scope::Subgroup as u32 {
            self.wait_for_other_warps();
        }
        Ok(())
    }

    pub(super) fn wait_for_other_warps(&mut self) {
        let has_other_warps = match self.shader.stage {
            Stage::Compute => self.workgroup_invocations() > LANES as u32,
            stage => stage == Stage::TessControl,
        };
        if has_other_warps {
            self.b.emit(Op::Barrier, Type::VOID, &[], 0);
        }
    }
}
