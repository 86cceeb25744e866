//! The GLSL.std.450 extended instructions.

use std::f64::consts::PI;

use spirv::GlslStd450Op as Glsl;
use tuff_isa::{Builder, Elem, ElemSet, Value, math};

use super::arithmetic::{Binary, Unary};
use super::bits::to_bits;
use super::linear_algebra::dot;
use super::packing::{frexp, ldexp};
use super::{Scalars, Translator};
use crate::error::Result;
use crate::reader::Instruction;

/// The place of an extended instruction's first operand.
const FIRST: usize = 4;
const INT: ElemSet = ElemSet::INT;
const FLOAT: ElemSet = ElemSet::FLOAT;
/// Transcendental functions have no double form, and compute halves as f32.
const SHORT_FLOAT: ElemSet = ElemSet::F32.or(ElemSet::of(Elem::F16));

type Ternary = fn(&mut Builder, Value, Value, Value) -> Value;

enum Componentwise {
    One(Unary),
    Two(Binary),
    Three(Ternary),
    /// Raises to the second operand, then lowers to the third.
    Clamp(Binary, Binary),
}

fn componentwise(op: Glsl) -> Option<(ElemSet, Componentwise)> {
    use Componentwise::{Clamp, One, Three, Two};
    Some(match op {
        Glsl::Round | Glsl::RoundEven => (FLOAT, One(Builder::fround)),
        Glsl::Trunc => (FLOAT, One(Builder::ftrunc)),
        Glsl::Floor => (FLOAT, One(Builder::ffloor)),
        Glsl::Ceil => (FLOAT, One(Builder::fceil)),
        Glsl::Fract => (FLOAT, One(fract)),
        Glsl::FAbs => (FLOAT, One(Builder::fabs)),
        Glsl::SAbs => (INT, One(Builder::iabs)),
        Glsl::FSign => (FLOAT, One(float_sign)),
        Glsl::SSign => (INT, One(integer_sign)),
        Glsl::Radians => (FLOAT, One(|b, x| b.fmul(x, PI / 180.0))),
        Glsl::Degrees => (FLOAT, One(|b, x| b.fmul(x, 180.0 / PI))),
        Glsl::Sin => (SHORT_FLOAT, One(math::sin)),
        Glsl::Cos => (SHORT_FLOAT, One(math::cos)),
        Glsl::Tan => (SHORT_FLOAT, One(math::tan)),
        Glsl::Asin => (SHORT_FLOAT, One(math::asin)),
        Glsl::Acos => (SHORT_FLOAT, One(math::acos)),
        Glsl::Atan => (SHORT_FLOAT, One(math::atan)),
        Glsl::Sinh => (SHORT_FLOAT, One(math::sinh)),
        Glsl::Cosh => (SHORT_FLOAT, One(math::cosh)),
        Glsl::Tanh => (SHORT_FLOAT, One(math::tanh)),
        Glsl::Asinh => (SHORT_FLOAT, One(math::asinh)),
        Glsl::Acosh => (SHORT_FLOAT, One(math::acosh)),
        Glsl::Atanh => (SHORT_FLOAT, One(math::atanh)),
        Glsl::Atan2 => (SHORT_FLOAT, Two(math::atan2)),
        Glsl::Pow => (SHORT_FLOAT, Two(math::pow)),
        Glsl::Exp => (SHORT_FLOAT, One(math::exp)),
        Glsl::Log => (SHORT_FLOAT, One(math::log)),
        Glsl::Exp2 => (SHORT_FLOAT, One(math::exp2)),
        Glsl::Log2 => (SHORT_FLOAT, One(math::log2)),
        Glsl::Sqrt => (FLOAT, One(Builder::fsqrt)),
        Glsl::InverseSqrt => (FLOAT, One(inverse_sqrt)),
        Glsl::FMin | Glsl::NMin => (FLOAT, Two(least_number)),
        Glsl::FMax | Glsl::NMax => (FLOAT, Two(greatest_number)),
        Glsl::UMin => (INT, Two(|b, x, y| b.umin(x, y))),
        Glsl::UMax => (INT, Two(|b, x, y| b.umax(x, y))),
        Glsl::SMin => (INT, Two(|b, x, y| b.smin(x, y))),
        Glsl::SMax => (INT, Two(|b, x, y| b.smax(x, y))),
        Glsl::FClamp => (FLOAT, Three(|b, x, low, high| b.fclamp(x, low, high))),
        Glsl::NClamp => (FLOAT, Clamp(greatest_number, least_number)),
        Glsl::UClamp => (INT, Clamp(|b, x, y| b.umax(x, y), |b, x, y| b.umin(x, y))),
        Glsl::SClamp => (INT, Clamp(|b, x, y| b.smax(x, y), |b, x, y| b.smin(x, y))),
        Glsl::FMix => (FLOAT, Three(mix)),
        Glsl::Step => (FLOAT, Two(step)),
        Glsl::SmoothStep => (FLOAT, Three(smooth_step)),
        Glsl::Fma => (FLOAT, Three(|b, x, y, z| b.fma(x, y, z))),
        Glsl::FindILsb => (INT, One(lowest_bit)),
        Glsl::FindUMsb => (INT, One(highest_bit)),
        Glsl::FindSMsb => (INT, One(highest_signed_bit)),
        _ => return None,
    })
}

