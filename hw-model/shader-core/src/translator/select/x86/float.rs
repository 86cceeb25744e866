//! Floating point with AVX2, whose rules for NaN and overflow are the ISA's.

use iced_x86::Code;
use tuff_isa::{Inst as IsaInst, Op};

use super::SWAP_MIDDLE;
use crate::translator::machine::{Class, Constraints, Inst, Reg};
use crate::translator::select::Selector;
use crate::translator::select::float::TWO_TO_31;
use crate::translator::select::integer::SIGN;
use crate::translator::x86::forms::*;

/// Immediates of `vroundps`.
const TO_NEAREST: i32 = 0;
const DOWN: i32 = 1;
const UP: i32 = 2;
const TOWARDS_ZERO: i32 = 3;

/// Predicates of `vcmpps`.
const EQUAL: i32 = 0;
const LESS: i32 = 1;
const LESS_OR_EQUAL: i32 = 2;
const NOT_EQUAL: i32 = 4;
const GREATER_OR_EQUAL: i32 = 13;
const GREATER: i32 = 14;

/// The f32 and f64 instruction, and its immediate.
fn forms_of(op: Op) -> ([&'static Form; 2], i32) {
    let (round, compare) = ([VROUNDPS, VROUNDPD], [VCMPPS, VCMPPD]);
    match op {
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
        _ => (compare, LESS_OR_EQUAL),
    }
}

impl Selector<'_> {
    pub fn single_op(&mut self, inst: &IsaInst, operands: &[Reg]) -> Reg {
        self.float_op(inst.op, false, operands)
    }

    pub fn double_op(&mut self, op: Op, operands: &[Reg]) -> Reg {
        self.float_op(op, true, operands)
    }

    /// Turns a comparison round if that makes a constant its memory operand.
    fn float_op(&mut self, op: Op, is_wide: bool, operands: &[Reg]) -> Reg {
        let (forms, imm) = forms_of(op);
        let form = forms[usize::from(is_wide)];
        match (operands, op) {
            (&[a, b], Op::FLt) if self.program.is_constant(a) => self.op_imm(form, &[b, a], GREATER),
            (&[a, b], Op::FLe) if self.program.is_constant(a) => self.op_imm(form, &[b, a], GREATER_OR_EQUAL),
            _ => self.op_imm(form, operands, imm),
        }
    }

    pub fn single_fma(&mut self, operands: [Reg; 3], [negates_product, negates_addend]: [bool; 2]) -> Reg {
        self.fma(&FMA_PS[usize::from(negates_product)][usize::from(negates_addend)], operands)
    }

    pub fn double_fma(&mut self, operands: [Reg; 3]) -> Reg {
        self.fma(FMA_PD, operands)
    }

    fn fma(&mut self, codes: &'static [Code; 3], operands: [Reg; 3]) -> Reg {
        self.define(
            Class::Vector,
            Inst::new(
                Opcode::Native(Native::Fma(codes)),
                Constraints { folds: 0b111, tied: 0b111, ..Constraints::PURE },
                &operands,
            ),
        )
    }

    pub fn singles_to_doubles(&mut self, singles: Reg) -> [Reg; 2] {
        self.split_words(singles).map(|half| self.op(VCVTPS2PD, [half]))
    }

    pub fn doubles_to_singles(&mut self, doubles: [Reg; 2]) -> Reg {
        let halves = doubles.map(|half| self.op(VCVTPD2PS, [half]));
        self.merge_words(halves)
    }

    pub fn words_to_singles(&mut self, words: Reg, is_signed: bool) -> Reg {
        if is_signed {
            return self.op(VCVTDQ2PS, [words]);
        }
        // Both halves convert exactly, so there is one rounding.
        let halves = [self.op_imm(LSHR_32, &[words], 16), self.op_word(AND_V, words, 0xffff)];
        let ([high, low], scale) =
            (halves.map(|half| self.op(VCVTDQ2PS, [half])), self.word(65536f32.to_bits()));
        self.single_fma([high, scale, low], [false; 2])
    }

    pub fn singles_to_words(&mut self, inst: &IsaInst, singles: Reg) -> Reg {
        match inst.op {
            Op::FToS => self.op(VCVTTPS2DQ, [singles]),
            Op::FToU => self.single_to_unsigned(singles),
            _ => self.op(VCVTPS2DQ, [singles]),
        }
    }

    /// A signed conversion that overflows gives the top bit alone, and the excess then supplies the others.
    fn single_to_unsigned(&mut self, a: Reg) -> Reg {
        let clamped = self.op_word(VMAXPS, a, 0);
        let excess = self.op_word(VSUBPS, clamped, TWO_TO_31.to_bits());
        let [direct, rest] = [clamped, excess].map(|float| self.op(VCVTTPS2DQ, [float]));
        let [is_large, is_too_large] = [direct, rest].map(|word| self.op_imm(ASHR_32, &[word], 31));
        let rest = self.op(OR_V, [rest, is_too_large]);
        let rest = self.op(AND_V, [rest, is_large]);
        self.op(OR_V, [direct, rest])
    }

    /// Gives interleaved lanes.
    pub fn words_to_doubles(&mut self, words: Reg, is_signed: bool) -> [Reg; 2] {
        if is_signed {
            return self.split_words(words).map(|half| self.op(VCVTDQ2PD, [half]));
        }
        let (centred, bias) = (self.op_word(XOR_V, words, SIGN), self.double(TWO_TO_31.into()));
        self.words_to_doubles(centred, true).map(|half| self.op(VADDPD, [half, bias]))
    }

    /// Truncates interleaved lanes. Unsigned results must be in range.
    pub fn doubles_to_words(&mut self, doubles: [Reg; 2], is_signed: bool) -> Reg {
        if is_signed {
            let halves = doubles.map(|half| self.op(VCVTTPD2DQ, [half]));
            return self.merge_words(halves);
        }
        let bias = self.double(TWO_TO_31.into());
        let centred = doubles
            .map(|half| self.op_imm(VROUNDPD, &[half], DOWN))
            .map(|half| self.op(VSUBPD, [half, bias]));
        let words = self.doubles_to_words(centred, true);
        self.op_word(XOR_V, words, SIGN)
    }

    /// Two registers whose low halves have 32-bit lanes in the interleaved order.
    pub(super) fn split_words(&mut self, words: Reg) -> [Reg; 2] {
        let ordered = self.op_imm(VPERMQ, &[words], SWAP_MIDDLE);
        [ordered, self.op_imm(VEXTRACTF128, &[ordered], 1)]
    }

    /// The inverse of [`Self::split_words`].
    fn merge_words(&mut self, halves: [Reg; 2]) -> Reg {
        let ordered = self.op_imm(VINSERTF128, &halves, 1);
        self.op_imm(VPERMQ, &[ordered], SWAP_MIDDLE)
    }
}
