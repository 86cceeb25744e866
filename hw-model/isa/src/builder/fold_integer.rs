//! Simplifications of integer arithmetic. They keep affine values as ramps, and move constants outwards, so that an
//! offset is `iadd(x, constant)` or a ramp of that.

use super::Builder;
use crate::unit::{Field, SystemValue};
use crate::{Elem, LANES, Op, Type, Value, eval, shader};

/// How far back known bits are sought.
pub(super) const BIT_SEARCH_DEPTH: u32 = 5;
const LANE_BITS: u32 = LANES.trailing_zeros();

impl Builder {
    pub(super) fn fold_integer(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        if let Some(value) = self.fold_ramps(op, a, b) {
            return Some(value);
        }
        if let Some(bits) = self.known(b) {
            return self.fold_with_constant(op, ty, a, bits);
        }
        match op {
            Op::ISub | Op::INe | Op::SLt | Op::ULt if a == b => Some(self.constant(ty, 0)),
            Op::IEq | Op::SLe | Op::ULe if a == b => Some(self.constant(ty, 1)),
            Op::SMin | Op::SMax | Op::UMin | Op::UMax if a == b => Some(a),
            Op::Shl | Op::LShr | Op::AShr if self.known(a) == Some(0) => Some(a),
            Op::IAdd | Op::ISub => {
                let ((a, left), (b, right)) = (self.split_constant(a), self.split_constant(b));
                if left == 0 && right == 0 {
                    return None;
                }
                let variable = self.lanewise(op, ty.elem, &[a, b], 0);
                let constant =
                    if op == Op::IAdd { left.wrapping_add(right) } else { left.wrapping_sub(right) };
                Some(self.iadd(variable, constant as i64))
            }
            _ => None,
        }
    }

    /// A value as the sum of another, of the same shape, and a constant that was added to it.
    pub fn split_constant(&mut self, value: Value) -> (Value, u64) {
        let inst = self.function.inst(value);
        let (op, ty, imm) = (inst.op, inst.ty, inst.imm);
        let sum = if matches!(op, Op::Splat | Op::Ramp) { inst.args[0] } else { value };
        match self.operands(sum, Op::IAdd).and_then(|[rest, constant]| Some((rest, self.known(constant)?))) {
            Some((rest, constant)) if sum == value => (rest, constant),
            Some((rest, constant)) => (self.emit(op, ty, &[rest], imm), constant),
            None => (value, 0),
        }
    }

    fn fold_ramps(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        if [a, b].iter().all(|&value| self.function.inst(value).op != Op::Ramp) {
            return None;
        }
        let ((a, left), (b, right)) = (self.affine(a)?, self.affine(b)?);
        let constant = self.known(b).filter(|_| right == 0).map(|bits| bits as u32);
        // Lanes that count up from a multiple of the warp's width differ only in their lowest bits.
        let counts_lanes = || left == 1 && self.zero_bits(a, BIT_SEARCH_DEPTH).trailing_ones() >= LANE_BITS;
        let stride = match (op, constant) {
            (Op::IAdd, _) => left.wrapping_add(right),
            (Op::ISub, _) => left.wrapping_sub(right),
            (Op::IMul, Some(factor)) => left.wrapping_mul(factor as i32),
            (Op::Shl, Some(bits)) => left.wrapping_shl(bits),
            (Op::LShr | Op::AShr, Some(bits)) if bits % u32::BITS >= LANE_BITS && counts_lanes() => 0,
            (Op::And, Some(kept)) if kept.trailing_zeros() >= LANE_BITS && counts_lanes() => 0,
            (Op::And, Some(kept)) if kept.trailing_ones() >= LANE_BITS && counts_lanes() => 1,
            // Only the lanes' own part is left, which is the same in every turn of a loop.
            (Op::And, Some(kept)) if self.known(a).is_none() && (kept as usize) < self.alignment(a) => {
                let zero = self.int(0);
                let steps = self.ramp(zero, left);
                return Some(self.and(steps, kept));
            }
            _ => return None,
        };
        let first = self.lanewise(op, Elem::I32, &[a, b], 0);
        Some(self.ramp(first, stride))
    }

