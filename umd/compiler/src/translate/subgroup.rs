//! Subgroup operations. A subgroup is a warp, and its helper lanes take part.

use spirv::{BuiltIn, GroupOperation, Op as Spv};
use tuff_isa::{Builder, Elem, ElemSet, LANES, Op, Type, Value};

use super::arithmetic::Binary;
use super::glsl::{greatest_number, highest_bit, least_number};
use super::{Scalars, Translator};
use crate::error::{Result, bail, ensure};
use crate::reader::Instruction;

/// The place of the first operand after the scope.
const FIRST: usize = 3;
const ALL_LANES: u32 = (1 << LANES) - 1;
const QUAD_LANES: usize = 4;
const BALLOT_WORDS: usize = 4;

/// The operand that leaves another unchanged.
#[derive(Clone, Copy)]
enum Identity {
    Number(f64),
    Ones,
    LeastSigned,
    GreatestSigned,
}

impl Identity {
    fn of(self, b: &mut Builder, elem: Elem) -> Value {
        let bits = match self {
            Identity::Number(number) if elem.is_float() => return b.float_of(elem, number),
            Identity::Number(number) => number as u64,
            Identity::Ones => elem.ones(),
            Identity::LeastSigned => !(elem.ones() >> 1),
            Identity::GreatestSigned => elem.ones() >> 1,
        };
        b.constant(elem.scalar(), bits)
    }
}

fn combination(op: Spv) -> (ElemSet, Identity, Binary) {
    use Identity::{GreatestSigned, LeastSigned, Number, Ones};
    let (int, float, bits) = (ElemSet::INT, ElemSet::FLOAT, ElemSet::BITS);
    match op {
        Spv::GroupNonUniformIAdd => (int, Number(0.0), |b, x, y| b.iadd(x, y)),
        Spv::GroupNonUniformFAdd => (float, Number(0.0), |b, x, y| b.fadd(x, y)),
        Spv::GroupNonUniformIMul => (int, Number(1.0), |b, x, y| b.imul(x, y)),
        Spv::GroupNonUniformFMul => (float, Number(1.0), |b, x, y| b.fmul(x, y)),
        Spv::GroupNonUniformSMin => (int, GreatestSigned, |b, x, y| b.smin(x, y)),
        Spv::GroupNonUniformUMin => (int, Ones, |b, x, y| b.umin(x, y)),
        Spv::GroupNonUniformFMin => (float, Number(f64::INFINITY), least_number),
        Spv::GroupNonUniformSMax => (int, LeastSigned, |b, x, y| b.smax(x, y)),
        Spv::GroupNonUniformUMax => (int, Number(0.0), |b, x, y| b.umax(x, y)),
        Spv::GroupNonUniformFMax => (float, Number(f64::NEG_INFINITY), greatest_number),
        Spv::GroupNonUniformBitwiseAnd | Spv::GroupNonUniformLogicalAnd => {
            (bits, Ones, |b, x, y| b.and(x, y))
        }
        Spv::GroupNonUniformBitwiseOr | Spv::GroupNonUniformLogicalOr => {
            (bits, Number(0.0), |b, x, y| b.or(x, y))
        }
        _ => (bits, Number(0.0), |b, x, y| b.xor(x, y)),
    }
}

fn ballot(b: &mut Builder, condition: Value) -> Value {
    b.emit(Op::Ballot, Elem::I32.vector(), &[condition], 0)
}

fn exchange(b: &mut Builder, x: Value, sources: Value) -> Value {
    b.emit(Op::Exchange, b.ty(x).elem.vector(), &[x, sources], 0)
}

fn for_lanes(b: &mut Builder, value: impl Fn(usize) -> usize) -> Value {
    b.lanes(std::array::from_fn(|lane| value(lane) as i8))
}

fn first_executing(b: &mut Builder) -> Value {
    let all = b.mask(true);
    let executing = ballot(b, all);
    b.ctz(executing)
}

fn holds_for_all(b: &mut Builder, condition: Value) -> Value {
    let fails = b.not(condition);
    let failures = ballot(b, fails);
    b.ieq(failures, 0)
}

