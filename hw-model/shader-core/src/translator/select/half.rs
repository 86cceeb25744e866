//! The forms of an f16 vector. Its lanes are words, as for every narrow type, but hosts convert only eight that are
//! packed in half a vector. Each form is made next to the one that it comes from, and pruned if it is not used.

use rustc_hash::FxHashMap;
use tuff_isa::{Block, Elem, Op, Value, eval};

use super::Selector;
use crate::translator::host::forms::*;
use crate::translator::machine::Reg;

/// For a register, another form of it and the block that makes that.
type Table = FxHashMap<Reg, (Reg, Block)>;

#[derive(Default)]
pub struct Forms {
    packed: Table,
    singles: Table,
    /// For words, their low halves packed, and above those their high halves.
    separated: Table,
}

impl Selector<'_> {
    fn known_form(&self, table: &Table, reg: Reg) -> Option<Reg> {
        table.get(&reg).filter(|(_, block)| self.cfg.dominates(*block, self.block)).map(|(form, _)| *form)
    }

    /// Converts an f16 where it is defined, so that all its users share the work.
    pub(super) fn prepare_single(&mut self, value: Value) {
        let [lanes, _] = self.vectors[value.index()];
        if self.function.ty(value).elem != Elem::F16 || !lanes.is_virtual() {
            return;
        }
        if self.known_form(&self.halves.singles, lanes).is_some() {
            return;
        } else if let Some(bits) = self.scalar_bits(value) {
            let packed = self.spread_half(bits);
            self.halves.packed.insert(lanes, (packed, self.block));
        } else if let Some((words, is_high)) = self.containing_words(value) {
            let both = self.separate(words);
            let packed = if is_high { self.upper_half(both) } else { both };
            self.halves.packed.insert(lanes, (packed, self.block));
        }
        let single = self.half_to_single(lanes);
        self.halves.singles.insert(lanes, (single, self.block));
    }

    /// The general register that has the bits of an f16 which is the same in all lanes, if one has.
    fn scalar_bits(&self, value: Value) -> Option<Reg> {
        Some(self.scalars[value.index()]).filter(|reg| reg.is_virtual() && !self.function.ty(value).is_vector)
    }

    /// The vector of words that an f16 was cut from, and whether it is their high half.
    fn containing_words(&mut self, value: Value) -> Option<(Reg, bool)> {
        let source = |value: Value, op: Op| Some(self.function.inst(value)).filter(|inst| inst.op == op);
        let whole = source(source(value, Op::Bitcast)?.args[0], Op::UConvert)?.args[0];
        let high = source(whole, Op::LShr).filter(|shift| self.function.constant(shift.args[1]) == Some(16));
        (self.function.ty(whole) == Elem::I32.vector())
            .then(|| (self.vector(high.map_or(whole, |shift| shift.args[0]))[0], high.is_some()))
    }

    fn separate(&mut self, words: Reg) -> Reg {
        self.known_form(&self.halves.separated, words).unwrap_or_else(|| {
            let both = self.separate_words(words);
            self.halves.separated.insert(words, (both, self.block));
            both
        })
    }

    pub(super) fn pack_halves(&mut self, lanes: Reg) -> Reg {
        if let Some(bits) = self.known_word(lanes) {
            return self.word(bits * 0x1_0001);
        }
        self.known_form(&self.halves.packed, lanes).unwrap_or_else(|| self.pack_words(lanes))
    }

    pub(super) fn unpack_halves(&mut self, packed: Reg) -> Reg {
        let lanes = self.op(WIDEN_16, [packed]);
        self.halves.packed.insert(lanes, (packed, self.block));
        lanes
    }

    pub(super) fn half_to_single(&mut self, lanes: Reg) -> Reg {
        if let Some(bits) = self.known_word(lanes) {
            return self.word(eval::lane(Op::FConvert, Elem::F32, Elem::F16, [bits.into(), 0, 0], 0) as u32);
        }
        self.known_form(&self.halves.singles, lanes).unwrap_or_else(|| {
            let packed = self.pack_halves(lanes);
            self.op(HALF_TO_SINGLE, [packed])
        })
    }

    pub(super) fn single_to_half(&mut self, single: Reg) -> Reg {
        let packed = self.op(SINGLE_TO_HALF, [single]);
        self.unpack_halves(packed)
    }
}
