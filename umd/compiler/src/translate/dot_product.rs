//! Integer dot products.

use spirv::Op as Spv;
use tuff_isa::{Builder, Elem, ElemSet, Value};

use super::bits::reinterpret;
use super::{Scalars, Translator};
use crate::error::{Result, ensure};
use crate::reader::Instruction;
use crate::types::Type;

fn extend(b: &mut Builder, x: Value, is_signed: bool, to: Elem) -> Value {
    if is_signed { b.sconvert(x, to) } else { b.uconvert(x, to) }
}

/// The even and the odd bytes of a word, each extended to 16 bits.
fn spread_bytes(b: &mut Builder, word: Value, is_signed: bool) -> [Value; 2] {
    const LOW_BYTES: u32 = 0x00ff_00ff;
    const SIGNS: u32 = 0x8080_8080;
    let biased = if is_signed { b.xor(word, SIGNS) } else { word };
    [b.and(biased, LOW_BYTES), b.pshr16(biased, 8)]
        .map(|halves| if is_signed { b.psub16(halves, SIGNS & LOW_BYTES) } else { halves })
}

fn packed_dot(b: &mut Builder, words: [Value; 2], are_signed: [bool; 2]) -> Value {
    let [x, y] = [0, 1].map(|side| spread_bytes(b, words[side], are_signed[side]));
    let (even, odd) = (b.pdot16(x[0], y[0]), b.pdot16(x[1], y[1]));
    b.iadd(even, odd)
}

fn saturating_sum(b: &mut Builder, x: Value, y: Value, is_signed: bool) -> Value {
    let (elem, sum) = (b.ty(x).elem, b.iadd(x, y));
    if !is_signed {
        let has_wrapped = b.ult(sum, x);
        return b.select(has_wrapped, -1, sum);
    }
    let (has_fallen, is_negative) = (b.slt(sum, x), b.slt(y, 0));
    let (has_wrapped, sign) = (b.xor(has_fallen, is_negative), b.ashr(y, elem.bits() - 1));
    let limit = b.xor(sign, (elem.ones() >> 1) as i64);
    b.select(has_wrapped, limit, sum)
}

impl Translator<'_> {
    pub(super) fn integer_dot(&mut self, inst: &Instruction, ty: &Type) -> Result<Scalars> {
        let are_signed = match inst.op {
            Spv::SDot | Spv::SDotAccSat => [true, true],
            Spv::UDot | Spv::UDotAccSat => [false, false],
            _ => [true, false],
        };
        let (x, to) = (self.operand(inst, 2, ElemSet::INT)?, ty.elem()?);
        let (y, b) = (self.operand_like(inst, 3, &x)?, &mut self.b);
        ensure!(to.is_int(), "its result has the wrong type");
        let mut sum = b.constant(to.scalar(), 0);
        if let (Elem::I32, 1) | (Elem::I8, 4) = (b.ty(x[0]).elem, x.len()) {
            let words = [x, y].map(|vector| reinterpret(b, &vector, Elem::I32)[0]);
            let exact = packed_dot(b, words, are_signed);
            sum = b.sconvert(exact, to);
        } else {
            for (x, y) in x.into_iter().zip(y) {
                let (x, y) = (extend(b, x, are_signed[0], to), extend(b, y, are_signed[1], to));
                let product = b.imul(x, y);
                sum = b.iadd(sum, product);
            }
        }
        if matches!(inst.op, Spv::SDotAccSat | Spv::UDotAccSat | Spv::SUDotAccSat) {
            let accumulator = self.scalar(inst, 4, ElemSet::of(to))?;
            sum = saturating_sum(&mut self.b, sum, accumulator, are_signed[0]);
        }
        Ok(Scalars::from_slice(&[sum]))
    }
}