/// Each lane gets the value of the lane `distance` below it, and the lowest get `filler`.
fn shift_up(b: &mut Builder, x: Value, distance: usize, filler: Value) -> Value {
    let (sources, lane) = (for_lanes(b, |lane| lane.saturating_sub(distance)), b.lane_index());
    let (shifted, is_low) = (exchange(b, x, sources), b.ult(lane, distance as u32));
    b.select(is_low, filler, shifted)
}

/// The distances at which lanes are paired to combine groups of `size`.
fn distances(size: usize) -> impl Iterator<Item = usize> {
    (0..size.ilog2()).map(|step| 1 << step)
}

fn reduce(b: &mut Builder, x: Value, size: usize, combine: Binary) -> Value {
    let combined = distances(size).fold(x, |x, distance| {
        let partners = for_lanes(b, |lane| lane ^ distance);
        let other = exchange(b, x, partners);
        combine(b, x, other)
    });
    // All lanes have the result, but reading it from one shows that it is uniform.
    let first = b.int(0);
    if size == LANES { exchange(b, combined, first) } else { combined }
}

fn scan(b: &mut Builder, x: Value, identity: Value, combine: Binary) -> Value {
    distances(LANES).fold(x, |x, distance| {
        let earlier = shift_up(b, x, distance, identity);
        combine(b, earlier, x)
    })
}

/// The first word of a built-in that has a bit for each lane.
pub fn lane_mask(b: &mut Builder, built_in: BuiltIn) -> Option<Value> {
    let bits: fn(usize) -> usize = match built_in {
        BuiltIn::SubgroupEqMask => |lane| 1 << lane,
        BuiltIn::SubgroupLtMask => |lane| (1 << lane) - 1,
        BuiltIn::SubgroupLeMask => |lane| (2 << lane) - 1,
        BuiltIn::SubgroupGeMask => |lane| usize::MAX << lane,
        BuiltIn::SubgroupGtMask => |lane| usize::MAX << lane << 1,
        _ => return None,
    };
    let sign_extended = for_lanes(b, bits);
    Some(b.and(sign_extended, ALL_LANES))
}

/// The operation of SPIR-V 1.3 that one of the earlier extensions became.
pub fn successor(op: Spv) -> Option<Spv> {
    Some(match op {
        Spv::SubgroupBallotKHR => Spv::GroupNonUniformBallot,
        Spv::SubgroupFirstInvocationKHR => Spv::GroupNonUniformBroadcastFirst,
        Spv::SubgroupReadInvocationKHR => Spv::GroupNonUniformBroadcast,
        Spv::SubgroupAllKHR => Spv::GroupNonUniformAll,
        Spv::SubgroupAnyKHR => Spv::GroupNonUniformAny,
        Spv::SubgroupAllEqualKHR => Spv::GroupNonUniformAllEqual,
        _ => return None,
    })
}

