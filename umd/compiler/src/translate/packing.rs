//! GLSL's functions that look inside numbers: packing, and the exponents of floats.

use spirv::GlslStd450Op as Glsl;
use tuff_isa::{Builder, Elem, ElemSet, Value};

use super::bits::{reinterpret, to_bits};
use super::{Scalars, Translator};
use crate::error::{Result, bail};
use crate::reader::Instruction;

/// The bits of a float's fraction, and its exponent's bias.
fn format(elem: Elem) -> (u32, i32) {
    match elem {
        Elem::F16 => (10, 15),
        Elem::F32 => (23, 127),
        _ => (52, 1023),
    }
}

/// The significand in [0.5, 1) and the i32 exponent; zero for zero and denormals.
pub fn frexp(b: &mut Builder, x: Value) -> (Value, Value) {
    let elem = b.ty(x).elem;
    if elem == Elem::F16 {
        let wide = b.fconvert(x, Elem::F32);
        let (significand, exponent) = frexp(b, wide);
        return (b.fconvert(significand, elem), exponent);
    }
    let (fraction_bits, bias) = format(elem);
    let field = i64::from(2 * bias + 1) << fraction_bits;
    let bits = to_bits(b, x);
    let biased = b.and(bits, field);
    let is_zero = b.ieq(biased, 0);
    let biased = b.lshr(biased, fraction_bits);
    let biased = b.uconvert(biased, Elem::I32);
    let exponent = b.isub(biased, bias - 1);
    let rest = b.and_not(bits, field);
    let significand = b.or(rest, i64::from(bias - 1) << fraction_bits);
    let significand = b.bitcast(significand, elem);
    let zero = b.fmul(x, 0.0);
    (b.select(is_zero, zero, significand), b.select(is_zero, 0, exponent))
}

/// `x` times two to the `exponent`, in three steps so that each factor is a normal number.
pub fn ldexp(b: &mut Builder, x: Value, exponent: Value) -> Value {
    let elem = b.ty(x).elem;
    let (fraction_bits, bias) = format(elem);
    let mut left = b.sconvert(exponent, b.ty(exponent).elem.max(Elem::I32));
    (0..3).fold(x, |x, _| {
        let step = b.smax(left, 1 - bias);
        let step = b.smin(step, bias);
        left = b.isub(left, step);
        let biased = b.iadd(step, bias);
        let biased = b.uconvert(biased, elem.as_integer());
        let factor = b.shl(biased, fraction_bits);
        let factor = b.bitcast(factor, elem);
        b.fmul(x, factor)
    })
}

/// The element of the fields, whether they are signed, and their greatest value.
fn normalised(op: Glsl) -> Option<(Elem, bool, f32)> {
    Some(match op {
        Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (Elem::I8, true, i8::MAX.into()),
        Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (Elem::I8, false, u8::MAX.into()),
        Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (Elem::I16, true, i16::MAX.into()),
        Glsl::PackUnorm2x16 | Glsl::UnpackUnorm2x16 => (Elem::I16, false, u16::MAX.into()),
        _ => return None,
    })
}

impl Translator<'_> {
    /// `at` is the place of the function's operand.
    pub(super) fn packing(&mut self, op: Glsl, inst: &Instruction, at: usize) -> Result<Scalars> {
        let is_packing = (op as u32) < Glsl::UnpackSnorm2x16 as u32;
        let (fields, to) = match (op, normalised(op)) {
            (_, Some((elem, is_signed, scale))) if is_packing => {
                let x = self.operand_of(inst, at, ElemSet::F32, (u32::BITS / elem.bits()) as usize)?;
                let nothing = self.b.int(0);
                let word = x.iter().zip(0..).fold(nothing, |word, (&x, index)| {
                    let b = &mut self.b;
                    let clamped = b.fclamp(x, if is_signed { -1.0 } else { 0.0 }, 1.0);
                    let scaled = b.fmul(clamped, scale);
                    let rounded = b.fround_to_int(scaled);
                    let field = b.and(rounded, elem.ones() as u32);
                    let placed = b.shl(field, index * elem.bits());
                    b.or(word, placed)
                });
                return Ok(Scalars::from_slice(&[word]));
            }
            (_, Some((elem, is_signed, scale))) => {
                let (word, b) = (self.scalar(inst, at, ElemSet::I32)?, &mut self.b);
                let unpack = |end: u32| {
                    let raised = b.shl(word, u32::BITS - end);
                    let drop = u32::BITS - elem.bits();
                    let field = if is_signed { b.ashr(raised, drop) } else { b.lshr(raised, drop) };
                    let field = b.stof(field, Elem::F32);
                    let x = b.fdiv(field, scale);
                    if is_signed { b.fmax(x, -1.0) } else { x }
                };
                return Ok((elem.bits()..=u32::BITS).step_by(elem.bits() as usize).map(unpack).collect());
            }
            (Glsl::PackHalf2x16, _) => {
                let x = self.operand_of(inst, at, ElemSet::F32, 2)?;
                (self.map(&x, &|b, x| b.fconvert(x, Elem::F16)), Elem::I32)
            }
            (Glsl::UnpackHalf2x16, _) => {
                let word = self.scalar(inst, at, ElemSet::I32)?;
                let halves = reinterpret(&mut self.b, &[word], Elem::F16);
                return Ok(self.map(&halves, &|b, x| b.fconvert(x, Elem::F32)));
            }
            (Glsl::PackDouble2x32, _) => (self.operand_of(inst, at, ElemSet::I32, 2)?, Elem::F64),
            (Glsl::UnpackDouble2x32, _) => (self.operand_of(inst, at, ElemSet::of(Elem::F64), 1)?, Elem::I32),
            _ => bail!("GLSL.std.450's {op:?} is not supported"),
        };
        Ok(reinterpret(&mut self.b, &fields, to))
    }
}
