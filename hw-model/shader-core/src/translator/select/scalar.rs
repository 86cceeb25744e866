//! Bools and 32- and 64-bit integers in general registers.

use tuff_isa::{Effect, Elem, Inst as IsaInst, LANES, Op, Value, eval};

use super::{Selector, is_general, is_wide};
use crate::translator::abi::frame;
use crate::translator::host::forms::*;
use crate::translator::machine::{Address, Class, Constraints, Inst, Reg, SpillLoc};
use crate::translator::opcode::{Condition, Test};

const ALL_LANES: i32 = (1 << LANES) - 1;

/// A test with its operands.
#[derive(Clone, Copy)]
pub struct Comparison {
    test: Test,
    operands: [Reg; 2],
    imm: i32,
}

impl Comparison {
    fn with_imm(condition: Condition, is_wide: bool, a: Reg, imm: i32) -> Comparison {
        Comparison { test: Test { condition, is_wide }, operands: [a, Reg::NONE], imm }
    }

    pub fn inst(self, opcode: fn(Test) -> Opcode, effect: Effect) -> Inst<Opcode> {
        let folds = if self.operands[1].is_virtual() { 0b11 } else { 0b1 } * u8::from(HAS_MEMORY_OPERANDS);
        Inst::new(opcode(self.test), Constraints { effect, folds, ..Constraints::PURE }, &self.operands)
            .with_imm(self.imm)
    }
}

fn condition_of(op: Op) -> Option<Condition> {
    Some(match op {
        Op::IEq => Condition::Equal,
        Op::INe => Condition::NotEqual,
        Op::SLt | Op::SMin => Condition::Less,
        Op::SLe => Condition::LessOrEqual,
        Op::ULt | Op::UMin => Condition::Below,
        Op::ULe => Condition::BelowOrEqual,
        Op::SMax => Condition::Greater,
        Op::UMax => Condition::Above,
        _ => return None,
    })
}

