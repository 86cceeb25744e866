//! Microcode for the comparisons of depth tests, stencil tests and shadow samplers.

use tuff_isa::{Builder, Op, Value};
use tuff_spec::state::CompareOp;

/// Compares two floats, or two signed integers.
pub fn compare(b: &mut Builder, op: CompareOp, left: Value, right: Value) -> Value {
    let (float_op, int_op, left, right) = match op {
        CompareOp::Never | CompareOp::Always => return b.mask(op == CompareOp::Always),
        CompareOp::Equal => (Op::FEq, Op::IEq, left, right),
        CompareOp::NotEqual => (Op::FNe, Op::INe, left, right),
        CompareOp::Less => (Op::FLt, Op::SLt, left, right),
        CompareOp::LessOrEqual => (Op::FLe, Op::SLe, left, right),
        CompareOp::Greater => (Op::FLt, Op::SLt, right, left),
        CompareOp::GreaterOrEqual => (Op::FLe, Op::SLe, right, left),
    };
    b.binary(if b.ty(left).elem.is_float() { float_op } else { int_op }, left.into(), right.into())
}
