//! Addresses, and loads and stores of consecutive elements.

use tuff_isa::{Effect, Elem, Inst as IsaInst, LANES, Op, Value};

use super::{Parts, Selector, is_wide, single};
use crate::translator::abi::{Stage, frame};
use crate::translator::host::forms::*;
use crate::translator::machine::{Address, Reg};

const HALF: usize = LANES / 2;
/// Larger displacements are added to the base, so that sums of a few stay within 32 bits.
const MAX_DISPLACEMENT: u32 = 1 << 28;

impl Selector<'_> {
    /// A value as another plus a constant.
    fn split_constant(&self, value: Value) -> (Value, i32) {
        let inst = self.function.inst(value);
        let split = |[rest, constant]: [usize; 2]| {
            let small =
                self.small_constant(inst.args[constant]).filter(|imm| imm.unsigned_abs() <= MAX_DISPLACEMENT);
            small.map(|imm| (inst.args[rest], imm))
        };
        (inst.op == Op::IAdd).then(|| split([0, 1]).or_else(|| split([1, 0]))).flatten().unwrap_or((value, 0))
    }

    fn base_address(&mut self, value: Value) -> Address {
        let (base, displacement) = self.split_constant(value);
        match self.function.inst(base).op {
            Op::Scratch => Address::at(Reg::FRAME, frame::SCRATCH + displacement),
            _ => Address::at(self.scalar(base), displacement),
        }
    }

    /// A value as an index and its scale.
    fn scaled(&self, value: Value) -> (Value, u8) {
        let shift =
            self.local(value, Op::Shl).map(|inst| (inst.args[0], self.function.constant(inst.args[1])));
        match shift {
            Some((index, Some(count @ 1..=3))) => (index, 1 << count),
            _ => (value, 1),
        }
    }

    /// The sum of two scalars of one type.
    pub(super) fn sum_address(&mut self, mut base: Value, mut index: Value) -> Address {
        if let Some(displacement) =
            self.small_constant(index).filter(|imm| imm.unsigned_abs() <= MAX_DISPLACEMENT)
        {
            return Address::at(self.scalar(base), displacement);
        } else if self.scaled(base).1 > self.scaled(index).1 {
            (base, index) = (index, base);
        }
        let (index, scale) = self.scaled(index);
        Address { index: self.scalar(index), scale, ..self.base_address(base) }
    }

    /// An address with no index.
    pub(super) fn simple_address(&mut self, pointer: Value, imm: u64) -> Address {
        let address = self.base_address(pointer);
        self.displace(address, imm as i32)
    }

    fn address(&mut self, pointer: Value, imm: u64) -> Address {
        let (rest, displacement) = self.split_constant(pointer);
        let Some(sum) = self.local(rest, Op::IAdd) else { return self.simple_address(pointer, imm) };
        let address = self.sum_address(sum.args[0], sum.args[1]);
        self.displace(Address { displacement: address.displacement + displacement, ..address }, imm as i32)
    }

    fn displace(&mut self, address: Address, bytes: i32) -> Address {
        if bytes.unsigned_abs() <= MAX_DISPLACEMENT {
            return Address { displacement: address.displacement + bytes, ..address };
        }
        Address { base: self.load(LEA[1], Address::at(address.base, bytes), Effect::Pure), ..address }
    }

    pub(super) fn load(&mut self, form: &'static Form, address: Address, effect: Effect) -> Reg {
        self.define(form.class(), form.inst(&[Reg::MEMORY]).at(address, effect))
    }

    pub(super) fn store(&mut self, form: &'static Form, address: Address, value: Reg, imm: i32) {
        self.push(form.inst(&[Reg::MEMORY, value]).at(address, Effect::Write).with_imm(imm));
    }

    /// Memory that can change is read only once, so that a value which has been checked is the one that is used.
    pub(super) fn load_scalar(&mut self, value: Value) {
        let inst = self.function.inst(value);
        let (address, elem, effect) =
            (self.address(inst.args[0], inst.imm), inst.ty.elem, inst.op.info().effect);
        let is_constant = effect == Effect::Pure;
        let broadcasts = match elem.bytes() {
            4 => is_constant || elem.is_float() || !self.has_scalar_use[value.index()],
            bytes => is_constant && bytes == 8,
        };
        if broadcasts {
            let parts = self.each_part(elem, |this, part| this.broadcast(address.plus(4 * part), effect));
            self.define_spread(value, parts);
        }
        if is_constant || !broadcasts {
            self.scalars[value.index()] = self.load(scalar_access(elem.bytes())[0], address, effect);
        }
        if elem.is_float() && !broadcasts {
            self.vectors[value.index()] = self.spread(self.scalars[value.index()], elem);
        }
    }

    /// The addresses of lanes 0 and 4.
    fn halves(&mut self, inst: &IsaInst, elem: Elem) -> [Address; 2] {
        let first = self.address(inst.args[0], inst.imm);
        match inst.op {
            Op::LoadHalves | Op::StoreHalves => [first, self.address(inst.args[1], inst.imm)],
            _ => [first, first.plus(HALF * elem.bytes() as usize)],
        }
    }

    pub(super) fn load_vector(&mut self, inst: &IsaInst) -> Parts {
        let (elem, effect) = (inst.ty.elem, inst.op.info().effect);
        let halves = self.halves(inst, elem);
        single(match (elem.bytes(), inst.op == Op::LoadHalves) {
            (8, _) => return self.load_rows(halves, effect),
            (4, false) => self.load(LOAD_V, halves[0], effect),
            (4, true) => self.load_halves(halves, effect),
            (_, false) if elem == Elem::F16 => {
                let packed = self.load(LOAD_PACKED, halves[0], effect);
                self.unpack_halves(packed)
            }
            (bytes, false) => self.load_narrow(halves[0], bytes, effect),
            (bytes, true) => self.load_narrow_halves(halves, bytes, effect),
        })
    }

    fn load_rows(&mut self, rows: [Address; 2], effect: Effect) -> Parts {
        let interleaved =
            [0, 2].map(|lane| self.load_halves(rows.map(|row| row.plus(lane * size_of::<u64>())), effect));
        self.deinterleave(interleaved)
    }

    pub(super) fn lower_store(&mut self, inst: &IsaInst) {
        let value = inst.args[inst.args.len() - 1];
        let ty = self.function.ty(value);
        let (halves, bytes) = (self.halves(inst, ty.elem), ty.elem.bytes());
        if !ty.is_vector {
            let (form, reg) = match self.scalars[value.index()] {
                Reg::NONE if ty.elem == Elem::F32 => (STORE_FIRST_WORD, self.vector(value)[0]),
                _ => (scalar_access(bytes)[1], self.scalar(value)),
            };
            return self.store(form, halves[0], reg, 0);
        }
        let parts = self.vector(value);
        match (bytes, inst.op) {
            (8, _) => self.store_rows(halves, parts),
            (4, Op::Store) => self.store(STORE_V, halves[0], parts[0], 0),
            (2, Op::Store) => {
                let packed = self.pack_halves(parts[0]);
                self.store(STORE_PACKED, halves[0], packed, 0);
            }
            _ => self.store_halves(halves, bytes, parts[0]),
        }
    }

    pub(super) fn stage(&mut self, stage: Stage, parts: Parts) {
        let rows = staged_rows(stage);
        if parts[1].is_virtual() {
            self.store_rows(rows, parts)
        } else {
            self.store(STORE_V, rows[0], parts[0], 0)
        }
    }

    pub(super) fn staged_result(&mut self, elem: Elem) -> Parts {
        let rows = staged_rows(Stage::Result);
        if is_wide(elem) {
            self.load_rows(rows, Effect::Read)
        } else {
            single(self.load(LOAD_V, rows[0], Effect::Read))
        }
    }
}

fn staged_rows(stage: Stage) -> [Address; 2] {
    [0, HALF].map(|lane| Address::at(Reg::CONTEXT, stage.offset()).plus(lane * size_of::<u64>()))
}
