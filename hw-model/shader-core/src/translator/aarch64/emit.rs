//! Turns allocated machine instructions into host instructions.

use super::encoder::*;
use super::encodings::*;
use super::forms::{Action, Form, Opcode};
use super::vector::Placed;
use crate::Error;
use crate::translator::abi::{Request, context, frame};
use crate::translator::allocate::{Location, Move};
use crate::translator::machine::{Class, Inst, Lanes, OPERANDS, Program, Reg, SpillLoc};
use crate::translator::opcode::{Condition, Test};
use crate::translator::target::{Label, PureCall, SlowPath, Target};

const LOOP_ALIGNMENT: usize = 16;

pub struct Emitter {
    encoder: Encoder,
    /// Where in the frame [`SLOTS`] points, if any vector is spilled.
    slots: Option<i32>,
    /// For a branch that only asks whether a register is zero, that register.
    tested: Option<u8>,
}

fn fixed(base: Reg, displacement: i32) -> Memory {
    Memory::at(if base == Reg::FRAME { FRAME } else { CONTEXT }, displacement)
}

fn address(placed: &Placed) -> Memory {
    let address = placed.inst.address;
    let start = fixed(address.base, address.displacement);
    let index = placed.register(OPERANDS + 1).map(|index| (index, address.scale.ilog2()));
    Memory { base: placed.register(OPERANDS).unwrap_or(start.base), index, ..start }
}

impl Emitter {
    fn native(&mut self, &Form { action, is_wide, .. }: &Form, placed: &Placed) {
        let (encoder, d, a, imm) = (&mut self.encoder, placed.result(), placed.input(0), placed.inst.imm);
        let top = if is_wide { 63 } else { 31 };
        match action {
            Action::EachHalf(steps) => (0..2).for_each(|half| encoder.steps(steps, 0, half, placed)),
            Action::Once(steps) => encoder.steps(steps, width(is_wide), 0, placed),
            Action::ShiftLeft(code) => encoder.shift(code, imm as u32, placed),
            Action::ShiftRight(code, bits) => encoder.shift(code, bits - imm as u32, placed),
            Action::Blend => encoder.blend(placed),
            Action::Multiply { code, is_by_element } => self.multiply(code, is_by_element, placed),
            Action::Shuffle => encoder.shuffle(placed),
            Action::BroadcastLane => encoder.broadcast_lane(placed),
            Action::ReadLane => encoder.read_lane(placed),
            Action::LoadVector => encoder.access_pair(true, d, address(placed)),
            Action::StoreVector => encoder.access_pair(false, placed.input(1), address(placed)),
            Action::Half { code, bytes, half } => {
                let vector = if placed.inst.result.is_virtual() { d } else { placed.input(1) };
                encoder.access(code, bytes, 2 * vector + half, address(placed));
            }
            Action::Gather { bytes } => encoder.gather(bytes, address(placed), placed),
            Action::Move(bytes) if placed.inst.operands[0] == Reg::MEMORY => {
                encoder.access(scalar_codes(bytes)[0], bytes, d, address(placed))
            }
            Action::Move(bytes) => encoder.bitfield(UBFM, true, d, a, [0, 8 * u32::from(bytes) - 1]),
            Action::Store(bytes) => {
                encoder.access(scalar_codes(bytes)[1], bytes, placed.input(1), address(placed))
            }
            Action::Address => encoder.load_address(is_wide, d, address(placed)),
            Action::Logical(codes) => encoder.logical_immediate(codes, is_wide, d, a, imm),
            Action::MultiplyImmediate => {
                encoder.load_immediate(X16, imm as u64);
                encoder.emit(MUL_W | width(is_wide), d, a, X16);
            }
            Action::ScalarShiftLeft => {
                encoder.bitfield(UBFM, is_wide, d, a, [-imm as u32 & top, top - imm as u32])
            }
            Action::ScalarShiftRight(code) => encoder.bitfield(code, is_wide, d, a, [imm as u32, top]),
        }
    }