    fn fold_with_constant(&mut self, op: Op, ty: Type, a: Value, bits: u64) -> Option<Value> {
        let elem = self.ty(a).elem;
        let shift = bits % u64::from(elem.bits().max(1));
        let inner = self.constant_operation(a);
        match (op, inner) {
            (Op::IAdd | Op::UMax | Op::PAdd16 | Op::PSub16, _) if bits == 0 => Some(a),
            (Op::IMul | Op::UMin | Op::ULt, _) if bits == 0 => Some(self.constant(ty, 0)),
            (Op::Shl | Op::LShr | Op::AShr, _) if shift == 0 => Some(a),
            (Op::ISub, _) => Some(self.iadd(a, bits.wrapping_neg() as i64)),
            (Op::IMul, _) => self.fold_product(a, bits),
            (Op::Shl, Some((Op::IAdd | Op::IMul | Op::Shl, ..))) => self.fold_product(a, 1 << shift),
            // The sum cannot wrap, and its constant has no bit that is shifted out.
            (Op::LShr, Some((Op::IAdd, x, term)))
                if term < 1 << 31
                    && term.trailing_zeros() >= shift as u32
                    && self.zero_bits(x, BIT_SEARCH_DEPTH) >> 31 != 0 =>
            {
                let shifted = self.lshr(x, shift as u32);
                Some(self.iadd(shifted, (term >> shift) as u32))
            }
            (Op::IAdd | Op::And | Op::Or | Op::Xor | Op::UMin, Some((inner, x, first))) if inner == op => {
                let both = self.constant(elem.scalar(), eval::lane(op, elem, elem, [first, bits, 0], 0));
                Some(self.lanewise(op, elem, &[x, both], 0))
            }
            (Op::UDiv | Op::URem | Op::SDiv | Op::SRem, _) => self.fold_division(op, a, bits),
            (Op::IEq | Op::INe, _) => {
                let [condition, x, y] = self.operands(a, Op::Select)?;
                let [x, y] = [self.known(x)?, self.known(y)?].map(|arm| (arm == bits) == (op == Op::IEq));
                let [x, y] = [x, y].map(|holds| self.constant(Elem::Bool.scalar(), holds.into()));
                Some(self.select(condition, x, y))
            }
            _ => None,
        }
    }

    /// The instruction, first operand and constant second operand that make `value`.
    fn constant_operation(&self, value: Value) -> Option<(Op, Value, u64)> {
        let inst = self.function.inst(value);
        let [a, b] = inst.args[..].try_into().ok()?;
        Some((inst.op, a, self.known(b)?))
    }

    fn fold_product(&mut self, a: Value, factor: u64) -> Option<Value> {
        let width = self.ty(a).elem.bits();
        match self.constant_operation(a) {
            Some((Op::IAdd, x, term)) => {
                let product = self.imul(x, factor as i64);
                Some(self.iadd(product, term.wrapping_mul(factor) as i64))
            }
            Some((Op::IMul, x, first)) => Some(self.imul(x, first.wrapping_mul(factor) as i64)),
            Some((Op::Shl, x, shift)) => Some(self.imul(x, (factor << (shift % u64::from(width))) as i64)),
            _ => factor.is_power_of_two().then(|| self.shl(a, factor.trailing_zeros())),
        }
    }