impl Translator<'_> {
    /// `inst` is as `op` would be, but for the scope.
    pub(super) fn unscoped_subgroup(&mut self, op: Spv, inst: &Instruction) -> Result<()> {
        let operands = [&[inst.result_type()?, inst.result_id()?, 0], inst.rest(2)].concat();
        self.subgroup(&Instruction { op, operands: &operands, ..*inst })
    }

    pub(super) fn subgroup(&mut self, inst: &Instruction) -> Result<()> {
        self.note_subgroup_operation()?;
        let scalars = match inst.op {
            Spv::GroupNonUniformBallot => {
                let condition = self.scalar(inst, FIRST, ElemSet::BOOL)?;
                let mut words = Scalars::from_elem(self.b.int(0), BALLOT_WORDS);
                words[0] = ballot(&mut self.b, condition);
                words
            }
            Spv::GroupNonUniformQuadAllKHR | Spv::GroupNonUniformQuadAnyKHR => {
                // These have no scope.
                let (condition, b) = (self.scalar(inst, FIRST - 1, ElemSet::BOOL)?, &mut self.b);
                let is_all = inst.op == Spv::GroupNonUniformQuadAllKHR;
                let decides = if is_all { b.not(condition) } else { condition };
                let (votes, own_quad) =
                    (ballot(b, decides), for_lanes(b, |lane| 0xf << (lane / QUAD_LANES * QUAD_LANES)));
                let own_votes = b.and(votes, own_quad);
                Scalars::from_slice(&[if is_all { b.ieq(own_votes, 0) } else { b.ine(own_votes, 0) }])
            }
            Spv::GroupNonUniformElect
            | Spv::GroupNonUniformAll
            | Spv::GroupNonUniformAny
            | Spv::GroupNonUniformAllEqual => Scalars::from_slice(&[self.vote(inst)?]),
            Spv::GroupNonUniformInverseBallot
            | Spv::GroupNonUniformBallotBitExtract
            | Spv::GroupNonUniformBallotBitCount
            | Spv::GroupNonUniformBallotFindLSB
            | Spv::GroupNonUniformBallotFindMSB => {
                let answer = self.examine_ballot(inst)?;
                let elem = self.ty(inst.result_type()?)?.elem()?;
                let is_resized = elem.is_int() && self.elem(answer).is_int();
                Scalars::from_slice(&[if is_resized { self.b.uconvert(answer, elem) } else { answer }])
            }
            Spv::GroupNonUniformIAdd
            | Spv::GroupNonUniformFAdd
            | Spv::GroupNonUniformIMul
            | Spv::GroupNonUniformFMul
            | Spv::GroupNonUniformSMin
            | Spv::GroupNonUniformUMin
            | Spv::GroupNonUniformFMin
            | Spv::GroupNonUniformSMax
            | Spv::GroupNonUniformUMax
            | Spv::GroupNonUniformFMax
            | Spv::GroupNonUniformBitwiseAnd
            | Spv::GroupNonUniformBitwiseOr
            | Spv::GroupNonUniformBitwiseXor
            | Spv::GroupNonUniformLogicalAnd
            | Spv::GroupNonUniformLogicalOr
            | Spv::GroupNonUniformLogicalXor => self.combine(inst)?,
            _ => {
                let (x, sources) = (self.operand(inst, FIRST, ElemSet::ANY)?, self.source_lanes(inst)?);
                self.map(&x, &|b, x| exchange(b, x, sources))
            }
        };
        self.define(inst, scalars)
    }

    fn vote(&mut self, inst: &Instruction) -> Result<Value> {
        if inst.op == Spv::GroupNonUniformElect {
            let (first, lane) = (first_executing(&mut self.b), self.b.lane_index());
            return Ok(self.b.ieq(lane, first));
        }
        let allowed = if inst.op == Spv::GroupNonUniformAllEqual { ElemSet::ANY } else { ElemSet::BOOL };
        let (x, b) = (self.operand(inst, FIRST, allowed)?, &mut self.b);
        Ok(match inst.op {
            Spv::GroupNonUniformAll => holds_for_all(b, x[0]),
            Spv::GroupNonUniformAny => {
                let votes = ballot(b, x[0]);
                b.ine(votes, 0)
            }
            _ => {
                let (first, all) = (first_executing(b), b.mask(true));
                let is_like_first = x.into_iter().fold(all, |is_like, x| {
                    let model = exchange(b, x, first);
                    let differs = match b.ty(x).elem {
                        Elem::Bool => b.xor(x, model),
                        elem if elem.is_float() => b.fne(x, model),
                        _ => b.ine(x, model),
                    };
                    b.and_not(is_like, differs)
                });
                holds_for_all(b, is_like_first)
            }
        })
    }

    fn examine_ballot(&mut self, inst: &Instruction) -> Result<Value> {
        let at = FIRST + usize::from(inst.op == Spv::GroupNonUniformBallotBitCount);
        let word = self.operand_of(inst, at, ElemSet::I32, BALLOT_WORDS)?[0];
        let bits = self.b.and(word, ALL_LANES);
        let lane = match inst.op {
            Spv::GroupNonUniformBallotFindLSB => return Ok(self.b.ctz(bits)),
            Spv::GroupNonUniformBallotFindMSB => return Ok(highest_bit(&mut self.b, bits)),
            Spv::GroupNonUniformBallotBitCount => {
                let counted = match inst.enumerant(FIRST, GroupOperation::from_u32)? {
                    GroupOperation::InclusiveScan => lane_mask(&mut self.b, BuiltIn::SubgroupLeMask),
                    GroupOperation::ExclusiveScan => lane_mask(&mut self.b, BuiltIn::SubgroupLtMask),
                    _ => None,
                };
                let bits = counted.map_or(bits, |counted| self.b.and(bits, counted));
                return Ok(self.b.popcount(bits));
            }
            Spv::GroupNonUniformBallotBitExtract => self.index(inst, at + 1)?,
            _ => self.b.lane_index(),
        };
        let lowered = self.b.lshr(bits, lane);
        let bit = self.b.and(lowered, 1);
        Ok(self.b.ine(bit, 0))
    }

    /// The lane that each lane of a broadcast, shuffle or swap reads.
    fn source_lanes(&mut self, inst: &Instruction) -> Result<Value> {
        if inst.op == Spv::GroupNonUniformBroadcastFirst {
            return Ok(first_executing(&mut self.b));
        }
        let has_cluster = inst.op == Spv::GroupNonUniformRotateKHR && !inst.rest(FIRST + 2).is_empty();
        let cluster = if has_cluster { self.constant_operand(inst, FIRST + 2)? } else { LANES as u32 };
        let (given, b) = (self.index(inst, FIRST + 1)?, &mut self.b);
        let lane = b.lane_index();
        Ok(match inst.op {
            Spv::GroupNonUniformShuffleXor => b.xor(lane, given),
            Spv::GroupNonUniformShuffleUp => b.isub(lane, given),
            Spv::GroupNonUniformShuffleDown => b.iadd(lane, given),
            Spv::GroupNonUniformRotateKHR => {
                let within = cluster.clamp(1, LANES as u32) - 1;
                let moved = b.iadd(lane, given);
                let (place, first) = (b.and(moved, within), b.and(lane, !within));
                b.or(first, place)
            }
            Spv::GroupNonUniformQuadBroadcast => {
                let quad = for_lanes(b, |lane| lane / QUAD_LANES * QUAD_LANES);
                b.iadd(quad, given)
            }
            Spv::GroupNonUniformQuadSwap => {
                // Horizontal, vertical and diagonal neighbours differ in these bits.
                let differing = b.iadd(given, 1);
                b.xor(lane, differing)
            }
            Spv::GroupNonUniformBroadcast | Spv::GroupNonUniformShuffle => given,
            _ => bail!("this instruction is not supported"),
        })
    }

    /// Reductions and scans. Their order is fixed, so floats give the same bits on every run.
    fn combine(&mut self, inst: &Instruction) -> Result<Scalars> {
        let (allowed, identity, combine) = combination(inst.op);
        let (x, operation) =
            (self.operand(inst, FIRST + 1, allowed)?, inst.enumerant(FIRST, GroupOperation::from_u32)?);
        let size = match operation {
            GroupOperation::ClusteredReduce => self.constant_operand(inst, FIRST + 2)? as usize,
            GroupOperation::Reduce | GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan => LANES,
            _ => bail!("group operation {operation:?} is not supported"),
        };
        ensure!(size.is_power_of_two(), "a cluster cannot have {size} invocations");
        let elem = self.elem(x[0]);
        let (identity, executing) =
            (identity.of(&mut self.b, elem), self.b.emit(Op::Executing, Type::MASK, &[], 0));
        Ok(self.map(&x, &|b, x| {
            let x = b.select(executing, x, identity);
            match operation {
                GroupOperation::InclusiveScan => scan(b, x, identity, combine),
                GroupOperation::ExclusiveScan => {
                    let shifted = shift_up(b, x, 1, identity);
                    scan(b, shifted, identity, combine)
                }
                _ => reduce(b, x, size.min(LANES), combine),
            }
        }))
    }
}
