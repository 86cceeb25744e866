//! Masks, and vectors of integers up to 32 bits wide.

use std::array::from_fn;

use tuff_isa::{Elem, Inst, Op, Value};

use super::{Parts, Selector};
use crate::translator::host::forms::*;
use crate::translator::machine::Reg;

pub const SIGN: u32 = 1 << 31;
/// In the control of [`SHUFFLE_BYTES`], a byte that becomes zero.
pub const NO_BYTE: u8 = 0x80;

fn is_signed(op: Op) -> bool {
    use Op::*;
    matches!(op, SMulHi | SDiv | SRem | SMin | SMax | IAbs | AShr | SLt | SLe | SConvert)
}

impl Selector<'_> {
    /// `None` for what is left to the evaluator.
    pub(super) fn lower_integer(&mut self, inst: &Inst, source: Elem) -> Option<Reg> {
        let [[mut a, _], [mut b, _], _] = self.operands(inst);
        if !matches!(source, Elem::I8 | Elem::I16) {
            let result = self.word_op(inst.op, a, b, inst.imm)?;
            return Some(self.truncate(result, inst.ty.elem));
        }
        let bits = source.bits();
        if matches!(inst.op, Op::Shl | Op::LShr | Op::AShr) {
            b = self.shift_count(b, bits);
        } else if is_signed(inst.op) && b.is_virtual() {
            b = self.sign_extend(b, source);
        }
        if is_signed(inst.op) {
            a = self.sign_extend(a, source);
        }
        let result = match inst.op {
            Op::UMulHi | Op::SMulHi => {
                let product = self.op(MUL_32, [a, b]);
                self.op_imm(LSHR_32, &[product], bits as i32)
            }
            Op::Clz | Op::Ctz | Op::BitReverse => return None,
            Op::UConvert if inst.ty.elem.bits() >= bits => return Some(a),
            op => self.word_op(op, a, b, 0)?,
        };
        Some(self.truncate(result, inst.ty.elem))
    }

    pub(super) fn truncate(&mut self, a: Reg, elem: Elem) -> Reg {
        if matches!(elem.bits(), 8 | 16) { self.op_word(AND_V, a, elem.ones() as u32) } else { a }
    }

    pub(super) fn sign_extend(&mut self, a: Reg, elem: Elem) -> Reg {
        let unused = 32 - elem.bits() as i32;
        if unused == 0 {
            return a;
        }
        let raised = self.op_imm(SHL_32, &[a], unused);
        self.op_imm(ASHR_32, &[raised], unused)
    }

    /// An instruction on 32-bit lanes.
    pub(super) fn word_op(&mut self, op: Op, a: Reg, b: Reg, imm: u64) -> Option<Reg> {
        let form = match op {
            Op::IAdd => ADD_32,
            Op::ISub => SUB_32,
            Op::SMin => SMIN_32,
            Op::SMax => SMAX_32,
            Op::UMin => UMIN_32,
            Op::UMax => UMAX_32,
            Op::Or => OR_V,
            Op::Xor => XOR_V,
            Op::PAdd16 => ADD_16,
            Op::PSub16 => SUB_16,
            Op::PMul16 => MUL_16,
            Op::PMulHi16 => MUL_HIGH_16,
            Op::PMulRound16 => MUL_ROUND_16,
            Op::PDot16 => DOT_16,
            Op::PAddSat8 => ADD_SAT_8,
            Op::PSubSat8 => SUB_SAT_8,
            _ => return self.composite_word_op(op, a, b, imm),
        };
        Some(self.op(form, [a, b]))
    }

    fn composite_word_op(&mut self, op: Op, a: Reg, b: Reg, imm: u64) -> Option<Reg> {
        Some(match op {
            Op::UConvert | Op::SConvert => a,
            Op::And => self.and(a, b),
            Op::AndNot => self.and_not(a, b),
            Op::Not => self.not(a),
            Op::IAbs => self.op(ABS_32, [a]),
            Op::IMul => self.multiply(a, b),
            Op::UMulHi | Op::SMulHi => self.high_product(op == Op::SMulHi, a, b),
            Op::UDiv | Op::SDiv => self.word_quotient(op == Op::SDiv, a, b),
            Op::URem | Op::SRem => {
                let quotient = self.word_quotient(op == Op::SRem, a, b);
                let product = self.multiply(quotient, b);
                self.op(SUB_32, [a, product])
            }
            Op::Shl => self.shift([SHL_32, SHL_LANES], a, b),
            Op::LShr => self.shift([LSHR_32, LSHR_LANES], a, b),
            Op::AShr => self.shift([ASHR_32, ASHR_LANES], a, b),
            Op::PShl16 => self.op_imm(SHL_16, &[a], (imm % 16) as i32),
            Op::PShr16 => self.op_imm(LSHR_16, &[a], (imm % 16) as i32),
            Op::SwizzleBytes => self.swizzle_bytes(a, (imm as u32).to_le_bytes()),
            Op::PopCount => self.pop_count(a),
            Op::Clz => self.leading_zeros(a),
            Op::Ctz => {
                let less = self.op_word(ADD_32, a, u32::MAX);
                let trailing = self.op(ANDN_V, [a, less]);
                self.pop_count(trailing)
            }
            Op::BitReverse => {
                let reversed = self.reverse_each_byte(a);
                self.swizzle_bytes(reversed, [3, 2, 1, 0])
            }
            Op::IEq | Op::INe | Op::SLt | Op::SLe | Op::ULt | Op::ULe => self.compare_words(op, a, b),
            _ => return None,
        })
    }

    pub(super) fn not(&mut self, a: Reg) -> Reg {
        self.complements.get(&a).copied().unwrap_or_else(|| {
            let inverse = self.flip_bits(a, u32::MAX);
            self.complements.insert(inverse, a);
            inverse
        })
    }

    pub(super) fn and(&mut self, a: Reg, b: Reg) -> Reg {
        match [a, b].map(|reg| self.complements.get(&reg).copied()) {
            [Some(not_a), Some(not_b)] => {
                let either = self.op(OR_V, [not_a, not_b]);
                self.not(either)
            }
            [Some(not_a), None] => self.op(ANDN_V, [not_a, b]),
            [None, Some(not_b)] => self.op(ANDN_V, [not_b, a]),
            [None, None] => self.op(AND_V, [a, b]),
        }
    }

    fn and_not(&mut self, a: Reg, b: Reg) -> Reg {
        let not_b = self.not(b);
        self.and(a, not_b)
    }

    pub(super) fn blend(&mut self, mask: Reg, set: Reg, clear: Reg) -> Reg {
        match (self.known_word(set), self.known_word(clear), self.complements.get(&mask)) {
            (_, Some(0), _) => self.and(mask, set),
            (Some(0), ..) => self.and_not(clear, mask),
            (.., Some(&inverse)) => self.op(BLEND, [set, clear, inverse]),
            (Some(u32::MAX), ..) => self.op(OR_V, [mask, clear]),
            _ => self.op(BLEND, [clear, set, mask]),
        }
    }

    pub(super) fn select(&mut self, inst: &Inst) -> Parts {
        let [[mask, _], set, clear] = self.operands(inst);
        self.each_part(inst.ty.elem, |this, part| this.blend(mask, set[part], clear[part]))
    }

    pub(super) fn shift_count(&mut self, count: Reg, bits: u32) -> Reg {
        match self.known_word(count) {
            Some(count) => self.word(count % bits),
            None => self.op_word(AND_V, count, bits - 1),
        }
    }

    fn shift(&mut self, [by_constant, by_lanes]: [&'static Form; 2], a: Reg, count: Reg) -> Reg {
        match self.known_word(count) {
            Some(count) => self.op_imm(by_constant, &[a], (count % u32::BITS) as i32),
            None => {
                let count = self.shift_count(count, u32::BITS);
                self.op(by_lanes, [a, count])
            }
        }
    }

    pub(super) fn multiply(&mut self, a: Reg, b: Reg) -> Reg {
        match (self.known_word(a), self.known_word(b)) {
            (Some(_), None) => self.multiply(b, a),
            (_, Some(0)) => b,
            (_, Some(factor)) if factor.is_power_of_two() => self.op_imm(SHL_32, &[a], factor.ilog2() as i32),
            _ => self.op(MUL_32, [a, b]),
        }
    }

    /// An f64 quotient of two such integers is never rounded to the next whole number.
    fn word_quotient(&mut self, is_signed: bool, a: Reg, b: Reg) -> Reg {
        let [dividend, divisor] = [a, b].map(|reg| self.words_to_doubles(reg, is_signed));
        let quotient = from_fn(|half| self.double_op(Op::FDiv, &[dividend[half], divisor[half]]));
        let (quotient, is_by_zero) =
            (self.doubles_to_words(quotient, is_signed), self.op_word(EQUAL_32, b, 0));
        self.op(OR_V, [quotient, is_by_zero])
    }

    /// Looks up each byte's index in the 16 `bytes`, in each half of the register.
    pub(super) fn byte_table(&mut self, bytes: [u8; 16]) -> Reg {
        let words = bytes.as_chunks().0;
        self.constant(from_fn(|lane| u32::from_le_bytes(words[lane % words.len()])))
    }

    fn swizzle_bytes(&mut self, a: Reg, sources: [u8; 4]) -> Reg {
        let pick =
            |byte: usize| if sources[byte % 4] < 4 { (byte & !3) as u8 + sources[byte % 4] } else { NO_BYTE };
        let control = self.byte_table(from_fn(pick));
        self.op(SHUFFLE_BYTES, [a, control])
    }

    /// Whether the top bit of an i32 is plainly clear.
    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        let inst = self.function.inst(value);
        let constant = |index: usize| self.function.constant(inst.args[index]);
        match inst.op {
            Op::And | Op::UMin => [0, 1].into_iter().filter_map(constant).any(|bits| bits < SIGN.into()),
            Op::LShr => constant(1).is_some_and(|count| count % 32 != 0),
            Op::UConvert => self.function.ty(inst.args[0]).elem.bits() < 32,
            Op::SwizzleBytes => inst.imm.to_le_bytes()[3] > 3,
            Op::PShr16 => !inst.imm.is_multiple_of(16),
            _ => false,
        }
    }
}