/// The forms in which minus zero is less than zero.
fn with_ordered_zeros(op: Glsl) -> Option<(ElemSet, Componentwise)> {
    let function = match op {
        Glsl::FMin | Glsl::NMin => Componentwise::Two(strictly_least),
        Glsl::FMax | Glsl::NMax => Componentwise::Two(strictly_greatest),
        Glsl::FClamp | Glsl::NClamp => Componentwise::Clamp(strictly_greatest, strictly_least),
        _ => return None,
    };
    Some((FLOAT, function))
}

pub fn strictly_least(b: &mut Builder, x: Value, y: Value) -> Value {
    let least = least_number(b, x, y);
    merge_if_equal(b, [x, y], least, |b, x, y| b.or(x, y))
}

pub fn strictly_greatest(b: &mut Builder, x: Value, y: Value) -> Value {
    let greatest = greatest_number(b, x, y);
    merge_if_equal(b, [x, y], greatest, |b, x, y| b.and(x, y))
}

/// Equal floats differ in their sign at most, which `merge` decides from their bits.
fn merge_if_equal(b: &mut Builder, [x, y]: [Value; 2], otherwise: Value, merge: Binary) -> Value {
    let (are_equal, x_bits, y_bits) = (b.feq(x, y), to_bits(b, x), to_bits(b, y));
    let bits = merge(b, x_bits, y_bits);
    let merged = b.bitcast(bits, b.ty(x).elem);
    b.select(are_equal, merged, otherwise)
}

/// The operands for `fmin` or `fmax`, which give the second if either is NaN. It is a number if either is.
fn number_last(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    let is_number = |value| b.known_float(value).is_some_and(|value| !value.is_nan());
    match (is_number(x), is_number(y)) {
        (true, _) => (y, x),
        (_, true) => (x, y),
        _ => {
            let is_nan = b.fne(y, y);
            (x, b.select(is_nan, x, y))
        }
    }
}

pub fn least_number(b: &mut Builder, x: Value, y: Value) -> Value {
    let (x, y) = number_last(b, x, y);
    b.fmin(x, y)
}

pub fn greatest_number(b: &mut Builder, x: Value, y: Value) -> Value {
    let (x, y) = number_last(b, x, y);
    b.fmax(x, y)
}

fn fract(b: &mut Builder, x: Value) -> Value {
    let whole = b.ffloor(x);
    b.fsub(x, whole)
}

fn float_sign(b: &mut Builder, x: Value) -> Value {
    let (is_positive, is_negative) = (b.flt(0.0, x), b.flt(x, 0.0));
    let zero = b.float_of(b.ty(x).elem, 0.0);
    let raised = b.select(is_positive, 1.0, zero);
    b.select(is_negative, -1.0, raised)
}

fn integer_sign(b: &mut Builder, x: Value) -> Value {
    let raised = b.smax(x, -1);
    b.smin(raised, 1)
}

fn inverse_sqrt(b: &mut Builder, x: Value) -> Value {
    let root = b.fsqrt(x);
    b.fdiv(1.0, root)
}

fn mix(b: &mut Builder, x: Value, y: Value, share: Value) -> Value {
    let rest = b.fsub(1.0, share);
    let first = b.fmul(x, rest);
    b.fma(y, share, first)
}

fn step(b: &mut Builder, edge: Value, x: Value) -> Value {
    let (is_below, one) = (b.flt(x, edge), b.float_of(b.ty(x).elem, 1.0));
    b.select(is_below, 0.0, one)
}

