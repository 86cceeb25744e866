//! What the steps after selection ask of a host architecture.

use super::allocate::{InputLocations, Move};
use super::machine::{Class, Inst, Program};
use crate::Error;

#[derive(Clone, Copy, Debug)]
pub struct Label(pub usize);

/// The part of a poll or of a pure call that runs seldom, and so lies after all other code.
pub struct SlowPath {
    /// Where it starts, and where it goes back to.
    pub labels: [Label; 2],
    /// Nothing for a poll.
    pub call: Option<PureCall>,
}

/// With the registers of its argument and result.
pub struct PureCall {
    pub service: u32,
    pub argument: u8,
    pub result: u8,
}

/// An encoder for one routine.
pub trait Target {
    type Opcode: Copy;

    /// For each class, a bit for each register that values may have.
    const REGISTERS: [u32; 2];
    /// For each class, the most registers that one instruction needs, with its scratch registers.
    const FEWEST_REGISTERS: [u32; 2];

    /// Starts the code of an allocated program, after a copy of its constant pool.
    fn new(program: &Program<Self::Opcode>) -> Self;
    fn instruction(&mut self, placed: &Placed<Self::Opcode>) -> Option<SlowPath>;
    /// Makes the request of a slow path.
    fn slow_path(&mut self, call: Option<PureCall>);
    /// At most one side is memory.
    fn copy(&mut self, step: Move);
    fn new_label(&mut self) -> Label;
    fn bind(&mut self, label: Label);
    fn align_loop(&mut self);
    fn jump(&mut self, target: Label);
    /// Follows the terminator `test`, and jumps if its outcome is `outcome`.
    fn branch(&mut self, test: &Inst<Self::Opcode>, outcome: bool, target: Label);
    fn finish(self) -> Result<Vec<u8>, Error>;
}

/// An instruction with the places of its inputs.
pub struct Placed<'a, O> {
    pub inst: &'a Inst<O>,
    pub locations: InputLocations<'a>,
}

impl<O> Placed<'_, O> {
    pub fn result(&self) -> u8 {
        self.locations.registers.result
    }

    pub fn register(&self, input: usize) -> Option<u8> {
        self.locations.registers.inputs[input]
    }

    pub fn temporary(&self, class: Class, index: usize) -> u8 {
        let mask = self.locations.registers.scratch[class as usize];
        (0..index).fold(mask, |mask, _| mask & (mask - 1)).trailing_zeros() as u8
    }
}