    fn multiply(&mut self, code: u32, is_by_element: bool, placed: &Placed) {
        match (placed.inst.operands[2], placed.register(2)) {
            (Reg::NONE, _) | (_, Some(_)) => {}
            (Reg::MEMORY, _) => self.encoder.access_pair(true, placed.result(), address(placed)),
            (addend, _) => self.transfer(
                true,
                Class::Vector,
                placed.result(),
                placed.locations.spill_locs[addend.index()],
            ),
        }
        if is_by_element {
            self.encoder.multiply_by_element(code, placed);
        } else {
            self.encoder.on_halves(code, placed.result(), placed.input(0), placed.input(1));
        }
    }

    /// Loads a register from a spill location, or stores it there.
    fn transfer(&mut self, is_load: bool, class: Class, register: u8, home: SpillLoc) {
        let memory = match (home, self.slots) {
            (SpillLoc::Immediate(bits), _) => return self.encoder.load_immediate(register, bits),
            (SpillLoc::Pool(index), _) => {
                Memory::at(POOL, index as i32 * size_of::<Lanes>() as i32 - PAIR_REACH)
            }
            (SpillLoc::Fixed(Reg::FRAME, offset), Some(slots)) if class == Class::Vector => {
                Memory::at(SLOTS, offset - slots)
            }
            (SpillLoc::Fixed(base, offset), _) => fixed(base, offset),
            (SpillLoc::Unassigned, _) => unreachable!("a spilled value has a place"),
        };
        match class {
            Class::Scalar => self.encoder.access(if is_load { LDR_X } else { STR_X }, 8, register, memory),
            Class::Vector => self.encoder.access_pair(is_load, register, memory),
        }
    }

    fn point_at_slots(&mut self) {
        if let Some(offset) = self.slots {
            self.encoder.add_immediate(true, SLOTS, FRAME, offset);
        }
    }

    fn compare(&mut self, test: Test, placed: &Placed) {
        match placed.register(1) {
            Some(second) => self.encoder.emit(SUBS_W | width(test.is_wide), ZERO, placed.input(0), second),
            None => self.encoder.subtract_immediate(test.is_wide, ZERO, placed.input(0), placed.inst.imm),
        }
    }

    /// Calls the address that the context has at an offset.
    fn call(&mut self, offset: i32) {
        self.encoder.access(LDR_X, 8, X16, Memory::at(CONTEXT, offset));
        self.encoder.emit(BLR, 0, X16, 0);
    }

    fn request(&mut self, request: i32) {
        self.encoder.load_immediate(X17, request as u64);
        self.call(context::SERVE);
    }

    fn poll(&mut self, work: i32) -> SlowPath {
        let expired = self.encoder.new_label();
        self.encoder.subtract_immediate(false, POLLS_LEFT, POLLS_LEFT, work);
        self.encoder.branch(JUMP_IF | Condition::LessOrEqual.code(), expired);
        SlowPath { labels: [expired, self.encoder.here()], call: None }
    }

    fn pure_call(&mut self, test: Test, service: u32, placed: &Placed) -> SlowPath {
        let (missed, result) = (self.encoder.new_label(), placed.result());
        self.compare(test, placed);
        self.encoder.branch(JUMP_IF | test.condition.holding(false).code(), missed);
        self.encoder.emit(ORR_W | WIDE, result, ZERO, placed.input(2));
        let call = PureCall { service, argument: placed.input(3), result };
        SlowPath { labels: [missed, self.encoder.here()], call: Some(call) }
    }

    /// Goes on with the next warp of the ring, where that left off.
    fn barrier(&mut self) {
        const INSTRUCTIONS: u32 = 5;
        let resume = Memory::at(FRAME, frame::RESUME);
        self.encoder.emit(ADR | INSTRUCTIONS << 5, X30, 0, 0);
        self.encoder.access(STR_X, 8, X30, resume);
        self.encoder.access(LDR_X, 8, FRAME, Memory::at(FRAME, frame::NEXT));
        self.encoder.access(LDR_X, 8, X16, resume);
        self.encoder.emit(BR, 0, X16, 0);
        self.point_at_slots();
    }
}

impl Target for Emitter {
    type Opcode = Opcode;

    const REGISTERS: [u32; 2] = [0xffff | 0b111 << 19, 0x7fff];
    const FEWEST_REGISTERS: [u32; 2] = [8, 6];

