//! The meaning of every lanewise instruction, shared by the interpreter and the constant folder.

use crate::{Elem, Op};

/// One lane of the lanewise `op`. `source` is the element of its first operand.
pub fn lane(_op: Op, _result: Elem, _source: Elem, _args: [u64; 3], _imm: u64) -> u64 {
    unreachable!("the evaluator lands next")
}
