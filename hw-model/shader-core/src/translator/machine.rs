//! Machine instructions on virtual registers, still in SSA form and in the routine's own blocks.

use smallvec::SmallVec;
use tuff_isa::{Block, Effect, LANES};

pub type Lanes = [u32; LANES];

/// In any class. Each block keeps a table of this size, so x86 does not pay for registers that it lacks.
pub const MAX_REGISTERS: usize = if cfg!(target_arch = "x86_64") { 16 } else { 32 };

/// A virtual register, or one of a few markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u32);

impl Reg {
    pub const NONE: Reg = Reg(u32::MAX);
    /// As an operand: what lies at the instruction's address.
    pub const MEMORY: Reg = Reg(u32::MAX - 1);
    /// As a base: the running warp's frame.
    pub const FRAME: Reg = Reg(u32::MAX - 2);
    /// As a base: what the warps of a run share.
    pub const CONTEXT: Reg = Reg(u32::MAX - 3);

    pub fn is_virtual(self) -> bool {
        self.0 < Reg::CONTEXT.0
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Scalar,
    Vector,
}

impl Class {
    pub const ALL: [Class; 2] = [Class::Scalar, Class::Vector];

    pub fn bytes(self) -> usize {
        match self {
            Class::Scalar => size_of::<u64>(),
            Class::Vector => size_of::<Lanes>(),
        }
    }
}

/// Where a value is found when it is in no register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SpillLoc {
    /// Nowhere, until it is given a spill slot. Only such values have a definition.
    Unassigned,
    Pool(u32),
    Immediate(u64),
    /// At an offset from [`Reg::FRAME`] or [`Reg::CONTEXT`].
    Fixed(Reg, i32),
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Reg,
    pub index: Reg,
    pub scale: u8,
    pub displacement: i32,
}

impl Address {
    pub const NONE: Address = Address::at(Reg::NONE, 0);

    pub const fn at(base: Reg, displacement: i32) -> Address {
        Address { base, index: Reg::NONE, scale: 1, displacement }
    }

    pub fn plus(self, bytes: usize) -> Address {
        Address { displacement: self.displacement + bytes as i32, ..self }
    }
}

/// What the scheduler and the allocator need to know of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Constraints {
    pub effect: Effect,
    /// A bit for each operand that may be memory. Only one will be.
    pub folds: u8,
    /// A bit for each operand that the result may overwrite. If there are any, it overwrites one.
    pub tied: u8,
    /// Registers of each class that it needs for itself.
    pub scratch: [u8; 2],
    /// The result is written while operands are still being read.
    pub is_early_clobber: bool,
    /// It has a long latency, and should not be started late.
    pub is_slow: bool,
    /// It only copies a whole vector from its address.
    pub is_load: bool,
    /// No register survives it.
    pub is_barrier: bool,
}

impl Constraints {
    pub const PURE: Constraints = Constraints {
        effect: Effect::Pure,
        folds: 0,
        tied: 0,
        scratch: [0; 2],
        is_early_clobber: false,
        is_slow: false,
        is_load: false,
        is_barrier: false,
    };
    pub const WRITE: Constraints = Constraints { effect: Effect::Write, ..Constraints::PURE };
}

pub const OPERANDS: usize = 4;
/// The operands, then the address's base and index.
pub const INPUTS: usize = OPERANDS + 2;

/// Condition flags never live from one instruction to the next.
#[derive(Clone, Copy, Debug)]
pub struct Inst<O> {
    pub opcode: O,
    pub constraints: Constraints,
    pub result: Reg,
    pub operands: [Reg; OPERANDS],
    pub address: Address,
    pub imm: i32,
}

impl<O> Inst<O> {
    pub fn new(opcode: O, constraints: Constraints, given: &[Reg]) -> Inst<O> {
        let mut operands = [Reg::NONE; OPERANDS];
        operands[..given.len()].copy_from_slice(given);
        Inst { opcode, constraints, result: Reg::NONE, operands, address: Address::NONE, imm: 0 }
    }

    pub fn with_imm(self, imm: i32) -> Inst<O> {
        Inst { imm, ..self }
    }

    /// The instruction with an address, which leaves no room for another memory operand.
    pub fn at(self, address: Address, effect: Effect) -> Inst<O> {
        Inst { address, constraints: Constraints { effect, folds: 0, ..self.constraints }, ..self }
    }

    pub fn inputs(&self) -> [Reg; INPUTS] {
        let [a, b, c, d] = self.operands;
        [a, b, c, d, self.address.base, self.address.index]
    }

    pub fn uses(&self) -> impl Iterator<Item = Reg> + use<O> {
        self.inputs().into_iter().filter(|reg| reg.is_virtual())
    }
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: Block,
    pub args: Vec<Reg>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Reg>,
    /// Indices of instructions. The last one is the terminator, which tests if there are two edges.
    pub body: Vec<u32>,
    pub edges: SmallVec<[Edge; 2]>,
}

impl BlockData {
    pub fn edge_args(&self) -> impl Iterator<Item = Reg> {
        self.edges.iter().flat_map(|edge| &edge.args).copied()
    }
}

pub struct Program<O> {
    pub insts: Vec<Inst<O>>,
    /// Unreachable ones are empty.
    pub blocks: Vec<BlockData>,
    pub classes: Vec<Class>,
    pub spill_locs: Vec<SpillLoc>,
    pub pool: Vec<Lanes>,
    /// Spill slots are added at the end.
    pub frame_bytes: usize,
}

impl<O> Program<O> {
    pub fn new_reg(&mut self, class: Class, home: SpillLoc) -> Reg {
        self.classes.push(class);
        self.spill_locs.push(home);
        Reg(self.classes.len() as u32 - 1)
    }

    pub fn reg_count(&self) -> usize {
        self.classes.len()
    }

    pub fn class(&self, reg: Reg) -> Class {
        self.classes[reg.index()]
    }

    /// Whether the value can be had from its spill location at any time.
    pub fn is_constant(&self, reg: Reg) -> bool {
        self.spill_locs[reg.index()] != SpillLoc::Unassigned
    }

    pub fn block(&self, block: Block) -> &BlockData {
        &self.blocks[block.index()]
    }

    pub fn body(&self, block: Block) -> impl DoubleEndedIterator<Item = &Inst<O>> {
        self.block(block).body.iter().map(|&index| &self.insts[index as usize])
    }

    /// Each parameter of each edge from a block, with its argument.
    pub fn bindings(&self, block: Block) -> impl Iterator<Item = (Reg, Reg)> {
        let edges = self.block(block).edges.iter();
        edges.flat_map(|edge| self.block(edge.target).params.iter().copied().zip(edge.args.iter().copied()))
    }
}
