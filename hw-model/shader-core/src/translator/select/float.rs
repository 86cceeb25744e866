//! Floating point. An f16 is computed as an f32.

use std::array::from_fn;

use tuff_isa::{Elem, Inst as IsaInst, Op, Value};

use super::{Parts, Selector, is_wide, single};
use crate::translator::machine::Reg;

pub const TWO_TO_31: f32 = (1u32 << 31) as f32;

fn is_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        FAdd | FSub
            | FMul
            | FDiv
            | FSqrt
            | FMin
            | FMax
            | FRound
            | FFloor
            | FCeil
            | FTrunc
            | FEq
            | FNe
            | FLt
            | FLe
    )
}

impl Selector<'_> {
    /// `None` for what is left to the evaluator.
    pub(super) fn lower_float(&mut self, inst: &IsaInst, source: Elem) -> Option<Parts> {
        if source == Elem::F32 && inst.op == Op::Fma {
            return Some(single(self.signed_fma(&inst.args)));
        }
        let mut operands = self.operands(inst);
        let (target, count) = (inst.ty.elem, inst.args.len());
        if matches!(inst.op, Op::FNeg | Op::FAbs) {
            let (top, sign) =
                (&mut operands[0][usize::from(is_wide(source))], 1 << ((source.bits() - 1) % 32));
            *top = if inst.op == Op::FNeg { self.flip_bits(*top, sign) } else { self.keep_bits(*top, !sign) };
            return Some(operands[0]);
        }
        if source == Elem::F16 {
            operands[..count].iter_mut().for_each(|parts| parts[0] = self.half_to_single(parts[0]));
        }
        let result = if inst.op != Op::Fma && !is_arithmetic(inst.op) {
            self.convert(inst, source, operands[0])?
        } else if is_wide(source) {
            let [low, high] = self.interleaved_op(&operands[..count], &|this, doubles| match *doubles {
                [a, b, c] => this.double_fma([a, b, c]),
                _ => this.double_op(inst.op, doubles),
            });
            [low, if is_wide(target) { high } else { Reg::NONE }]
        } else if inst.op == Op::Fma {
            single(self.single_fma(operands.map(|parts| parts[0]), [false; 2]))
        } else {
            single(self.single_op(inst, &operands.map(|parts| parts[0])[..count]))
        };
        Some(if target == Elem::F16 { single(self.single_to_half(result[0])) } else { result })
    }

    fn signed_fma(&mut self, args: &[Value]) -> Reg {
        let [(a, is_a_negated), (b, is_b_negated), (c, is_c_negated)] = from_fn(|index| {
            let inst = self.function.inst(args[index]);
            let is_negated = inst.op == Op::FNeg;
            (self.vector(if is_negated { inst.args[0] } else { args[index] })[0], is_negated)
        });
        self.single_fma([a, b, c], [is_a_negated != is_b_negated, is_c_negated])
    }

    /// A conversion, with f32 standing in for f16 on both sides.
    fn convert(&mut self, inst: &IsaInst, source: Elem, a: Parts) -> Option<Parts> {
        let target = inst.ty.elem;
        Some(match (inst.op, is_wide(source), is_wide(target)) {
            (Op::FConvert, false, false) | (Op::FConvert, true, true) => a,
            (Op::FConvert, false, true) => {
                let doubles = self.as_doubles(source, a);
                self.deinterleave(doubles)
            }
            (Op::FConvert, true, _) => {
                let doubles = self.interleave(a);
                single(self.doubles_to_singles(doubles))
            }
            (Op::SToF | Op::UToF, false, _) => self.words_to_float(inst, source, a[0]),
            (Op::SToF | Op::UToF, true, true) => {
                let doubles = self.wide_to_doubles(a, inst.op == Op::SToF);
                self.deinterleave(doubles)
            }
            (Op::SToF | Op::UToF, true, false) => single(self.wide_to_singles(a, inst.op == Op::SToF)),
            (Op::FToS | Op::FToU, _, true) => {
                let doubles = self.as_doubles(source, a);
                self.saturate_to_wide(doubles, inst.op == Op::FToS)
            }
            (Op::FToU, true, false) => {
                let [least, greatest] = [0, u32::MAX].map(|bound| self.double(bound.into()));
                let raised = self.interleave(a).map(|half| self.double_op(Op::FMax, &[half, least]));
                let clamped = raised.map(|half| self.double_op(Op::FMin, &[half, greatest]));
                single(self.doubles_to_words(clamped, false))
            }
            (Op::FToS, true, false) => {
                let doubles = self.interleave(a);
                single(self.doubles_to_words(doubles, true))
            }
            (Op::FToS | Op::FToU | Op::FRoundToS, ..) => single(self.singles_to_words(inst, a[0])),
            _ => return None,
        })
    }

    /// Gives interleaved lanes, of f64 or of f32 widened.
    fn as_doubles(&mut self, source: Elem, a: Parts) -> [Reg; 2] {
        if is_wide(source) { self.interleave(a) } else { self.singles_to_doubles(a[0]) }
    }

    fn words_to_float(&mut self, inst: &IsaInst, source: Elem, mut a: Reg) -> Parts {
        let fits_signed = inst.op == Op::SToF || source != Elem::I32 || self.is_non_negative(inst.args[0]);
        if inst.op == Op::SToF {
            a = self.sign_extend(a, source);
        }
        if is_wide(inst.ty.elem) {
            let doubles = self.words_to_doubles(a, fits_signed);
            return self.deinterleave(doubles);
        }
        single(self.words_to_singles(a, fits_signed))
    }

    pub(super) fn double(&mut self, value: f64) -> Reg {
        self.constant(from_fn(|lane| (value.to_bits() >> (lane % 2 * 32)) as u32))
    }
}
