//! The meaning of every lanewise instruction, shared by the interpreter and the constant folder.

mod float;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use float::{F16, F32, Format, Real, Rounding};

use crate::unit::AtomicOp;
use crate::{Elem, Op};

/// One lane of the lanewise `op`. `source` is the element of its first operand.
///
/// Operands and result are zero-extended. Any other instruction gives zero.
pub fn lane(op: Op, result: Elem, source: Elem, args: [u64; 3], imm: u64) -> u64 {
    let [a, b, c] = args;
    let bits = match op {
        Op::Select => [c, b][(a & 1) as usize],
        Op::Bitcast | Op::UConvert => a,
        Op::FConvert if source == result => a,
        Op::Pair => a | b << 32,
        Op::High => a >> 32,
        Op::SToF => narrow(Real::from_integer(signed(a, source).into()), result),
        Op::UToF => narrow(Real::from_integer(a.into()), result),
        _ if (Op::PAdd16..=Op::SwizzleBytes).contains(&op) => packed(op, a as u32, b as u32, imm).into(),
        // With a constant format the common case folds to much less code.
        _ if source == Elem::F32 => floating(op, result, F32, args),
        _ if source.is_float() => floating(op, result, Format::of(source), args),
        _ => integer(op, source, a, b),
    };
    bits & result.ones()
}

/// What an atomic leaves in memory that held `old`.
pub fn atomic(op: AtomicOp, elem: Elem, old: u64, value: u64, comparand: u64) -> u64 {
    let op = match op {
        AtomicOp::Exchange => return value,
        AtomicOp::CompareExchange => return if old == comparand { value } else { old },
        AtomicOp::FAdd => {
            let float = if elem == Elem::I64 { Elem::F64 } else { Elem::F32 };
            let sum = lane(Op::FAdd, float, float, [old, value, 0], 0);
            return if Format::of(float).compare(sum, sum).is_some() { sum } else { elem.ones() };
        }
        AtomicOp::Add => Op::IAdd,
        AtomicOp::Sub => Op::ISub,
        AtomicOp::SMin => Op::SMin,
        AtomicOp::SMax => Op::SMax,
        AtomicOp::UMin => Op::UMin,
        AtomicOp::UMax => Op::UMax,
        AtomicOp::And => Op::And,
        AtomicOp::Or => Op::Or,
        AtomicOp::Xor => Op::Xor,
    };
    integer(op, elem, old, value) & elem.ones()
}

/// The value of an integer's bits in two's complement.
pub fn signed(bits: u64, elem: Elem) -> i64 {
    let unused = 64 - elem.bits().max(1);
    (bits << unused) as i64 >> unused
}

fn integer(op: Op, elem: Elem, a: u64, b: u64) -> u64 {
    let width = elem.bits().max(1);
    let (signed_a, signed_b) = (signed(a, elem), signed(b, elem));
    let shift = b as u32 & (width - 1);
    match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::SMulHi => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        Op::UDiv | Op::SDiv if b == 0 => u64::MAX,
        Op::URem | Op::SRem if b == 0 => a,
        Op::UDiv => a / b,
        Op::SDiv => signed_a.wrapping_div(signed_b) as u64,
        Op::URem => a % b,
        Op::SRem => signed_a.wrapping_rem(signed_b) as u64,
        Op::SMin => signed_a.min(signed_b) as u64,
        Op::SMax => signed_a.max(signed_b) as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::IAbs => signed_a.unsigned_abs(),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::AndNot => a & !b,
        Op::Not => !a,
        Op::Shl => a << shift,
        Op::LShr => a >> shift,
        Op::AShr => (signed_a >> shift) as u64,
        Op::PopCount => a.count_ones().into(),
        Op::Clz => (a.leading_zeros() + width - 64).into(),
        Op::Ctz => a.trailing_zeros().min(width).into(),
        Op::BitReverse => a.reverse_bits() >> (64 - width),
        Op::IEq => (a == b).into(),
        Op::INe => (a != b).into(),
        Op::SLt => (signed_a < signed_b).into(),
        Op::SLe => (signed_a <= signed_b).into(),
        Op::ULt => (a < b).into(),
        Op::ULe => (a <= b).into(),
        Op::SConvert => signed_a as u64,
        _ => 0,
    }
}

