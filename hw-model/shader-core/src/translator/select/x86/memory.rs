//! The loads, stores and gathers that are particular to AVX2.

use std::arch::x86_64::__cpuid;
use std::array::from_fn;
use std::sync::LazyLock;

use tuff_isa::{Effect, Elem};

use crate::translator::machine::{Address, Class, Constraints, Inst, Reg};
use crate::translator::select::integer::NO_BYTE;
use crate::translator::select::{Parts, Selector, is_wide, single};
use crate::translator::x86::forms::*;

/// AMD's gather instructions are microcoded, and slower than a load for each lane.
static HAS_SLOW_GATHER: LazyLock<bool> = LazyLock::new(|| {
    #[allow(unused_unsafe, reason = "older compilers ask for it")]
    // SAFETY: every x86-64 CPU has this leaf.
    let vendor = unsafe { __cpuid(0) };
    vendor.ebx.to_le_bytes() == *b"Auth"
});

const GATHER: Constraints =
    Constraints { scratch: [0, 1], is_early_clobber: true, is_slow: true, ..Constraints::PURE };
const LOAD_LANES: Constraints = Constraints { scratch: [2, 1], is_slow: true, ..Constraints::PURE };

impl Selector<'_> {
    pub fn broadcast(&mut self, address: Address, effect: Effect) -> Reg {
        self.load(VPBROADCASTD, address, effect)
    }

    pub fn load_halves(&mut self, [low, high]: [Address; 2], effect: Effect) -> Reg {
        let insert = VINSERTF128.inst(&[self.load(LOAD_PACKED, low, effect), Reg::MEMORY]);
        self.define(Class::Vector, insert.at(high, effect).with_imm(1))
    }

    pub fn load_narrow(&mut self, address: Address, bytes: u32, effect: Effect) -> Reg {
        self.load(if bytes == 1 { VPMOVZXBD } else { WIDEN_16 }, address, effect)
    }

    pub fn load_narrow_halves(&mut self, halves: [Address; 2], bytes: u32, effect: Effect) -> Reg {
        let packed = halves.map(|half| self.load(if bytes == 1 { VMOVD_IN } else { VMOVQ_IN }, half, effect));
        let packed = self.op_imm(VINSERTF128, &packed, 1);
        let pick = |byte: u32| if byte % 4 < bytes { (byte / 4 * bytes + byte % 4) as u8 } else { NO_BYTE };
        let control = self.byte_table(from_fn(|byte| pick(byte as u32)));
        self.op(SHUFFLE_BYTES, [packed, control])
    }

    pub fn store_rows(&mut self, addresses: [Address; 2], parts: Parts) {
        const LOW_AND_HIGH: [i32; 2] = [0x20, 0x31];
        let interleaved = self.interleave(parts);
        let rows = LOW_AND_HIGH.map(|picks| self.op_imm(VPERM2F128, &interleaved, picks));
        addresses.into_iter().zip(rows).for_each(|(address, row)| self.store(STORE_V, address, row, 0));
    }

    pub fn store_halves(&mut self, halves: [Address; 2], bytes: u32, words: Reg) {
        if bytes == 4 {
            self.store(STORE_PACKED, halves[0], words, 0);
            return self.store(VEXTRACTF128, halves[1], words, 1);
        }
        let control = self.byte_table(from_fn(|byte| (byte as u32 / bytes * 4 + byte as u32 % bytes) as u8));
        let packed = self.op(SHUFFLE_BYTES, [words, control]);
        for (address, half) in halves.into_iter().zip([packed, self.op_imm(VEXTRACTF128, &[packed], 1)]) {
            self.store(if bytes == 1 { FIRST_WORD } else { VMOVQ_OUT }, address, half, 0);
        }
    }

    /// `None` for what is left to a loop over the lanes.
    pub fn gather_words(&mut self, elem: Elem, address: Address, offsets: Reg, mask: Reg) -> Option<Parts> {
        let (is_full, is_narrow) = (self.known_word(mask) == Some(u32::MAX), elem.bytes() < 4);
        if is_narrow && !is_full {
            return None;
        }
        let by_loads = is_full && (is_narrow || *HAS_SLOW_GATHER);
        let load_lanes = |this: &mut Self, pair| {
            let loads = Inst::new(
                Opcode::Native(Native::LoadLanes { bytes: elem.bytes() as u8 }),
                LOAD_LANES,
                &[offsets],
            );
            this.define(Class::Vector, loads.at(address, Effect::Read).with_imm(pair))
        };
        let gather = |this: &mut Self, index, mask| {
            let gather =
                Inst::new(Opcode::Native(Native::Gather { is_wide: is_wide(elem) }), GATHER, &[mask]);
            let mut gather = gather.at(Address { index, ..address }, Effect::Read);
            gather.constraints.folds = u8::from(is_full);
            this.define(Class::Vector, gather)
        };
        let interleaved = match (is_wide(elem), by_loads) {
            (false, false) => return Some(single(gather(self, offsets, mask))),
            (false, true) => return Some(single(load_lanes(self, 0))),
            (true, true) => [0, 1].map(|pair| load_lanes(self, pair)),
            (true, false) => {
                let (offsets, masks) = (self.split_words(offsets), self.interleave([mask; 2]));
                from_fn(|half| gather(self, offsets[half], masks[half]))
            }
        };
        Some(self.deinterleave(interleaved))
    }
}