impl Selector<'_> {
    /// A constant that fits an instruction's sign-extended immediate.
    pub(super) fn small_constant(&self, value: Value) -> Option<i32> {
        let (bits, elem) = (self.function.constant(value)?, self.function.ty(value).elem);
        if elem.bits() < 32 { Some(bits as i32) } else { eval::signed(bits, elem).try_into().ok() }
    }

    /// `None` for what is left to the vector unit.
    pub(super) fn lower_scalar(&mut self, inst: &IsaInst) -> Option<Reg> {
        let source = inst.args.first().map_or(inst.ty, |&arg| self.function.ty(arg));
        if let Some(comparison) = (inst.ty.elem == Elem::Bool).then(|| self.comparison(inst)).flatten() {
            return Some(self.define(Class::Scalar, comparison.inst(Opcode::Set, Effect::Pure)));
        }
        Some(match inst.op {
            Op::Argument => self.argument(inst.imm),
            Op::WarpIndex => self.program.new_reg(Class::Scalar, SpillLoc::Fixed(Reg::FRAME, frame::WARP)),
            Op::Scratch => self.load(LEA[1], Address::at(Reg::FRAME, frame::SCRATCH), Effect::Pure),
            Op::Call => self.call(inst),
            Op::PureCall => {
                let Comparison { test, operands: [a, b], imm } = self.condition(inst.args[0]);
                let operands = [a, b, self.scalar(inst.args[1]), self.scalar(inst.args[2])];
                let constraints = Constraints { is_slow: true, ..Constraints::PURE };
                let call = Inst::new(Opcode::PureCall(test, inst.imm as u32), constraints, &operands);
                self.define(Class::Scalar, call.with_imm(imm))
            }
            Op::MaskBits => {
                let [mask, _] = self.vector(inst.args[0]);
                self.op(MASK_BITS, [mask])
            }
            Op::ReadLane => self.read_known_lane(inst)?,
            Op::Select => {
                let (comparison, arms) =
                    (self.condition(inst.args[0]), [1, 2].map(|arm| self.scalar(inst.args[arm])));
                self.choose(comparison, arms)
            }
            _ if !is_general(source) => return None,
            Op::UConvert | Op::SConvert => self.convert_scalar(inst, source.elem),
            _ if matches!(source.elem, Elem::I8 | Elem::I16) => return None,
            _ => self.scalar_arithmetic(inst, source.elem)?,
        })
    }

    /// The test that a scalar bool comes to.
    pub(super) fn condition(&mut self, mut value: Value) -> Comparison {
        let mut outcome = true;
        if let Some(not) = self.local(value, Op::Not) {
            (value, outcome) = (not.args[0], false);
        }
        let fused =
            (self.origins[value.index()] == self.block).then(|| self.comparison(self.function.inst(value)));
        let mut comparison = fused
            .flatten()
            .unwrap_or_else(|| Comparison::with_imm(Condition::NotEqual, false, self.scalar(value), 0));
        comparison.test.condition = comparison.test.condition.holding(outcome);
        comparison
    }

    fn comparison(&mut self, inst: &IsaInst) -> Option<Comparison> {
        if inst.op == Op::AnyLane {
            return Some(self.compare_mask(Condition::NotEqual, inst.args[0], false));
        }
        let condition = condition_of(inst.op)?;
        let (a, b) = (inst.args[0], inst.args[1]);
        if let Some(bits) = self.local(a, Op::MaskBits).filter(|_| matches!(inst.op, Op::IEq | Op::INe))
            && let Some(lanes @ (0 | ALL_LANES)) = self.small_constant(b)
        {
            return Some(self.compare_mask(condition, bits.args[0], lanes != 0));
        }
        let elem = self.function.ty(a).elem;
        if elem.bits() < 32 && matches!(inst.op, Op::SLt | Op::SLe) {
            return None;
        }
        Some(match (self.small_constant(a), self.small_constant(b)) {
            (_, Some(imm)) => Comparison::with_imm(condition, is_wide(elem), self.scalar(a), imm),
            (Some(imm), _) => Comparison::with_imm(condition.swapped(), is_wide(elem), self.scalar(b), imm),
            _ => {
                let operands = [self.scalar(a), self.scalar(b)];
                Comparison { test: Test { condition, is_wide: is_wide(elem) }, operands, imm: 0 }
            }
        })
    }

    /// Compares a mask with the full one, or with the empty one.
    fn compare_mask(&mut self, condition: Condition, mask: Value, with_full: bool) -> Comparison {
        let ([mask, _], (full, is_wide)) = (self.vector(mask), FULL_SUMMARY);
        let (mask, with_full) =
            self.complements.get(&mask).map_or((mask, with_full), |&inverse| (inverse, !with_full));
        Comparison::with_imm(
            condition,
            is_wide,
            self.op(MASK_SUMMARY, [mask]),
            if with_full { full } else { 0 },
        )
    }

    fn choose(&mut self, comparison: Comparison, arms: [Reg; 2]) -> Reg {
        let mut inst = comparison.inst(Opcode::Choose, Effect::Pure);
        inst.operands[2..].copy_from_slice(&arms);
        if HAS_MEMORY_OPERANDS {
            inst.constraints.tied = 0b1100;
            inst.constraints.folds |= 0b1100;
        }
        self.define(Class::Scalar, inst)
    }

    fn convert_scalar(&mut self, inst: &IsaInst, source: Elem) -> Reg {
        let (mut reg, target) = (self.scalar(inst.args[0]), inst.ty.elem);
        if target.bits() >= source.bits() {
            match (inst.op, source) {
                (Op::UConvert, _) | (_, Elem::I64) => return reg,
                (_, Elem::I32) => reg = self.op(SIGN_EXTEND, [reg]),
                _ => {
                    let unused = 64 - source.bits() as i32;
                    reg = self.op_imm(SHL_IMM[1], &[reg], unused);
                    reg = self.op_imm(SAR_IMM[1], &[reg], unused);
                }
            }
        }
        match target {
            Elem::I8 => self.op(MOV_8, [reg]),
            Elem::I16 => self.op(MOV_16, [reg]),
            Elem::I32 => self.op(MOV[0], [reg]),
            _ => reg,
        }
    }

    fn scalar_arithmetic(&mut self, inst: &IsaInst, elem: Elem) -> Option<Reg> {
        let size = usize::from(is_wide(elem));
        let [mut first, mut second] = [inst.args[0], *inst.args.last()?];
        if inst.op.is_commutative() && self.function.constant(first).is_some() {
            (first, second) = (second, first);
        }
        let (a, b, imm) = (self.scalar(first), self.scalar(second), self.small_constant(second));
        let mut either = |with_reg: Sized, with_imm: Sized, imm: Option<i32>| match imm {
            Some(imm) => self.op_imm(with_imm[size], &[a], imm),
            None => self.op(with_reg[size], [a, b]),
        };
        let shift = imm.map(|imm| imm & (elem.bits() as i32 - 1));
        Some(match inst.op {
            Op::IMul if imm.is_some_and(|imm| imm > 0 && imm.count_ones() == 1) => {
                either(SHL, SHL_IMM, imm.map(|imm| imm.ilog2() as i32))
            }
            Op::IMul => either(IMUL, IMUL_IMM, imm),
            Op::And => either(AND, AND_IMM, imm),
            Op::Or => either(OR, OR_IMM, imm),
            Op::Xor => either(XOR, XOR_IMM, imm),
            Op::Not => either(XOR, XOR_IMM, Some(if elem == Elem::Bool { 1 } else { -1 })),
            Op::Shl => either(SHL, SHL_IMM, shift),
            Op::LShr => either(SHR, SHR_IMM, shift),
            Op::AShr => either(SAR, SAR_IMM, shift),
            Op::IAdd => {
                let address = self.sum_address(first, second);
                self.load(LEA[size], address, Effect::Pure)
            }
            Op::ISub => self.op(SUB[size], [a, b]),
            Op::AndNot => self.op(ANDN[size], [b, a]),
            Op::PopCount => self.op(POPCNT[size], [a]),
            Op::Clz => self.op(LZCNT[size], [a]),
            Op::Ctz => self.op(TZCNT[size], [a]),
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                let test = Test { condition: condition_of(inst.op)?, is_wide: is_wide(elem) };
                self.choose(Comparison { test, operands: [a, b], imm: 0 }, [a, b])
            }
            Op::IAbs => {
                let negated = self.op(NEG[size], [a]);
                self.choose(Comparison::with_imm(Condition::Less, is_wide(elem), a, 0), [negated, a])
            }
            Op::UMulHi | Op::SMulHi if !is_wide(elem) => {
                let factors =
                    [a, b].map(|reg| if inst.op == Op::SMulHi { self.op(SIGN_EXTEND, [reg]) } else { reg });
                let product = self.op(IMUL[1], factors);
                self.op_imm(SHR_IMM[1], &[product], 32)
            }
            Op::UDiv | Op::SDiv => self.quotient(inst.op == Op::SDiv, elem, a, b),
            Op::URem | Op::SRem => {
                let quotient = self.quotient(inst.op == Op::SRem, elem, a, b);
                let product = self.op(IMUL[size], [quotient, b]);
                self.op(SUB[size], [a, product])
            }
            Op::Pair => self.join_words(a, b),
            Op::High => self.op_imm(SHR_IMM[1], &[a], 32),
            _ => return None,
        })
    }

    pub(super) fn join_words(&mut self, low: Reg, high: Reg) -> Reg {
        let high = self.op_imm(SHL_IMM[1], &[high], 32);
        self.op(OR[1], [low, high])
    }

    fn quotient(&mut self, is_signed: bool, elem: Elem, a: Reg, b: Reg) -> Reg {
        let (is_wide, one) = (is_wide(elem), self.immediate(1));
        let divisor_is = |imm| Comparison::with_imm(Condition::Equal, is_wide, b, imm);
        // The divisors that could trap, each with its result.
        let mut special = vec![(divisor_is(0), self.immediate(elem.ones()))];
        if is_signed {
            special.push((divisor_is(-1), self.op(NEG[usize::from(is_wide)], [a])));
        }
        let safe = special.iter().fold(b, |safe, &(test, _)| self.choose(test, [one, safe]));
        let quotient = self.divide(is_signed, is_wide, [a, safe]);
        special.into_iter().fold(quotient, |quotient, (test, result)| self.choose(test, [result, quotient]))
    }
}