fn smooth_step(b: &mut Builder, low: Value, high: Value, x: Value) -> Value {
    let (past, range) = (b.fsub(x, low), b.fsub(high, low));
    let share = b.fdiv(past, range);
    let share = b.fclamp(share, 0.0, 1.0);
    let (square, easing) = (b.fmul(share, share), b.fma(share, -2.0, 3.0));
    b.fmul(square, easing)
}

fn lowest_bit(b: &mut Builder, x: Value) -> Value {
    let (is_zero, place) = (b.ieq(x, 0), b.ctz(x));
    b.select(is_zero, -1, place)
}

pub fn highest_bit(b: &mut Builder, x: Value) -> Value {
    let zeros = b.clz(x);
    b.isub(b.ty(x).elem.bits() - 1, zeros)
}

fn highest_signed_bit(b: &mut Builder, x: Value) -> Value {
    let sign = b.ashr(x, b.ty(x).elem.bits() - 1);
    let differing = b.xor(x, sign);
    highest_bit(b, differing)
}

fn length(b: &mut Builder, x: &[Value]) -> Value {
    if let &[x] = x {
        return b.fabs(x);
    }
    let square = dot(b, x, x, true);
    b.fsqrt(square)
}

fn refract(b: &mut Builder, incident: &[Value], normal: &[Value], ratio: Value) -> Scalars {
    let cosine = dot(b, normal, incident, true);
    let (cosine_squared, ratio_squared) = (b.fmul(cosine, cosine), b.fmul(ratio, ratio));
    let minus_sine_squared = b.fsub(cosine_squared, 1.0);
    let discriminant = b.fma(ratio_squared, minus_sine_squared, 1.0);
    let (is_reflected, root) = (b.flt(discriminant, 0.0), b.fsqrt(discriminant));
    let bend = b.fma(ratio, cosine, root);
    let bend = b.fneg(bend);
    let component = |(&incident, &normal)| {
        let scaled = b.fmul(ratio, incident);
        let refracted = b.fma(bend, normal, scaled);
        b.select(is_reflected, 0.0, refracted)
    };
    incident.iter().zip(normal).map(component).collect()
}

