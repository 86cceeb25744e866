//! The x86-64 target, with AVX2 and FMA.
//!
//! `rbp` points at the running warp's frame, `rsp` at the run's context, and `rax` is free for any instruction's own
//! use. Scalar integers and bools are zero-extended in general registers. Everything else has 32-bit lanes in `ymm`
//! registers: narrow elements zero-extended, 64-bit ones as a register of low words and one of high words, masks as
//! all ones or zero, and scalar floats the same in every lane.

mod emit;
mod encoder;
mod forms;
mod lane_loops;
mod runtime;
mod select;

use std::fmt::Write;

pub use emit::X86;
use forms::Form;
use iced_x86::{Code, Decoder, DecoderOptions, FastFormatter};
pub use runtime::{Callee, Ring, run};
use tuff_isa::unit::AtomicAccess;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Condition {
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

    fn holding(self, outcome: bool) -> Condition {
        if outcome { self } else { self.relatives()[0] }
    }

    fn swapped(self) -> Condition {
        self.relatives()[1]
    }
}

/// Compares operand 0 with operand 1, or with the immediate if there is none.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    condition: Condition,
    is_wide: bool,
}

/// What [`Opcode::EachLane`] does at each address.
#[derive(Clone, Copy, Debug)]
enum LaneAccess {
    Read,
    Write,
    Update(AtomicAccess),
}

#[derive(Clone, Copy, Debug)]
pub struct LaneJob {
    access: LaneAccess,
    bytes: u8,
    has_wide_offsets: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Opcode {
    Plain(&'static Form),
    /// `a * b + c`, as the 132, 213 and 231 forms of one instruction.
    Fma(&'static [Code; 3]),
    Set(Test),
    /// Operand 2 if the test holds, else operand 3.
    Choose(Test),
    /// The quotient of two scalars, which must not trap.
    Divide {
        is_signed: bool,
        is_wide: bool,
    },
    /// The gather instruction, with the mask as its operand.
    Gather {
        is_wide: bool,
    },
    /// Fills each element of the result from the address plus a lane of the operand, by a load of its own. There are
    /// eight lanes, or for 64-bit elements pair `imm` of each half's.
    LoadLanes {
        bytes: u8,
    },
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

pub fn is_supported() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("avx2")
        && has!("fma")
        && has!("f16c")
        && has!("bmi1")
        && has!("bmi2")
        && has!("lzcnt")
        && has!("popcnt")
}

/// Lists the constant pool, then the code that starts at `entry`. Addresses are offsets into `bytes`.
pub fn disassemble(bytes: &[u8], entry: usize) -> String {
    let mut text = String::new();
    for (index, constant) in bytes[..entry].chunks(32).enumerate() {
        let lanes: Vec<_> = constant.as_chunks().0.iter().map(|&lane| u32::from_le_bytes(lane)).collect();
        let distinct = if lanes.iter().all(|&lane| lane == lanes[0]) { &lanes[..1] } else { &lanes[..] };
        _ = writeln!(text, "{:6x}  constant {distinct:08x?}", index * constant.len());
    }
    let mut formatter = FastFormatter::new();
    formatter.options_mut().set_use_hex_prefix(true);
    formatter.options_mut().set_uppercase_hex(false);
    formatter.options_mut().set_space_after_operand_separator(true);
    for instruction in Decoder::with_ip(64, &bytes[entry..], entry as u64, DecoderOptions::NONE) {
        _ = write!(text, "{:6x}  ", instruction.ip());
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text
}
