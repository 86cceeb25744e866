//! Shorthands for the core instructions of routines.

use super::Builder;
use crate::unit::{AtomicAccess, Field};
use crate::{Elem, Op, Type, Value};

fn displacement(bytes: usize) -> u64 {
    (bytes as u32).into()
}

impl Builder {
    pub fn argument(&mut self, index: u8) -> Value {
        self.emit(Op::Argument, Type::POINTER, &[], index.into())
    }

    /// Reserves `bytes` of each warp's scratch memory, aligned to 32, and gives their address.
    pub fn scratch(&mut self, bytes: u32) -> Value {
        let offset = self.function.scratch_bytes;
        self.function.scratch_bytes += bytes.next_multiple_of(32);
        let base = self.emit(Op::Scratch, Type::POINTER, &[], 0);
        self.iadd(base, offset)
    }

    /// A pointer plus an unsigned scalar i32.
    pub fn advance(&mut self, pointer: Value, bytes: Value) -> Value {
        let bytes = self.uconvert(bytes, Elem::I64);
        self.iadd(pointer, bytes)
    }

    pub fn load_const(&mut self, ty: Type, pointer: Value, offset: usize) -> Value {
        self.emit(Op::LoadConst, ty, &[pointer], displacement(offset))
    }

    pub fn load(&mut self, ty: Type, pointer: Value, offset: usize) -> Value {
        self.emit(Op::Load, ty, &[pointer], displacement(offset))
    }

    pub fn load_halves(&mut self, elem: Elem, pointers: [Value; 2], offset: usize) -> Value {
        self.emit(Op::LoadHalves, elem.vector(), &pointers, displacement(offset))
    }

    pub fn gather(&mut self, elem: Elem, base: Value, offsets: Value, offset: usize, mask: Value) -> Value {
        self.emit(Op::Gather, elem.vector(), &[base, offsets, mask], displacement(offset))
    }

    pub fn store(&mut self, pointer: Value, offset: usize, value: Value) {
        self.emit(Op::Store, Type::VOID, &[pointer, value], displacement(offset));
    }

    pub fn store_halves(&mut self, pointers: [Value; 2], offset: usize, value: Value) {
        self.emit(Op::StoreHalves, Type::VOID, &[pointers[0], pointers[1], value], displacement(offset));
    }

    pub fn scatter(&mut self, base: Value, offsets: Value, offset: usize, mask: Value, value: Value) {
        self.emit(Op::Scatter, Type::VOID, &[base, offsets, mask, value], displacement(offset));
    }

    /// `operands` are the value and the comparand.
    pub fn atomic(
        &mut self,
        access: AtomicAccess,
        base: Value,
        offsets: Value,
        mask: Value,
        operands: [Value; 2],
    ) -> Value {
        let ty = self.ty(operands[0]).elem.vector();
        self.emit(Op::Atomic, ty, &[base, offsets, mask, operands[0], operands[1]], access.to_bits())
    }

    pub fn call(&mut self, service: u32, argument: Value) -> Value {
        self.emit(Op::Call, Type::POINTER, &[argument], service.into())
    }
}
