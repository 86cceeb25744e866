//! Finds the registers of one instruction.

use super::file::members;
use super::{Allocator, Assignment, Spill, Step};
use crate::translator::machine::{Class, Inst, Reg, SpillLoc};

/// How much further away a use seems if evicting its value needs no store.
const CLEAN_BONUS: u64 = 3;

/// For each class, the registers that the instruction has taken.
type Locked = [u32; 2];

impl<O> Allocator<'_, O> {
    pub(super) fn allocate_inst(&mut self, index: u32) {
        let inst = &self.program.insts[index as usize];
        let mut assignment = Assignment::default();
        let mut locked = self.load_inputs(inst, &mut assignment);
        for class in Class::ALL {
            if inst.constraints.is_barrier {
                let file = &self.files[class as usize];
                members(file.usable & !file.free).for_each(|register| self.evict(class, register));
            }
            for _ in 0..inst.constraints.scratch[class as usize] {
                let bit = 1 << self.vacate(class, Reg::NONE, locked[class as usize]);
                assignment.scratch[class as usize] |= bit;
                locked[class as usize] |= bit;
            }
        }
        for reg in inst.uses() {
            self.advance(reg);
        }
        if inst.result.is_virtual() {
            self.choose_result(inst, locked, &mut assignment);
        }
        self.steps.push(Step::Inst(index, assignment));
        if inst.result.is_virtual() {
            self.occupy(inst.result, assignment.result);
            self.steps.push(Step::Define(inst.result, assignment.result));
            self.position += 1;
            self.advance(inst.result);
        }
    }

    fn load_inputs(&mut self, inst: &Inst<O>, assignment: &mut Assignment) -> Locked {
        let mut locked = [0; 2];
        let mut missing = 0;
        let inputs = inst.inputs();
        for (place, &reg) in inputs.iter().enumerate().filter(|(_, reg)| reg.is_virtual()) {
            assignment.inputs[place] = self.registers[reg.index()];
            match assignment.inputs[place] {
                Some(register) => locked[self.program.class(reg) as usize] |= 1 << register,
                None => missing |= 1 << place,
            }
        }
        let can_stay_home = |&place: &u8| {
            let reg = inputs[usize::from(place)];
            let is_used_once = inputs.iter().filter(|&&other| other == reg).count() == 1;
            is_used_once && !matches!(self.program.spill_locs[reg.index()], SpillLoc::Immediate(_))
        };
        let next_use =
            |&place: &u8| self.liveness.next_use(inputs[usize::from(place)], self.block, self.position);
        let folded =
            members(missing & u32::from(inst.constraints.folds)).filter(can_stay_home).max_by_key(next_use);
        for place in members(missing).filter(|&place| Some(place) != folded).map(usize::from) {
            let (reg, class) = (inputs[place], self.program.class(inputs[place]));
            if self.registers[reg.index()].is_none() {
                let register = self.vacate(class, reg, locked[class as usize]);
                self.occupy(reg, register);
                self.steps.push(Step::Load(reg, register));
                self.files[class as usize].clean |= 1 << register;
                locked[class as usize] |= 1 << register;
            }
            assignment.inputs[place] = self.registers[reg.index()];
        }
        locked
    }

    /// Dead inputs have already given up their registers.
    fn choose_result(&mut self, inst: &Inst<O>, locked: Locked, assignment: &mut Assignment) {
        let class = self.program.class(inst.result);
        let (locked, file) = (locked[class as usize], &self.files[class as usize]);
        let tied = members(inst.constraints.tied.into()).map(usize::from);
        let tied = tied.filter_map(|place| assignment.inputs[place].map(|register| (place, register)));
        let preferred = self.web_registers[self.webs[inst.result.index()] as usize];
        let dispensability = |&(_, register): &(usize, u8)| match file.free >> register & 1 {
            1 => u64::MAX - u64::from(Some(register) != preferred),
            _ => self.dispensability(class, register),
        };
        let Some((place, register)) = tied.max_by_key(dispensability) else {
            let taken =
                if inst.constraints.is_early_clobber { locked } else { assignment.scratch[class as usize] };
            assignment.result = self.vacate(class, inst.result, taken);
            return;
        };
        assignment.result = register;
        if file.free >> register & 1 != 0 {
            return;
        }
        // Reloading a value later costs no more than copying it now.
        let was_just_loaded =
            |step: &Step| matches!(*step, Step::Load(reg, _) if reg == inst.operands[place]);
        if self.steps.iter().rev().take_while(|step| matches!(step, Step::Load(..))).any(was_just_loaded) {
            return self.evict(class, register);
        }
        assignment.result = self.vacate(class, inst.result, locked & !(1 << register));
        if assignment.result != register {
            self.steps.push(Step::Copy { class, to: assignment.result, from: register });
            assignment.inputs[place] = Some(assignment.result);
        }
    }

    /// Notes when a value in a register is next needed, or frees the register if it never is.
    pub(super) fn advance(&mut self, reg: Reg) {
        let Some(register) = self.registers[reg.index()] else { return };
        let class = self.program.class(reg);
        if self.liveness.is_live_after(reg, self.block, self.position) {
            let next_use = self.liveness.next_use(reg, self.block, self.position);
            self.files[class as usize].next_uses[usize::from(register)] = next_use;
        } else {
            self.release(class, register);
        }
    }

    fn dispensability(&self, class: Class, register: u8) -> u64 {
        let file = &self.files[class as usize];
        let distance = file.next_uses[usize::from(register)].saturating_sub(self.position.into());
        let is_stored = self.spills[file.holders[usize::from(register)].index()] == Spill::AtDefinition;
        if is_stored || file.clean >> register & 1 != 0 { distance * CLEAN_BONUS } else { distance }
    }

    /// Gives a free register for `reg` that is not `locked`, evicting a value if need be.
    fn vacate(&mut self, class: Class, reg: Reg, locked: u32) -> u8 {
        let file = &self.files[class as usize];
        let free = file.free & !locked;
        let preferred =
            reg.is_virtual().then(|| self.web_registers[self.webs[reg.index()] as usize]).flatten();
        let choices = [preferred.map_or(0, |register| free & 1 << register), free & !file.reserved, free];
        if let Some(mask) = choices.into_iter().find(|&mask| mask != 0) {
            return mask.trailing_zeros() as u8;
        }
        let victim =
            members(file.usable & !locked).max_by_key(|&register| self.dispensability(class, register));
        let victim = victim.expect("no instruction needs every register");
        self.evict(class, victim);
        victim
    }

    fn evict(&mut self, class: Class, register: u8) {
        let file = &self.files[class as usize];
        if file.clean >> register & 1 == 0 {
            let store = self.spill(file.holders[usize::from(register)], register, self.frequency(self.block));
            self.steps.extend(store);
        }
        self.release(class, register);
    }

    pub(super) fn release(&mut self, class: Class, register: u8) {
        let file = &mut self.files[class as usize];
        let reg = std::mem::replace(&mut file.holders[usize::from(register)], Reg::NONE);
        self.registers[reg.index()] = None;
        file.free |= 1 << register;
        file.clean &= !(1 << register);
    }

    pub(super) fn occupy(&mut self, reg: Reg, register: u8) {
        let file = &mut self.files[self.program.class(reg) as usize];
        file.holders[usize::from(register)] = reg;
        file.free &= !(1 << register);
        self.registers[reg.index()] = Some(register);
        self.web_registers[self.webs[reg.index()] as usize].get_or_insert(register);
    }
}
