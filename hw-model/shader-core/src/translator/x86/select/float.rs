//! Floating point. An f16 is computed as an f32.

use std::array::from_fn;

use iced_x86::Code;
use tuff_isa::{Elem, Inst as IsaInst, Op, Value};

use super::integer::SIGN;
use super::{Parts, Selector, is_wide, single};
use crate::translator::machine::{Class, Constraints, Inst, Reg};
use crate::translator::x86::Opcode;
use crate::translator::x86::forms::*;

const TWO_TO_31: f32 = SIGN as f32;

/// Immediates of `vroundps` and `vcvtps2ph`.
pub(super) const TO_NEAREST: i32 = 0;
pub(super) const DOWN: i32 = 1;
const UP: i32 = 2;
pub(super) const TOWARDS_ZERO: i32 = 3;

/// Predicates of `vcmpps`.
const EQUAL: i32 = 0;
const LESS: i32 = 1;
const LESS_OR_EQUAL: i32 = 2;
const NOT_EQUAL: i32 = 4;
pub(super) const GREATER_OR_EQUAL: i32 = 13;
const GREATER: i32 = 14;

/// The f32 and f64 instruction, and its immediate.
fn forms_of(op: Op) -> Option<([&'static Form; 2], i32)> {
    let (round, compare) = ([VROUNDPS, VROUNDPD], [VCMPPS, VCMPPD]);
    Some(match op {
        Op::FAdd => ([VADDPS, VADDPD], 0),
        Op::FSub => ([VSUBPS, VSUBPD], 0),
        Op::FMul => ([VMULPS, VMULPD], 0),
        Op::FDiv => ([VDIVPS, VDIVPD], 0),
        Op::FSqrt => ([VSQRTPS, VSQRTPD], 0),
        Op::FMin => ([VMINPS, VMINPD], 0),
        Op::FMax => ([VMAXPS, VMAXPD], 0),
        Op::FRound => (round, TO_NEAREST),
        Op::FFloor => (round, DOWN),
        Op::FCeil => (round, UP),
        Op::FTrunc => (round, TOWARDS_ZERO),
        Op::FEq => (compare, EQUAL),
        Op::FNe => (compare, NOT_EQUAL),
        Op::FLt => (compare, LESS),
        Op::FLe => (compare, LESS_OR_EQUAL),
        _ => return None,
    })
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
            *top = if inst.op == Op::FNeg {
                self.op_word(VPXOR, *top, sign)
            } else {
                self.op_word(VPAND, *top, !sign)
            };
            return Some(operands[0]);
        }
        if source == Elem::F16 {
            operands[..count].iter_mut().for_each(|parts| parts[0] = self.half_to_single(parts[0]));
        }
        let result = match forms_of(inst.op) {
            Some(([_, form], imm)) if is_wide(source) => {
                let [low, high] = self.interleaved_op(form, &operands[..count], imm);
                [low, if is_wide(target) { high } else { Reg::NONE }]
            }
            Some(([form, _], imm)) => {
                single(self.single_op(form, &operands.map(|parts| parts[0])[..count], imm))
            }
            None if inst.op != Op::Fma => self.convert(inst, source, operands[0])?,
            None if is_wide(source) => {
                let [a, b, c] = operands.map(|parts| self.interleave(parts));
                let halves = from_fn(|half| self.fma(FMA_PD, [a[half], b[half], c[half]]));
                self.deinterleave(halves)
            }
            None => single(self.fma(&FMA_PS[0][0], operands.map(|parts| parts[0]))),
        };
        Some(if target == Elem::F16 { single(self.single_to_half(result[0])) } else { result })
    }

    /// Turns a comparison round if that makes a constant its memory operand.
    fn single_op(&mut self, form: &'static Form, operands: &[Reg], imm: i32) -> Reg {
        match (operands, imm) {
            (&[a, b], LESS) if self.program.is_constant(a) => self.op_imm(form, &[b, a], GREATER),
            (&[a, b], LESS_OR_EQUAL) if self.program.is_constant(a) => {
                self.op_imm(form, &[b, a], GREATER_OR_EQUAL)
            }
            _ => self.op_imm(form, operands, imm),
        }
    }

    pub(super) fn fma(&mut self, codes: &'static [Code; 3], operands: [Reg; 3]) -> Reg {
        self.define(
            Class::Vector,
            Inst::new(
                Opcode::Fma(codes),
                Constraints { folds: 0b111, tied: 0b111, ..Constraints::PURE },
                &operands,
            ),
        )
    }

    fn signed_fma(&mut self, args: &[Value]) -> Reg {
        let [(a, is_a_negated), (b, is_b_negated), (c, is_c_negated)] = from_fn(|index| {
            let inst = self.function.inst(args[index]);
            let is_negated = inst.op == Op::FNeg;
            (self.vector(if is_negated { inst.args[0] } else { args[index] })[0], is_negated)
        });
        self.fma(&FMA_PS[usize::from(is_a_negated != is_b_negated)][usize::from(is_c_negated)], [a, b, c])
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
                let raised = self.interleave(a).map(|half| self.op(VMAXPD, [half, least]));
                let clamped = raised.map(|half| self.op(VMINPD, [half, greatest]));
                single(self.doubles_to_words(clamped, false))
            }
            (Op::FToS, true, false) => {
                let doubles = self.interleave(a);
                single(self.doubles_to_words(doubles, true))
            }
            (Op::FToS, false, false) => single(self.op(VCVTTPS2DQ, [a[0]])),
            (Op::FToU, false, false) => single(self.single_to_unsigned(a[0])),
            (Op::FRoundToS, ..) => single(self.op(VCVTPS2DQ, [a[0]])),
            _ => return None,
        })
    }

    /// Gives interleaved lanes, of f64 or of f32 widened.
    fn as_doubles(&mut self, source: Elem, a: Parts) -> [Reg; 2] {
        if is_wide(source) {
            self.interleave(a)
        } else {
            self.split_words(a[0]).map(|half| self.op(VCVTPS2PD, [half]))
        }
    }

    pub(super) fn doubles_to_singles(&mut self, doubles: [Reg; 2]) -> Reg {
        let halves = doubles.map(|half| self.op(VCVTPD2PS, [half]));
        self.merge_words(halves)
    }

    fn words_to_float(&mut self, inst: &IsaInst, source: Elem, mut a: Reg) -> Parts {
        let fits_signed = inst.op == Op::SToF || source != Elem::I32 || self.is_non_negative(inst.args[0]);
        if inst.op == Op::SToF {
            a = self.sign_extend(a, source);
        }
        if is_wide(inst.ty.elem) {
            let doubles = self.words_to_doubles(a, fits_signed);
            return self.deinterleave(doubles);
        } else if fits_signed {
            return single(self.op(VCVTDQ2PS, [a]));
        }
        // Both halves convert exactly, so there is one rounding.
        let halves = [self.op_imm(VPSRLD, &[a], 16), self.op_word(VPAND, a, 0xffff)];
        let ([high, low], scale) =
            (halves.map(|half| self.op(VCVTDQ2PS, [half])), self.word(65536f32.to_bits()));
        single(self.fma(&FMA_PS[0][0], [high, scale, low]))
    }

    /// A signed conversion that overflows gives the top bit alone, and the excess then supplies the others.
    fn single_to_unsigned(&mut self, a: Reg) -> Reg {
        let clamped = self.op_word(VMAXPS, a, 0);
        let excess = self.op_word(VSUBPS, clamped, TWO_TO_31.to_bits());
        let [direct, rest] = [clamped, excess].map(|float| self.op(VCVTTPS2DQ, [float]));
        let [is_large, is_too_large] = [direct, rest].map(|word| self.op_imm(VPSRAD, &[word], 31));
        let rest = self.op(VPOR, [rest, is_too_large]);
        let rest = self.op(VPAND, [rest, is_large]);
        self.op(VPOR, [direct, rest])
    }

    pub(super) fn double(&mut self, value: f64) -> Reg {
        self.constant(from_fn(|lane| (value.to_bits() >> (lane % 2 * 32)) as u32))
    }

    /// Gives interleaved lanes.
    pub(super) fn words_to_doubles(&mut self, words: Reg, is_signed: bool) -> [Reg; 2] {
        if is_signed {
            return self.split_words(words).map(|half| self.op(VCVTDQ2PD, [half]));
        }
        let (centred, bias) = (self.op_word(VPXOR, words, SIGN), self.double(TWO_TO_31.into()));
        self.words_to_doubles(centred, true).map(|half| self.op(VADDPD, [half, bias]))
    }

    /// Truncates interleaved lanes. Unsigned results must be in range.
    pub(super) fn doubles_to_words(&mut self, doubles: [Reg; 2], is_signed: bool) -> Reg {
        if is_signed {
            let halves = doubles.map(|half| self.op(VCVTTPD2DQ, [half]));
            return self.merge_words(halves);
        }
        let bias = self.double(TWO_TO_31.into());
        let centred = doubles
            .map(|half| self.op_imm(VROUNDPD, &[half], DOWN))
            .map(|half| self.op(VSUBPD, [half, bias]));
        let words = self.doubles_to_words(centred, true);
        self.op_word(VPXOR, words, SIGN)
    }
}