    fn new(program: &Program<Opcode>) -> Emitter {
        let slots = program.spill_locs.iter().zip(&program.classes).filter_map(|(home, class)| match home {
            SpillLoc::Fixed(Reg::FRAME, offset) if *class == Class::Vector => Some(offset + PAIR_REACH),
            _ => None,
        });
        let encoder = Encoder::new(program.pool.as_flattened());
        let entry = encoder.position() as i32;
        let mut emitter = Emitter { encoder, slots: slots.min(), tested: None };
        emitter.encoder.emit(ADR, POOL, 0, 0);
        emitter.encoder.add_immediate(true, POOL, POOL, PAIR_REACH - entry);
        emitter.point_at_slots();
        emitter
    }

    fn instruction(&mut self, placed: &Placed) -> Option<SlowPath> {
        let inst = placed.inst;
        match inst.opcode {
            Opcode::Native(form) => self.native(form, placed),
            Opcode::Set(test) => {
                self.compare(test, placed);
                self.encoder.emit(
                    CSINC | test.condition.holding(false).code() << 12,
                    placed.result(),
                    ZERO,
                    ZERO,
                );
            }
            Opcode::Choose(test) => {
                self.compare(test, placed);
                self.encoder.emit(
                    CSEL | WIDE | test.condition.code() << 12,
                    placed.result(),
                    placed.input(2),
                    placed.input(3),
                );
            }
            Opcode::EachLane(job) => self.encoder.each_lane(job, address(placed), placed),
            Opcode::Request => self.request(inst.imm),
            Opcode::PureCall(test, service) => return Some(self.pure_call(test, service, placed)),
            Opcode::Invoke => self.call(context::INVOKE),
            Opcode::Poll => return Some(self.poll(inst.imm + 1)),
            Opcode::Barrier => self.barrier(),
            Opcode::Jump => {}
            Opcode::Branch(test) => {
                let is_equality = matches!(test.condition, Condition::Equal | Condition::NotEqual);
                self.tested = placed
                    .register(0)
                    .filter(|_| is_equality && placed.register(1).is_none() && inst.imm == 0);
                if self.tested.is_none() {
                    self.compare(test, placed);
                }
            }
            Opcode::Return => self.encoder.emit(RET, 0, RETURN, 0),
        }
        None
    }

    fn slow_path(&mut self, call: Option<PureCall>) {
        let Some(PureCall { service, argument, result }) = call else {
            return self.request(Request::Poll.encode());
        };
        let [word, next] = [0, 8].map(|offset| Memory::at(CONTEXT, context::OWN + offset));
        self.encoder.access(STR_X, 8, argument, word);
        self.encoder.load_immediate(X30, service.into());
        self.encoder.access(STR_W, 4, X30, next);
        self.request(Request::PureCall.encode());
        self.encoder.access(LDR_X, 8, result, word);
    }

    fn copy(&mut self, Move { class, to, from }: Move) {
        match (to, from) {
            (Location::Register(to), Location::Register(from)) => match class {
                Class::Scalar => self.encoder.emit(ORR_W | WIDE, to, ZERO, from),
                Class::Vector => self.encoder.on_halves(ORR_16B, to, from, from),
            },
            (Location::Register(to), Location::SpillLoc(home)) => self.transfer(true, class, to, home),
            (Location::SpillLoc(home), Location::Register(from)) => self.transfer(false, class, from, home),
            _ => unreachable!("at most one side is memory"),
        }
    }

    fn new_label(&mut self) -> Label {
        self.encoder.new_label()
    }

    fn bind(&mut self, label: Label) {
        self.encoder.bind(label);
    }

    fn align_loop(&mut self) {
        self.encoder.align(LOOP_ALIGNMENT);
    }

    fn jump(&mut self, target: Label) {
        self.encoder.branch(JUMP, target);
    }

    fn branch(&mut self, test: &Inst<Opcode>, outcome: bool, target: Label) {
        let Opcode::Branch(Test { condition, is_wide }) = test.opcode else { return };
        let word = match (self.tested, condition.holding(outcome)) {
            (Some(register), Condition::Equal) => CBZ | width(is_wide) | u32::from(register),
            (Some(register), _) => CBNZ | width(is_wide) | u32::from(register),
            (None, condition) => JUMP_IF | condition.code(),
        };
        self.encoder.branch(word, target);
    }

    fn finish(self) -> Result<Vec<u8>, Error> {
        self.encoder.finish()
    }
}
