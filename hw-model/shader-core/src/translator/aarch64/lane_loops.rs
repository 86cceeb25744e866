//! Memory accesses that are made one lane at a time.

use tuff_isa::LANES;
use tuff_isa::unit::{AtomicAccess, AtomicOp};

use super::encoder::{CONTEXT, Encoder, Memory, V30, V31, X16, X17, X30, ZERO, scalar_codes, width};
use super::encodings::*;
use super::vector::Placed;
use crate::translator::abi::Stage;
use crate::translator::machine::Class;
use crate::translator::opcode::{Condition, LaneAccess, LaneJob};

/// The condition that two floats compared as ordered.
const ORDERED: u32 = 7;

#[derive(Clone, Copy)]
enum Lane {
    Known(i32),
    InRegister(u8),
}

impl Lane {
    fn staged(self, stage: Stage, bytes: u8) -> Memory {
        match self {
            Lane::Known(lane) => Memory::at(CONTEXT, stage.offset() + lane * i32::from(bytes)),
            Lane::InRegister(lane) => {
                Memory { index: Some((lane, bytes.ilog2())), ..Memory::at(CONTEXT, stage.offset()) }
            }
        }
    }
}

impl Encoder {
    /// An address as one register, which is the first scratch register if it has to be computed.
    fn base_of(&mut self, address: Memory, placed: &Placed) -> u8 {
        if address.displacement == 0 {
            return address.base;
        }
        self.load_address(true, placed.temporary(Class::Scalar, 0), address);
        placed.temporary(Class::Scalar, 0)
    }

    /// Offsets reach general registers in pairs, which is quicker than by way of memory.
    pub fn gather(&mut self, bytes: u8, address: Memory, placed: &Placed) {
        let (base, summary) = (self.base_of(address, placed), placed.register(1));
        let pairs = if bytes == 8 { &[placed.inst.imm as u32][..] } else { &[0, 1] };
        // A first load of a whole element clears the register by itself.
        let first_load =
            Some(if bytes == 8 { LDR_D } else { LDR_S }).filter(|_| summary.is_none() && bytes >= 4);
        for half in 0..2 {
            let result = 2 * placed.result() + half;
            if first_load.is_none() {
                self.emit(MOVI_ZERO, result, 0, 0);
            }
            let lanes = pairs.iter().flat_map(|pair| [2 * pair, 2 * pair + 1]);
            for (lane, word) in lanes.zip((0..).step_by(if bytes == 8 { 2 } else { 1 })) {
                if lane % 2 == 0 {
                    self.emit(UMOV_D | (lane / 2) << 20, X17, 2 * placed.input(0) + half, 0);
                }
                if let Some(code) = first_load.filter(|_| word == 0) {
                    self.access_at_signed_word(code, result, base, X17);
                    continue;
                } else if let Some(summary) = summary {
                    self.emit(TBZ | u32::from(half) << 31 | (8 * lane) << 19 | 3 << 5, summary, 0, 0);
                }
                self.emit(if lane % 2 == 0 { ADD_SXTW } else { ADD_ASR_32 }, X16, base, X17);
                let code = [LD1_B, LD1_H, LD1_S, LD1_D][bytes.ilog2() as usize];
                self.emit(code | (word / 2) << 30 | (word % 2) << 12, result, X16, 0);
            }
        }
    }

    pub fn each_lane(&mut self, job: LaneJob, address: Memory, placed: &Placed) {
        let base = self.base_of(address, placed);
        let Some(mask) = placed.register(0) else {
            return (0..LANES as i32).for_each(|lane| self.access_lane(job, base, Lane::Known(lane), placed));
        };
        let ([remaining, lane], done) =
            ([4, 5].map(|index| placed.temporary(Class::Scalar, index)), self.new_label());
        self.branch(CBZ | u32::from(mask), done);
        self.emit(ORR_W, remaining, ZERO, mask);
        let again = self.here();
        self.emit(RBIT_W, lane, remaining, 0);
        self.emit(CLZ_W, lane, lane, 0);
        self.access_lane(job, base, Lane::InRegister(lane), placed);
        self.add_immediate(false, X16, remaining, -1);
        self.emit(AND_W, remaining, remaining, X16);
        self.branch(CBNZ | u32::from(remaining), again);
        self.bind(done);
    }

