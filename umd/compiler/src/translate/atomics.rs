//! Atomics. Those that the hardware lacks are loops around a compare-and-exchange.

use std::rc::Rc;

use spirv::Op as Spv;
use tuff_isa::unit::{AtomicOp, FenceKind, Field, MemoryAccess, Space, TextureAccess};
use tuff_isa::{Builder, Elem, ElemSet, Op, Type, Value};

use super::arithmetic::Binary;
use super::bits::{reinterpret, to_bits};
use super::glsl::{strictly_greatest, strictly_least};
use super::hazards::Storage;
use super::memory::Address;
use super::pointer::{Pointer, Root};
use super::{Scalars, Translator};
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;
use crate::types::WORD_BYTES;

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

/// The new value from the old one and the operand, for an atomic that needs a loop.
fn looped(op: Spv, elem: Elem) -> Option<Binary> {
    Some(match (op, elem) {
        (Spv::AtomicFMinEXT, _) if elem.is_float() => strictly_least,
        (Spv::AtomicFMaxEXT, _) if elem.is_float() => strictly_greatest,
        (Spv::AtomicFAddEXT, Elem::F16) => |b, old, operand| b.fadd(old, operand),
        (Spv::AtomicExchange | Spv::AtomicStore, Elem::F16) => |_, _, operand| operand,
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn atomic(&mut self, inst: &Instruction) -> Result<()> {
        let is_store = inst.op == Spv::AtomicStore;
        let mut pointer = self.pointer(inst.word(if is_store { 0 } else { 2 })?)?;
        Rc::make_mut(&mut pointer).place.is_volatile = true;
        let (elem, is_texel) = (pointer.place.ty.elem()?, matches!(pointer.root, Root::Texel(_)));
        let is_load = inst.op == Spv::AtomicLoad && !is_texel;
        let is_half = elem == Elem::F16 && !is_texel && (is_load || looped(inst.op, elem).is_some());
        ensure!(
            pointer.place.ty.scalars == 1 && (elem.bits() >= u32::BITS || is_half),
            "it needs a number of 32 or 64 bits"
        );
        self.hazards.note_barrier(&self.b);
        self.check_indices(&pointer);
        if is_load {
            let mut scalars = self.load(&Pointer { variable: None, ..(*pointer).clone() })?;
            self.report_atomic(inst, &pointer, &[], &mut scalars)?;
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
        let old = match looped(inst.op, elem) {
            Some(combine) if is_half => self.update_half(&pointer, combine, operands[0])?,
            Some(combine) => self.update_in_loop(&pointer, integer.elem, &|b, bits| {
                let old = b.bitcast(bits, elem);
                let new = combine(b, old, operands[0]);
                to_bits(b, new)
            })?,
            None => {
                let operands = operands.map(|operand| to_bits(&mut self.b, operand));
                self.update(&pointer, atomic_op(inst.op)?, operands)?
            }
        };
        let mut old = Scalars::from_slice(&[self.b.bitcast(old, elem)]);
        self.report_atomic(inst, &pointer, &operands[..1], &mut old)?;
        if is_store { Ok(()) } else { self.define(inst, old) }
    }

    /// Updates an f16 by way of the aligned word around it.
    fn update_half(&mut self, pointer: &Pointer, combine: Binary, operand: Value) -> Result<Value> {
        let offset = self.byte_offset(pointer, pointer.place.offset, 1);
        let low_bits = self.b.uconvert(offset, Elem::I32);
        let within = self.b.and(low_bits, WORD_BYTES / 2);
        let (mut word, back, shift) =
            (pointer.clone(), self.b.isub(0, within), self.b.imul(within, u8::BITS));
        self.advance(&mut word, back, 1);
        let half_of = |b: &mut Builder, word: Value| {
            let lowered = b.lshr(word, shift);
            b.uconvert(lowered, Elem::I16)
        };
        let old = self.update_in_loop(&word, Elem::I32, &|b, word| {
            let old_bits = half_of(b, word);
            let old = b.bitcast(old_bits, Elem::F16);
            let new = combine(b, old, operand);
            let new_bits = to_bits(b, new);
            let changed = b.xor(old_bits, new_bits);
            let changed = b.uconvert(changed, Elem::I32);
            let placed = b.shl(changed, shift);
            b.xor(word, placed)
        })?;
        Ok(half_of(&mut self.b, old))
    }

    /// Replaces the bits in memory with what `change` makes of them, and gives the old ones.
    ///
    /// The first guess is zero, which is also what a helper lane or an access out of bounds gets, so those end at once.
    fn update_in_loop(
        &mut self,
        pointer: &Pointer,
        elem: Elem,
        change: &dyn Fn(&mut Builder, Value) -> Value,
    ) -> Result<Value> {
        let zero = self.b.constant(elem.vector(), 0);
        let (guess, again) = (self.b.var_with(zero), self.b.new_block());
        self.b.enter(again);
        let expected = self.b.get(guess);
        let new = change(&mut self.b, expected);
        let found = self.update(pointer, AtomicOp::CompareExchange, [new, expected])?;
        self.b.set(guess, found);
        let is_done = self.b.ieq(found, expected);
        self.b.require(is_done, again);
        Ok(self.b.get(guess))
    }

    /// `operands` are the value and the comparand.
    fn update(&mut self, pointer: &Pointer, atomic: AtomicOp, operands: [Value; 2]) -> Result<Value> {
        let elem = self.elem(operands[0]);
        self.hazards.note_write(&self.b, self.storage(pointer).unwrap_or(Storage::Buffers));
        if let Root::Texel(texel) = &pointer.root {
            let (access, mut args) = **texel;
            let (words, is_wide) = (reinterpret(&mut self.b, &operands, Elem::I32), elem == Elem::I64);
            args.data[..words.len()].copy_from_slice(&words);
            let old =
                self.texture(TextureAccess { atomic, is_wide, ..access }, args, Elem::I32, words.len() / 2);
            return Ok(reinterpret(&mut self.b, &old, elem)[0]);
        }
        let Address { operands: [mask, element, offset], access } =
            self.address(pointer, pointer.place.offset, 1)?;
        ensure!(
            matches!(access.space, Space::Buffer | Space::Shared | Space::Global),
            "the memory is not shared"
        );
        let (access, args) =
            (MemoryAccess { atomic, ..access }, [mask, element, offset, operands[0], operands[1]]);
        Ok(self.b.emit(Op::Update, elem.vector(), &args, access.to_bits()))
    }
}