impl Translator<'_> {
    pub(super) fn glsl(&mut self, inst: &Instruction) -> Result<Scalars> {
        let op = inst.enumerant(3, Glsl::from_u32)?;
        if let Some((allowed, function)) =
            with_ordered_zeros(op).filter(|_| self.tells_zeros_apart(inst)).or(componentwise(op))
        {
            return self.componentwise(inst, allowed, &function);
        }
        match op {
            Glsl::Determinant => {
                let determinant = self.square_matrix(inst, FIRST)?.determinant(&mut self.b);
                Ok(Scalars::from_slice(&[determinant]))
            }
            Glsl::MatrixInverse => Ok(self.square_matrix(inst, FIRST)?.inverse(&mut self.b)),
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => self.split(op, inst),
            Glsl::Ldexp => {
                let x = self.operand(inst, FIRST, FLOAT)?;
                self.operand_of(inst, FIRST + 1, INT, x.len())
                    .map(|exponents| self.zip(&x, &exponents, &ldexp))
            }
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                self.interpolate_at(op, inst, FIRST)
            }
            _ if (Glsl::Length as u32..=Glsl::Refract as u32).contains(&(op as u32)) => {
                self.geometric(op, inst)
            }
            _ => self.packing(op, inst, FIRST),
        }
    }

    fn componentwise(
        &mut self,
        inst: &Instruction,
        allowed: ElemSet,
        function: &Componentwise,
    ) -> Result<Scalars> {
        let x = self.operand(inst, FIRST, allowed)?;
        let mut other =
            |index, is_needed| if is_needed { self.operand_like(inst, index, &x) } else { Ok(x.clone()) };
        let y = other(FIRST + 1, !matches!(function, Componentwise::One(_)))?;
        let z = other(FIRST + 2, matches!(function, Componentwise::Three(_) | Componentwise::Clamp(..)))?;
        let (elem, b) = (self.elem(x[0]), &mut self.b);
        let is_widened = allowed == SHORT_FLOAT && elem != Elem::F32;
        let component = |index: usize| {
            let [x, y, z] =
                [x[index], y[index], z[index]].map(|x| if is_widened { b.fconvert(x, Elem::F32) } else { x });
            let result = match function {
                Componentwise::One(function) => function(b, x),
                Componentwise::Two(function) => function(b, x, y),
                Componentwise::Three(function) => function(b, x, y, z),
                Componentwise::Clamp(raise, lower) => {
                    let raised = raise(b, x, y);
                    lower(b, raised, z)
                }
            };
            if is_widened { b.fconvert(result, elem) } else { result }
        };
        Ok((0..x.len()).map(component).collect())
    }

    /// The functions that give a second result, in a structure or through a pointer.
    fn split(&mut self, op: Glsl, inst: &Instruction) -> Result<Scalars> {
        let x = self.operand(inst, FIRST, FLOAT)?;
        let parts = x.into_iter().map(|x| match op {
            Glsl::Modf | Glsl::ModfStruct => {
                let whole = self.b.ftrunc(x);
                let (is_whole, fraction) = (self.b.feq(x, whole), self.b.fsub(x, whole));
                let (bits, elem) = (to_bits(&mut self.b, x), self.elem(x));
                let sign_bit = self.b.constant(elem.as_integer().scalar(), 1 << (elem.bits() - 1));
                let sign = self.b.and(bits, sign_bit);
                let zero = self.b.bitcast(sign, elem);
                (self.b.select(is_whole, zero, fraction), whole)
            }
            _ => frexp(&mut self.b, x),
        });
        let (mut first, mut second): (Scalars, Scalars) = parts.unzip();
        let is_struct = matches!(op, Glsl::ModfStruct | Glsl::FrexpStruct);
        let pointer = if is_struct { None } else { Some(self.pointer(inst.word(FIRST + 1)?)?) };
        let elem = match &pointer {
            Some(pointer) => pointer.place.ty.elem()?,
            None => self.ty(inst.result_type()?)?.child(1)?.0.elem()?,
        };
        if elem.is_int() && self.elem(second[0]).is_int() {
            second = self.map(&second, &|b, exponent| b.sconvert(exponent, elem));
        }
        match pointer {
            Some(pointer) => self.store(&pointer, &second)?,
            None => first.extend(second),
        }
        Ok(first)
    }

    fn geometric(&mut self, op: Glsl, inst: &Instruction) -> Result<Scalars> {
        let x = self.operand(inst, FIRST, FLOAT)?;
        let is_unary = matches!(op, Glsl::Length | Glsl::Normalize);
        let y = if is_unary { x.clone() } else { self.operand_like(inst, FIRST + 1, &x)? };
        Ok(match op {
            Glsl::Length | Glsl::Distance => {
                let difference = if is_unary { x } else { self.zip(&x, &y, &|b, x, y| b.fsub(x, y)) };
                Scalars::from_slice(&[length(&mut self.b, &difference)])
            }
            Glsl::Normalize => {
                let length = length(&mut self.b, &x);
                let scale = self.b.fdiv(1.0, length);
                self.map(&x, &|b, x| b.fmul(x, scale))
            }
            Glsl::Cross => {
                let component = |index: usize| {
                    let (next, last) = ((index + 1) % x.len(), (index + 2) % x.len());
                    // Not fused, so that parallel vectors give exactly zero.
                    let (forward, backward) = (self.b.fmul(x[next], y[last]), self.b.fmul(y[next], x[last]));
                    self.b.fsub(forward, backward)
                };
                (0..x.len()).map(component).collect()
            }
            Glsl::FaceForward => {
                let reference = self.operand_like(inst, FIRST + 2, &x)?;
                let facing = dot(&mut self.b, &reference, &y, true);
                let is_kept = self.b.flt(facing, 0.0);
                let flipped = self.map(&x, &Builder::fneg);
                self.zip(&x, &flipped, &|b, kept, flipped| b.select(is_kept, kept, flipped))
            }
            Glsl::Reflect => {
                let cosine = dot(&mut self.b, &y, &x, true);
                let bounce = self.b.fmul(cosine, -2.0);
                self.zip(&x, &y, &|b, incident, normal| b.fma(bounce, normal, incident))
            }
            _ => {
                let ratio = self.scalar(inst, FIRST + 2, FLOAT)?;
                let ratio = self.b.fconvert(ratio, self.elem(x[0]));
                refract(&mut self.b, &x, &y, ratio)
            }
        })
    }
}