    fn access_lane(&mut self, job: LaneJob, base: u8, lane: Lane, placed: &Placed) {
        let [offset, value, other] = [1, 2, 3].map(|index| placed.temporary(Class::Scalar, index));
        let (code, offset_bytes) = if job.has_wide_offsets { (LDR_X, 8) } else { (LDRSW, 4) };
        self.access(code, offset_bytes, offset, lane.staged(Stage::A, offset_bytes));
        let (target, size) = (Memory { index: Some((offset, 0)), ..Memory::at(base, 0) }, job.bytes.max(4));
        let ([load, store], [load_staged, store_staged]) = (scalar_codes(job.bytes), scalar_codes(size));
        if !matches!(job.access, LaneAccess::Read) {
            self.access(load_staged, size, value, lane.staged(Stage::B, size));
        }
        match job.access {
            LaneAccess::Read => self.access(load, job.bytes, X30, target),
            LaneAccess::Write => return self.access(store, job.bytes, value, target),
            LaneAccess::Update(access) => {
                if access.op == AtomicOp::CompareExchange {
                    self.access(load_staged, size, other, lane.staged(Stage::C, size));
                }
                self.load_address(true, offset, target);
                self.update(access, size, offset, [value, other]);
            }
        }
        self.access(store_staged, size, X30, lane.staged(Stage::Result, size));
    }

    /// Leaves the old value in `x30`. An atomic that other workers may see both acquires and releases.
    fn update(
        &mut self,
        AtomicAccess { op, is_local }: AtomicAccess,
        bytes: u8,
        address: u8,
        [value, other]: [u8; 2],
    ) {
        let (is_wide, retry, done) = (bytes == 8, self.here(), self.new_label());
        let exclusive = if is_wide { [LDAXR_X, STLXR_X] } else { [LDAXR_W, STLXR_W] };
        let [load, store] = if is_local { scalar_codes(bytes) } else { exclusive };
        self.emit(load, X30, address, 0);
        if op == AtomicOp::CompareExchange {
            self.emit(SUBS_W | width(is_wide), ZERO, X30, other);
            self.branch(JUMP_IF | Condition::NotEqual.code(), done);
        }
        let new = self.combine(op, is_wide, value, other);
        self.emit(store, new, address, if is_local { 0 } else { X17 });
        if !is_local {
            self.branch(CBNZ | u32::from(X17), retry);
        }
        self.bind(done);
    }

    /// Gives the register with what is to replace the old value in `x30`. It may overwrite `spare`.
    fn combine(&mut self, op: AtomicOp, is_wide: bool, value: u8, spare: u8) -> u8 {
        let mut choose = |keeps_old: Condition| {
            self.emit(SUBS_W | width(is_wide), ZERO, X30, value);
            CSEL | keeps_old.code() << 12
        };
        let code = match op {
            AtomicOp::Exchange | AtomicOp::CompareExchange => return value,
            AtomicOp::Add => ADD_W,
            AtomicOp::Sub => SUB_W,
            AtomicOp::And => AND_W,
            AtomicOp::Or => ORR_W,
            AtomicOp::Xor => EOR_W,
            AtomicOp::SMin => choose(Condition::Less),
            AtomicOp::SMax => choose(Condition::Greater),
            AtomicOp::UMin => choose(Condition::Below),
            AtomicOp::UMax => choose(Condition::Above),
            AtomicOp::FAdd => {
                let [enter, leave, precision] =
                    if is_wide { [FMOV_FROM_X, FMOV_TO_X, DOUBLE] } else { [FMOV_FROM_W, FMOV_TO_W, 0] };
                self.emit(enter, V30, X30, 0);
                self.emit(enter, V31, value, 0);
                self.emit(FADD_SCALAR | precision, V30, V30, V31);
                self.emit(FCMP | precision, 0, V30, V30);
                self.emit(leave, spare, V30, 0);
                // A NaN gets every bit set, so that both engines store the same one.
                self.emit(CSINV | width(is_wide) | ORDERED << 12, spare, spare, ZERO);
                return spare;
            }
        };
        self.emit(code | width(is_wide), spare, X30, value);
        spare
    }
}
