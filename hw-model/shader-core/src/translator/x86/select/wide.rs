//! Vectors of 64-bit integers, and the two other arrangements of 64-bit lanes.
//!
//! *Interleaved*, two registers hold lanes 0, 1, 4, 5 and lanes 2, 3, 6, 7, which is one cheap step from the parts.
//! As *rows* they hold lanes 0 to 3 and 4 to 7, as memory does.

use std::array::from_fn;

use tuff_isa::{Elem, Inst, Op};

use super::{Parts, Selector, is_wide, single};
use crate::translator::machine::Reg;
use crate::translator::x86::forms::*;

/// For `vshufps`: the even, and the odd, lanes of two registers.
const EVEN_AND_ODD: [i32; 2] = [0b10_00_10_00, 0b11_01_11_01];
/// For `vperm2f128`: the low, and the high, halves of two registers.
const LOW_AND_HIGH: [i32; 2] = [0x20, 0x31];
/// For `vpermq`: exchanges the middle two quarters.
pub const SWAP_MIDDLE: i32 = 0b11_01_10_00;

impl Selector<'_> {
    pub(super) fn interleave(&mut self, parts: Parts) -> [Reg; 2] {
        if let [Some(low), Some(high)] = parts.map(|part| self.known_word(part)) {
            return [self.constant(from_fn(|lane| [low, high][lane % 2])); 2];
        }
        self.interleavings
            .get(&parts)
            .copied()
            .unwrap_or_else(|| [VUNPCKLPS, VUNPCKHPS].map(|form| self.op(form, parts)))
    }

    pub(super) fn deinterleave(&mut self, interleaved: [Reg; 2]) -> Parts {
        let parts = EVEN_AND_ODD.map(|picks| self.op_imm(VSHUFPS, &interleaved, picks));
        self.interleavings.insert(parts, interleaved);
        parts
    }

    /// Turns interleaved lanes into rows, and rows into interleaved lanes.
    pub(super) fn exchange_halves(&mut self, registers: [Reg; 2]) -> [Reg; 2] {
        LOW_AND_HIGH.map(|picks| self.op_imm(VPERM2F128, &registers, picks))
    }

    /// Two registers whose low halves have 32-bit lanes in the interleaved order.
    pub(super) fn split_words(&mut self, words: Reg) -> [Reg; 2] {
        let ordered = self.op_imm(VPERMQ, &[words], SWAP_MIDDLE);
        [ordered, self.op_imm(VEXTRACTF128, &[ordered], 1)]
    }

    /// The inverse of [`Self::split_words`].
    pub(super) fn merge_words(&mut self, halves: [Reg; 2]) -> Reg {
        let ordered = self.op_imm(VINSERTF128, &halves, 1);
        self.op_imm(VPERMQ, &[ordered], SWAP_MIDDLE)
    }

    /// An instruction on 64-bit elements.
    pub(super) fn interleaved_op(&mut self, form: &'static Form, operands: &[Parts], imm: i32) -> Parts {
        let operands: Vec<_> = operands.iter().map(|&parts| self.interleave(parts)).collect();
        let halves = from_fn(|half| {
            self.op_imm(form, &operands.iter().map(|each| each[half]).collect::<Vec<_>>(), imm)
        });
        self.deinterleave(halves)
    }

    /// `None` for what is left to the evaluator.
    pub(super) fn lower_wide(&mut self, inst: &Inst, source: Elem) -> Option<Parts> {
        let [a, b, _] = self.operands(inst);
        Some(match inst.op {
            Op::Pair => [a[0], b[0]],
            Op::High => single(a[1]),
            Op::UConvert | Op::SConvert if !is_wide(inst.ty.elem) => {
                single(self.truncate(a[0], inst.ty.elem))
            }
            Op::UConvert | Op::SConvert if is_wide(source) => a,
            Op::UConvert => [a[0], self.word(0)],
            Op::SConvert => {
                let low = self.sign_extend(a[0], source);
                [low, self.op_imm(VPSRAD, &[low], 31)]
            }
            Op::And | Op::Or | Op::Xor | Op::AndNot | Op::Not => {
                [self.word_op(inst.op, a[0], b[0], 0)?, self.word_op(inst.op, a[1], b[1], 0)?]
            }
            Op::IAdd => self.add_wide(a, b),
            Op::ISub => self.subtract_wide(a, b),
            Op::IMul => self.multiply_wide(a, b),
            Op::Shl | Op::LShr => self.shift_wide(inst.op, a, b[0]),
            Op::IAbs => {
                let sign = self.wide_sign(a);
                self.negate_where(sign, a)
            }
            Op::AShr => {
                let sign = self.wide_sign(a);
                let flipped = a.map(|part| self.op(VPXOR, [part, sign]));
                self.shift_wide(Op::LShr, flipped, b[0]).map(|part| self.op(VPXOR, [part, sign]))
            }
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => self.divide_wide(inst.op, a, b),
            Op::UMulHi => self.high_product_wide(a, b),
            Op::SMulHi => {
                // A negative operand was taken as 2^64 too large, which added the other to the high half.
                let unsigned = self.high_product_wide(a, b);
                [(a, b), (b, a)].into_iter().fold(unsigned, |product, (one, other)| {
                    let sign = self.wide_sign(one);
                    let excess = other.map(|part| self.op(VPAND, [part, sign]));
                    self.subtract_wide(product, excess)
                })
            }
            Op::IEq | Op::INe | Op::SLt | Op::SLe | Op::ULt | Op::ULe => {
                single(self.compare_wide(inst.op, a, b))
            }
            Op::SMin | Op::UMin | Op::SMax | Op::UMax => {
                let less = self.compare_wide(
                    if matches!(inst.op, Op::SMin | Op::SMax) { Op::SLt } else { Op::ULt },
                    a,
                    b,
                );
                let [set, clear] = if matches!(inst.op, Op::SMin | Op::UMin) { [a, b] } else { [b, a] };
                from_fn(|part| self.blend(less, set[part], clear[part]))
            }
            _ => return None,
        })
    }

    pub(super) fn add_wide(&mut self, a: Parts, b: Parts) -> Parts {
        let [low, high] = from_fn(|part| self.op(VPADDD, [a[part], b[part]]));
        let carry = self.compare_words(Op::ULt, low, a[0]);
        [low, self.op(VPSUBD, [high, carry])]
    }

    pub(super) fn subtract_wide(&mut self, a: Parts, b: Parts) -> Parts {
        let [low, high] = from_fn(|part| self.op(VPSUBD, [a[part], b[part]]));
        let borrow = self.compare_words(Op::ULt, a[0], b[0]);
        [low, self.op(VPADDD, [high, borrow])]
    }

    pub(super) fn multiply_wide(&mut self, a: Parts, b: Parts) -> Parts {
        let mut high = self.high_product(VPMULUDQ, a[0], b[0]);
        for (x, y) in [(a[0], b[1]), (a[1], b[0])] {
            let cross = self.multiply(x, y);
            if self.known_word(cross) != Some(0) {
                high = self.op(VPADDD, [high, cross]);
            }
        }
        [self.multiply(a[0], b[0]), high]
    }

    /// The high 64 bits of an unsigned product, by long multiplication. No partial sum overflows.
    fn high_product_wide(&mut self, a: Parts, b: Parts) -> Parts {
        let zero = self.word(0);
        let mut multiply_add = |x, y, addend| {
            let product = [self.multiply(x, y), self.high_product(VPMULUDQ, x, y)];
            self.add_wide(product, [addend, zero])
        };
        let [_, carry] = multiply_add(a[0], b[0], zero);
        let first = multiply_add(a[1], b[0], carry);
        let second = multiply_add(a[0], b[1], first[0]);
        let top = multiply_add(a[1], b[1], first[1]);
        self.add_wide(top, [second[1], zero])
    }

    /// A mask of the negative lanes.
    pub(super) fn wide_sign(&mut self, a: Parts) -> Reg {
        self.op_imm(VPSRAD, &[a[1]], 31)
    }

    pub(super) fn negate_where(&mut self, mask: Reg, a: Parts) -> Parts {
        let flipped = a.map(|part| self.op(VPXOR, [part, mask]));
        self.subtract_wide(flipped, [mask; 2])
    }

    fn shift_wide(&mut self, op: Op, a: Parts, count: Reg) -> Parts {
        let (count, zero) = (self.shift_count(count, u64::BITS), self.word(0));
        match (op, self.known_word(count)) {
            (Op::Shl, Some(count @ 32..)) => [zero, self.op_imm(VPSLLD, &[a[0]], count as i32 - 32)],
            (_, Some(count @ 32..)) => [self.op_imm(VPSRLD, &[a[1]], count as i32 - 32), zero],
            _ => self.interleaved_op(if op == Op::Shl { VPSLLVQ } else { VPSRLVQ }, &[a, [count, zero]], 0),
        }
    }

    pub(super) fn compare_wide(&mut self, op: Op, a: Parts, b: Parts) -> Reg {
        let (high_op, low_op) = match op {
            Op::SLt => (Op::SLt, Op::ULt),
            Op::SLe => (Op::SLt, Op::ULe),
            Op::ULt | Op::ULe => (Op::ULt, op),
            _ => (op, Op::IEq),
        };
        let (is_high_equal, low) = (self.op(VPCMPEQD, [a[1], b[1]]), self.compare_words(low_op, a[0], b[0]));
        let by_low = self.and(is_high_equal, low);
        match op {
            Op::IEq => by_low,
            Op::INe => self.not(by_low),
            _ => {
                let by_high = self.compare_words(high_op, a[1], b[1]);
                self.op(VPOR, [by_high, by_low])
            }
        }
    }
}
