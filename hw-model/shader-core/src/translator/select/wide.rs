//! Vectors of 64-bit integers, and the other arrangement of 64-bit lanes.
//!
//! *Interleaved*, two vectors hold lanes 0, 1, 4, 5 and lanes 2, 3, 6, 7, which is one cheap step from the parts.

use std::array::from_fn;

use tuff_isa::{Elem, Inst, Op};

use super::{Parts, Selector, is_wide, single};
use crate::translator::host::forms::*;
use crate::translator::machine::Reg;

impl Selector<'_> {
    pub(super) fn interleave(&mut self, parts: Parts) -> [Reg; 2] {
        if let [Some(low), Some(high)] = parts.map(|part| self.known_word(part)) {
            return [self.constant(from_fn(|lane| [low, high][lane % 2])); 2];
        }
        self.interleavings
            .get(&parts)
            .copied()
            .unwrap_or_else(|| [ZIP_LOW, ZIP_HIGH].map(|form| self.op(form, parts)))
    }

    pub(super) fn deinterleave(&mut self, interleaved: [Reg; 2]) -> Parts {
        let parts = self.unzip(interleaved);
        self.interleavings.insert(parts, interleaved);
        parts
    }

    /// An instruction on 64-bit elements.
    pub(super) fn interleaved_op(
        &mut self,
        operands: &[Parts],
        lower: &dyn Fn(&mut Self, &[Reg]) -> Reg,
    ) -> Parts {
        let operands: Vec<_> = operands.iter().map(|&parts| self.interleave(parts)).collect();
        let halves = from_fn(|half| lower(self, &operands.iter().map(|each| each[half]).collect::<Vec<_>>()));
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
                [low, self.op_imm(ASHR_32, &[low], 31)]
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
                let flipped = a.map(|part| self.op(XOR_V, [part, sign]));
                self.shift_wide(Op::LShr, flipped, b[0]).map(|part| self.op(XOR_V, [part, sign]))
            }
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => self.divide_wide(inst.op, a, b),
            Op::UMulHi => self.high_product_wide(a, b),
            Op::SMulHi => {
                // A negative operand was taken as 2^64 too large, which added the other to the high half.
                let unsigned = self.high_product_wide(a, b);
                [(a, b), (b, a)].into_iter().fold(unsigned, |product, (one, other)| {
                    let sign = self.wide_sign(one);
                    let excess = other.map(|part| self.op(AND_V, [part, sign]));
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
        let [low, high] = from_fn(|part| self.op(ADD_32, [a[part], b[part]]));
        let carry = self.compare_words(Op::ULt, low, a[0]);
        [low, self.op(SUB_32, [high, carry])]
    }

    pub(super) fn subtract_wide(&mut self, a: Parts, b: Parts) -> Parts {
        let [low, high] = from_fn(|part| self.op(SUB_32, [a[part], b[part]]));
        let borrow = self.compare_words(Op::ULt, a[0], b[0]);
        [low, self.op(ADD_32, [high, borrow])]
    }

    pub(super) fn multiply_wide(&mut self, a: Parts, b: Parts) -> Parts {
        let mut high = self.high_product(false, a[0], b[0]);
        for (x, y) in [(a[0], b[1]), (a[1], b[0])] {
            let cross = self.multiply(x, y);
            if self.known_word(cross) != Some(0) {
                high = self.op(ADD_32, [high, cross]);
            }
        }
        [self.multiply(a[0], b[0]), high]
    }

    /// The high 64 bits of an unsigned product, by long multiplication. No partial sum overflows.
    fn high_product_wide(&mut self, a: Parts, b: Parts) -> Parts {
        let zero = self.word(0);
        let mut multiply_add = |x, y, addend| {
            let product = [self.multiply(x, y), self.high_product(false, x, y)];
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
        self.op_imm(ASHR_32, &[a[1]], 31)
    }

    pub(super) fn negate_where(&mut self, mask: Reg, a: Parts) -> Parts {
        let flipped = a.map(|part| self.op(XOR_V, [part, mask]));
        self.subtract_wide(flipped, [mask; 2])
    }

    fn shift_wide(&mut self, op: Op, a: Parts, count: Reg) -> Parts {
        let (count, zero) = (self.shift_count(count, u64::BITS), self.word(0));
        match (op, self.known_word(count)) {
            (Op::Shl, Some(count @ 32..)) => [zero, self.op_imm(SHL_32, &[a[0]], count as i32 - 32)],
            (_, Some(count @ 32..)) => [self.op_imm(LSHR_32, &[a[1]], count as i32 - 32), zero],
            _ => {
                let form = if op == Op::Shl { SHL_LANES_64 } else { LSHR_LANES_64 };
                self.interleaved_op(&[a, [count, zero]], &|this, operands| this.op_imm(form, operands, 0))
            }
        }
    }

    pub(super) fn compare_wide(&mut self, op: Op, a: Parts, b: Parts) -> Reg {
        let (high_op, low_op) = match op {
            Op::SLt => (Op::SLt, Op::ULt),
            Op::SLe => (Op::SLt, Op::ULe),
            Op::ULt | Op::ULe => (Op::ULt, op),
            _ => (op, Op::IEq),
        };
        let (is_high_equal, low) = (self.op(EQUAL_32, [a[1], b[1]]), self.compare_words(low_op, a[0], b[0]));
        let by_low = self.and(is_high_equal, low);
        match op {
            Op::IEq => by_low,
            Op::INe => self.not(by_low),
            _ => {
                let by_high = self.compare_words(high_op, a[1], b[1]);
                self.op(OR_V, [by_high, by_low])
            }
        }
    }
}
