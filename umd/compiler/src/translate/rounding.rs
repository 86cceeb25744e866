//! Conversions between floats, in the rounding modes that the ISA lacks.

use spirv::{Decoration, FPRoundingMode};
use tuff_isa::{Builder, Elem, ElemSet, Value};

use super::bits::to_bits;
use super::{Scalars, Translator};
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;

/// The bits of `x` rounded towards zero, and whether that has changed it.
fn truncate(b: &mut Builder, x: Value, to: Elem) -> (Value, Value) {
    let nearest = b.fconvert(x, to);
    let (bits, back) = (to_bits(b, nearest), b.fconvert(nearest, b.ty(x).elem));
    let (exact, rounded) = (b.fabs(x), b.fabs(back));
    let (has_grown, has_shrunk, smaller) = (b.flt(exact, rounded), b.flt(rounded, exact), b.isub(bits, 1));
    (b.select(has_grown, smaller, bits), b.or(has_grown, has_shrunk))
}

/// An f32 that rounds to the same f16 as the f64 `x` does: an inexact one is odd, and so never a tie.
fn round_to_odd(b: &mut Builder, x: Value) -> Value {
    let (bits, is_inexact) = truncate(b, x, Elem::F32);
    let odd = b.or(bits, 1);
    let bits = b.select(is_inexact, odd, bits);
    b.bitcast(bits, Elem::F32)
}

impl Translator<'_> {
    pub(super) fn convert_floats(&mut self, inst: &Instruction, to: Elem) -> Result<Scalars> {
        ensure!(to.is_float(), "its result has the wrong type");
        let mut x = self.operand(inst, 2, ElemSet::FLOAT)?;
        if (self.elem(x[0]), to) == (Elem::F64, Elem::F16) {
            x = self.map(&x, &round_to_odd);
        }
        let mode = self.decorations.of(inst.result_id()?, None).get(Decoration::FPRoundingMode);
        match mode.and_then(FPRoundingMode::from_u32) {
            None | Some(FPRoundingMode::RTE) => Ok(self.map(&x, &|b, x| b.fconvert(x, to))),
            Some(FPRoundingMode::RTZ) => Ok(self.map(&x, &|b, x| {
                let (bits, _) = truncate(b, x, to);
                b.bitcast(bits, to)
            })),
            Some(mode) => bail!("rounding mode {mode:?} is not supported"),
        }
    }
}
