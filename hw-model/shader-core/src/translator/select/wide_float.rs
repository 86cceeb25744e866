//! Conversions between 64-bit integers and floats, by way of their words, and the 64-bit division that is built on them.
//!
//! Vectors of f64 are interleaved here.

use std::array::from_fn;

use tuff_isa::Op;

use super::{Parts, Selector};
use crate::translator::host::forms::*;
use crate::translator::machine::Reg;

const TWO_TO_32: f64 = (1u64 << 32) as f64;
const TWO_TO_63: f64 = (1u64 << 63) as f64;
/// How many more bits an i64 has than the significand of an f64.
const EXCESS_BITS: u32 = u64::BITS - f64::MANTISSA_DIGITS;
/// Less than 1 by more than the four roundings of an estimated quotient, so that the estimate is never too large.
const UNDERESTIMATE: f64 = 1.0 - 4.0 * f64::EPSILON;

impl Selector<'_> {
    /// Both words convert exactly, so there is one rounding.
    pub(super) fn wide_to_doubles(&mut self, [low, high]: Parts, is_signed: bool) -> [Reg; 2] {
        let (low, high) = (self.words_to_doubles(low, false), self.words_to_doubles(high, is_signed));
        let scale = self.double(TWO_TO_32);
        from_fn(|half| self.double_fma([high[half], scale, low[half]]))
    }

    /// A number that an f64 cannot hold is first rounded to odd, so that rounding it again gives the nearest f32.
    pub(super) fn wide_to_singles(&mut self, [low, high]: Parts, is_signed: bool) -> Reg {
        let (excess, exact_high_bits) = ((1 << EXCESS_BITS) - 1, (u32::BITS - EXCESS_BITS) as i32);
        let sign = if is_signed { self.wide_sign([low, high]) } else { self.word(0) };
        let top = self.op_imm(if is_signed { ASHR_32 } else { LSHR_32 }, &[high], exact_high_bits);
        let fits = self.op(EQUAL_32, [top, sign]);
        let lost = self.op_word(AND_V, low, excess);
        let sticky = self.op_word(ADD_32, lost, excess);
        let odd = self.op(OR_V, [low, sticky]);
        let odd = self.op_word(AND_V, odd, !excess);
        let low = self.blend(fits, low, odd);
        let doubles = self.wide_to_doubles([low, high], is_signed);
        self.doubles_to_singles(doubles)
    }

    /// Truncates. The results must be in range.
    fn doubles_to_wide(&mut self, doubles: [Reg; 2], is_signed: bool) -> Parts {
        let [down, up] = [TWO_TO_32.recip(), -TWO_TO_32].map(|scale| self.double(scale));
        let whole = doubles.map(|half| self.double_op(Op::FTrunc, &[half]));
        let scaled = whole.map(|half| self.double_op(Op::FMul, &[half, down]));
        let high = scaled.map(|half| self.double_op(Op::FFloor, &[half]));
        let low = from_fn(|half| self.double_fma([high[half], up, whole[half]]));
        [self.doubles_to_words(low, false), self.doubles_to_words(high, is_signed)]
    }

    /// `ftos` or `ftou`, with their results for NaN and overflow.
    pub(super) fn saturate_to_wide(&mut self, doubles: [Reg; 2], is_signed: bool) -> Parts {
        let bounds = if is_signed { [-TWO_TO_63, TWO_TO_63] } else { [0.0, 2.0 * TWO_TO_63] };
        let [least, end] = bounds.map(|bound| self.double(bound));
        let raised = doubles.map(|half| self.double_op(Op::FMax, &[half, least]));
        let overflows = raised.map(|half| self.double_op(Op::FLe, &[end, half]));
        if is_signed {
            let in_range = from_fn(|half| self.blend(overflows[half], least, raised[half]));
            return self.doubles_to_wide(in_range, true);
        }
        let [overflows, _] = self.deinterleave(overflows);
        self.doubles_to_wide(raised, false).map(|part| self.op(OR_V, [part, overflows]))
    }

    pub(super) fn divide_wide(&mut self, op: Op, a: Parts, b: Parts) -> Parts {
        let wants_quotient = matches!(op, Op::UDiv | Op::SDiv);
        let result = if matches!(op, Op::UDiv | Op::URem) {
            self.unsigned_division(a, b, wants_quotient)
        } else {
            let signs = [a, b].map(|operand| self.wide_sign(operand));
            let (a, b) = (self.negate_where(signs[0], a), self.negate_where(signs[1], b));
            let magnitude = self.unsigned_division(a, b, wants_quotient);
            let sign = if wants_quotient { self.op(XOR_V, signs) } else { signs[0] };
            self.negate_where(sign, magnitude)
        };
        if !wants_quotient {
            return result;
        }
        let bits = self.op(OR_V, b);
        let is_by_zero = self.op_word(EQUAL_32, bits, 0);
        result.map(|part| self.op(OR_V, [part, is_by_zero]))
    }

    /// A first estimate leaves a quotient below 2^15, and a second leaves at most 1. The quotient or the remainder.
    fn unsigned_division(&mut self, a: Parts, b: Parts, wants_quotient: bool) -> Parts {
        let (one, zero) = (self.double(UNDERESTIMATE), self.word(0));
        let reciprocal = self.wide_to_doubles(b, false).map(|half| self.double_op(Op::FDiv, &[one, half]));
        let (mut quotient, mut remainder) = ([zero; 2], a);
        for is_first in [true, false] {
            let dividend = self.wide_to_doubles(remainder, false);
            let estimate = from_fn(|half| self.double_op(Op::FMul, &[dividend[half], reciprocal[half]]));
            let step = if is_first {
                self.doubles_to_wide(estimate, false)
            } else {
                [self.doubles_to_words(estimate, true), zero]
            };
            let taken = self.multiply_wide(step, b);
            quotient = if is_first { step } else { self.add_wide(quotient, step) };
            remainder = self.subtract_wide(remainder, taken);
        }
        let is_short = self.compare_wide(Op::ULe, b, remainder);
        if wants_quotient {
            return self.subtract_wide(quotient, [is_short; 2]);
        }
        let rest = b.map(|part| self.and(is_short, part));
        self.subtract_wide(remainder, rest)
    }
}
