//! The loads, stores and gathers that are particular to NEON.

use tuff_isa::{Effect, Elem};

use crate::translator::aarch64::forms::*;
use crate::translator::machine::{Address, Class, Reg};
use crate::translator::select::{Parts, Selector, is_wide, single};

impl Selector<'_> {
    pub fn broadcast(&mut self, address: Address, effect: Effect) -> Reg {
        let first = self.load(LOAD_HALVES[0][0], address, effect);
        self.broadcast_lane(first, 0)
    }

    /// Four elements at the start of each half.
    fn load_quartets(&mut self, [low, high]: [Address; 2], bytes: u32, effect: Effect) -> Reg {
        let [first, second] = LOAD_HALVES[bytes.ilog2() as usize];
        let insert = second.inst(&[self.load(first, low, effect), Reg::MEMORY]);
        self.define(Class::Vector, insert.at(high, effect))
    }

    pub fn load_halves(&mut self, halves: [Address; 2], effect: Effect) -> Reg {
        self.load_quartets(halves, 4, effect)
    }

    pub fn load_narrow(&mut self, address: Address, bytes: u32, effect: Effect) -> Reg {
        let packed = self.load(LOAD_HALVES[bytes as usize][0], address, effect);
        self.op(if bytes == 1 { WIDEN_8 } else { WIDEN_16 }, [packed])
    }

    pub fn load_narrow_halves(&mut self, halves: [Address; 2], bytes: u32, effect: Effect) -> Reg {
        let packed = self.load_quartets(halves, bytes, effect);
        self.op(if bytes == 1 { WIDEN_HALVES_8 } else { WIDEN_HALVES_16 }, [packed])
    }

    pub fn store_rows(&mut self, addresses: [Address; 2], parts: Parts) {
        let interleaved = self.interleave(parts);
        for half in 0..2 {
            for (lanes, offset) in interleaved.into_iter().zip([0, 2 * size_of::<u64>()]) {
                self.store(STORE_HALVES[2][half], addresses[half].plus(offset), lanes, 0);
            }
        }
    }

    pub fn store_halves(&mut self, halves: [Address; 2], bytes: u32, words: Reg) {
        let packed = match bytes {
            1 => self.op(NARROW_HALVES_8, [words]),
            2 => self.op(NARROW_HALVES_16, [words]),
            _ => words,
        };
        for (form, address) in STORE_HALVES[bytes.ilog2() as usize].into_iter().zip(halves) {
            self.store(form, address, packed, 0);
        }
    }

    pub fn gather_words(&mut self, elem: Elem, address: Address, offsets: Reg, mask: Reg) -> Option<Parts> {
        let summary =
            if self.known_word(mask) == Some(u32::MAX) { Reg::NONE } else { self.op(MASK_SUMMARY, [mask]) };
        let gather =
            GATHER[elem.bytes().ilog2() as usize].inst(&[offsets, summary]).at(address, Effect::Read);
        if !is_wide(elem) {
            return Some(single(self.define(Class::Vector, gather)));
        }
        let interleaved = [0, 1].map(|pair| self.define(Class::Vector, gather.with_imm(pair)));
        Some(self.deinterleave(interleaved))
    }
}
