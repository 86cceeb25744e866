//! The machine instructions that every target has.

use tuff_isa::unit::AtomicAccess;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Below,
    BelowOrEqual,
    Above,
    AboveOrEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Condition {
    /// Its opposite, and its counterpart for swapped operands.
    fn relatives(self) -> [Condition; 2] {
        use Condition::*;
        match self {
            Equal => [NotEqual, Equal],
            NotEqual => [Equal, NotEqual],
            Below => [AboveOrEqual, Above],
            BelowOrEqual => [Above, AboveOrEqual],
            Above => [BelowOrEqual, Below],
            AboveOrEqual => [Below, BelowOrEqual],
            Less => [GreaterOrEqual, Greater],
            LessOrEqual => [Greater, GreaterOrEqual],
            Greater => [LessOrEqual, Less],
            GreaterOrEqual => [Less, LessOrEqual],
        }
    }

    pub fn holding(self, outcome: bool) -> Condition {
        if outcome { self } else { self.relatives()[0] }
    }

    pub fn swapped(self) -> Condition {
        self.relatives()[1]
    }
}

/// Compares operand 0 with operand 1, or with the immediate if there is none.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub condition: Condition,
    pub is_wide: bool,
}

/// What [`Opcode::EachLane`] does at each address.
#[derive(Clone, Copy, Debug)]
pub enum LaneAccess {
    Read,
    Write,
    Update(AtomicAccess),
}

#[derive(Clone, Copy, Debug)]
pub struct LaneJob {
    pub access: LaneAccess,
    pub bytes: u8,
    pub has_wide_offsets: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Opcode<N> {
    /// One of the target's own.
    Native(N),
    Set(Test),
    /// Operand 2 if the test holds, else operand 3.
    Choose(Test),
    /// Accesses the address plus a staged offset for each bit of the operand, or for every lane if there is none.
    EachLane(LaneJob),
    /// Makes the request `imm` of the runtime, with staged operands.
    Request,
    /// Operand 2 if the test holds, else what this service answers to operand 3.
    PureCall(Test, u32),
    /// Runs the routine in stage B, with the arguments in stage A.
    Invoke,
    Poll,
    Barrier,
    Jump,
    Branch(Test),
    Return,
}