/// Rounds to `elem`; to f16 by way of f32.
#[inline(always)]
fn narrow(real: Real, elem: Elem) -> u64 {
    match elem {
        Elem::F32 => F32.pack(real),
        Elem::F16 => F16.pack(F32.unpack(F32.pack(real))),
        _ => Format::of(elem).pack(real),
    }
}

#[inline(always)]
fn floating(op: Op, result: Elem, format: Format, [a, b, c]: [u64; 3]) -> u64 {
    let order = || format.compare(a, b);
    let x = format.unpack(a);
    let real = match op {
        Op::FAdd => x.plus(format.unpack(b)),
        Op::FSub => x.plus(format.unpack(b ^ format.sign_bit())),
        Op::FMul => x.times(format.unpack(b)),
        Op::FDiv => x.over(format.unpack(b)),
        Op::Fma => x.times(format.unpack(b)).plus(format.unpack(c)),
        Op::FSqrt => x.square_root(),
        Op::FFloor => x.rounded(Rounding::Down),
        Op::FCeil => x.rounded(Rounding::Up),
        Op::FTrunc => x.rounded(Rounding::TowardsZero),
        Op::FRound => x.rounded(Rounding::NearestEven),
        Op::FConvert => x,
        Op::FMin => return format.flush(if order() == Some(Ordering::Less) { a } else { b }),
        Op::FMax => return format.flush(if order() == Some(Ordering::Greater) { a } else { b }),
        Op::FNeg => return a ^ format.sign_bit(),
        Op::FAbs => return a & !format.sign_bit(),
        Op::FEq => return order().is_some_and(Ordering::is_eq).into(),
        Op::FNe => return order().is_none_or(Ordering::is_ne).into(),
        Op::FLt => return order().is_some_and(Ordering::is_lt).into(),
        Op::FLe => return order().is_some_and(Ordering::is_le).into(),
        Op::FToS => return to_signed(x, Rounding::TowardsZero, result),
        Op::FRoundToS => return to_signed(x, Rounding::NearestEven, result),
        Op::FToU => {
            return x.to_integer(Rounding::TowardsZero).unwrap_or(0).clamp(0, result.ones().into()) as u64;
        }
        _ => return 0,
    };
    narrow(real, result)
}

fn to_signed(real: Real, rounding: Rounding, result: Elem) -> u64 {
    let limit = i128::from(result.ones() / 2) + 1;
    real.to_integer(rounding).filter(|integer| (-limit..limit).contains(integer)).unwrap_or(-limit) as u64
}

fn packed(op: Op, a: u32, b: u32, imm: u64) -> u32 {
    let halves = |f: &dyn Fn(u16, u16) -> u16| {
        u32::from(f(a as u16, b as u16)) | u32::from(f((a >> 16) as u16, (b >> 16) as u16)) << 16
    };
    let bytes = |f: fn(u8, u8) -> u8| {
        u32::from_le_bytes(std::array::from_fn(|i| f(a.to_le_bytes()[i], b.to_le_bytes()[i])))
    };
    let product = |a: u16, b: u16| i32::from(a as i16) * i32::from(b as i16);
    match op {
        Op::PAdd16 => halves(&u16::wrapping_add),
        Op::PSub16 => halves(&u16::wrapping_sub),
        Op::PMul16 => halves(&u16::wrapping_mul),
        Op::PMulHi16 => halves(&|a, b| ((u32::from(a) * u32::from(b)) >> 16) as u16),
        Op::PMulRound16 => halves(&|a, b| ((product(a, b) + 0x4000) >> 15) as u16),
        Op::PDot16 => {
            product(a as u16, b as u16).wrapping_add(product((a >> 16) as u16, (b >> 16) as u16)) as u32
        }
        Op::PShl16 => halves(&|a, _| a << (imm % 16)),
        Op::PShr16 => halves(&|a, _| a >> (imm % 16)),
        Op::PAddSat8 => bytes(u8::saturating_add),
        Op::PSubSat8 => bytes(u8::saturating_sub),
        _ => {
            let pick = |source: u8| a.to_le_bytes().get(usize::from(source)).copied().unwrap_or(0);
            u32::from_le_bytes((imm as u32).to_le_bytes().map(pick))
        }
    }
}
