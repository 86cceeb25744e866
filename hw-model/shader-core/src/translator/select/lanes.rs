//! Moving data between lanes, and between vectors and scalars.

use std::array::from_fn;

use tuff_isa::{Elem, Inst, LANES, Op};

use super::{Parts, Selector, is_wide, single};
use crate::translator::host::forms::*;
use crate::translator::machine::Reg;

impl Selector<'_> {
    /// Lowers an instruction that is not lanewise and touches no memory.
    pub(super) fn lower_lanes(&mut self, inst: &Inst) -> Parts {
        let ([a, b, _], elem, bytes) = (self.operands(inst), inst.ty.elem, inst.imm.to_le_bytes());
        match inst.op {
            Op::Ramp => {
                let first = self.known_word(a[0]);
                let steps = self.constant(from_fn(|lane| {
                    (inst.imm as u32).wrapping_mul(lane as u32).wrapping_add(first.unwrap_or(0))
                }));
                single(if first.is_some() { steps } else { self.op(ADD_32, [a[0], steps]) })
            }
            Op::Lanes => single(self.constant(bytes.map(|byte| byte as i8 as u32))),
            Op::Shuffle => {
                let picks = bytes.map(|byte| usize::from(byte) % (2 * LANES));
                self.each_part(elem, |this, part| this.shuffle(inst, [a[part], b[part]], picks))
            }
            Op::Permute | Op::ReadLane => self.each_part(elem, |this, part| match this.known_word(b[0]) {
                Some(lane) => this.broadcast_lane(a[part], lane as usize % LANES),
                None => this.permute(a[part], b[0]),
            }),
            Op::BitsMask => {
                let bits = self.constant(from_fn(|lane| 1 << lane));
                let own = self.op(AND_V, [a[0], bits]);
                single(self.op(EQUAL_32, [own, bits]))
            }
            _ => a,
        }
    }

    pub(super) fn read_known_lane(&mut self, inst: &Inst) -> Option<Reg> {
        let (lane, parts) =
            (self.function.constant(inst.args[1])? as usize % LANES, self.vector(inst.args[0]));
        let words = self.each_part(inst.ty.elem, |this, part| this.read_word(inst, parts[part], lane));
        Some(self.scalar_of(words, inst.ty.elem))
    }

    pub(super) fn first_lane(&mut self, parts: Parts, elem: Elem) -> Reg {
        let words = self.each_part(elem, |this, part| this.op(FIRST_WORD, [parts[part]]));
        self.scalar_of(words, elem)
    }

    fn scalar_of(&mut self, [low, high]: Parts, elem: Elem) -> Reg {
        match elem {
            Elem::Bool => self.op_imm(AND_IMM[0], &[low], 1),
            _ if is_wide(elem) => self.join_words(low, high),
            _ => low,
        }
    }

    pub(super) fn spread(&mut self, scalar: Reg, elem: Elem) -> Parts {
        self.each_part(elem, |this, part| {
            let word = match (elem, part) {
                (Elem::Bool, _) => this.op(NEG[0], [scalar]),
                (_, 0) => scalar,
                _ => this.op_imm(SHR_IMM[1], &[scalar], 32),
            };
            this.spread_word(word)
        })
    }
}