    fn fold_division(&mut self, op: Op, a: Value, divisor: u64) -> Option<Value> {
        let elem = self.ty(a).elem;
        let sign_bit = 1 << (elem.bits() - 1);
        let is_signed = matches!(op, Op::SDiv | Op::SRem);
        if divisor == 0 || is_signed && divisor & sign_bit != 0 {
            return None;
        }
        let may_be_negative = is_signed && self.zero_bits(a, BIT_SEARCH_DEPTH) & sign_bit == 0;
        let wants_remainder = matches!(op, Op::URem | Op::SRem);
        let quotient = match (may_be_negative && divisor != 1, divisor.is_power_of_two()) {
            (false, true) if wants_remainder => return Some(self.and(a, (divisor - 1) as i64)),
            (false, true) => self.lshr(a, divisor.trailing_zeros()),
            (true, true) => {
                let sign = self.ashr(a, elem.bits() - 1);
                let rounding = self.and(sign, (divisor - 1) as i64);
                let rounded = self.iadd(a, rounding);
                self.ashr(rounded, divisor.trailing_zeros())
            }
            _ if elem != Elem::I32 => return None,
            (false, false) => self.divide_unsigned(a, divisor),
            (true, false) => self.divide_signed(a, divisor),
        };
        if !wants_remainder {
            return Some(quotient);
        }
        let product = self.imul(quotient, divisor as i64);
        Some(self.isub(a, product))
    }

    /// Granlund and Montgomery's division by multiplication, for an i32 divisor that is no power of two.
    fn divide_unsigned(&mut self, a: Value, divisor: u64) -> Value {
        let log = divisor.ilog2() + 1;
        let estimate = self.umulhi(a, ((((1 << log) - divisor) << 32) / divisor + 1) as u32);
        let rest = self.isub(a, estimate);
        let half = self.lshr(rest, 1);
        let sum = self.iadd(estimate, half);
        self.lshr(sum, log - 1)
    }

    fn divide_signed(&mut self, a: Value, divisor: u64) -> Value {
        let log = divisor.ilog2() + 1;
        let multiplier = ((1 << (31 + log)) / divisor + 1) as u32;
        let estimate = self.binary(Op::SMulHi, a.into(), multiplier.into());
        let sum = self.iadd(a, estimate);
        let floor = self.ashr(sum, log - 1);
        let sign = self.ashr(a, 31);
        self.isub(floor, sign)
    }

    /// A power of two that divides every lane of an i32.
    pub fn alignment(&self, value: Value) -> usize {
        1 << self.zero_bits(value, BIT_SEARCH_DEPTH).trailing_ones().min(u32::BITS - 1)
    }

    /// Bits of an i32 that are zero in every lane.
    pub(super) fn zero_bits(&self, value: Value, depth: u32) -> u64 {
        let inst = self.function.inst(value);
        if depth == 0 || inst.ty.elem != Elem::I32 {
            return 0;
        }
        let operand = |i: usize| self.zero_bits(inst.args[i], depth - 1) as u32;
        let shift = || self.known(inst.args[1]).map(|bits| bits as u32);
        let ends = |low: u32, high: u32| !(u32::MAX.unbounded_shl(low) & u32::MAX.unbounded_shr(high));
        let sum = |a: u32, b: u32| ends((a & b).trailing_ones(), (a & b).leading_ones().saturating_sub(1));
        u64::from(match inst.op {
            Op::Const => !(inst.imm as u32),
            Op::Splat => operand(0),
            Op::Ramp if inst.imm == 1 => sum(operand(0), u32::MAX << LANE_BITS),
            Op::Ramp => ends(operand(0).trailing_ones().min((inst.imm as u32).trailing_zeros()), 0),
            Op::And => operand(0) | operand(1),
            Op::SwizzleBytes => {
                u32::from_le_bytes((inst.imm as u32).to_le_bytes().map(|pick| 0xff * u8::from(pick > 3)))
            }
            Op::IAdd => sum(operand(0), operand(1)),
            Op::IMul => ends(operand(0).trailing_ones() + operand(1).trailing_ones(), 0),
            Op::Shl => shift().map_or(0, |bits| !(!operand(0)).wrapping_shl(bits)),
            Op::LShr => shift().map_or(0, |bits| !(!operand(0)).wrapping_shr(bits)),
            Op::System if inst.imm == SystemValue::SubgroupId.to_bits() => {
                !(shader::limits::WORKGROUP_INVOCATIONS / LANES as u32 - 1)
            }
            _ => 0,
        })
    }
}
