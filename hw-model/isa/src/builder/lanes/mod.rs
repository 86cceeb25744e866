//! The analysis of how a value differs from lane to lane. The compiler and the GPU's microcode both ask it.
//!
//! | Question | Answer | Used for |
//! | --- | --- | --- |
//! | [`Builder::uniform`] | The same in all lanes | Scalar loads and branches |
//! | [`Builder::affine`], [`Builder::wide_affine`], [`Shape`] | A first lane and a stride | Wide loads; divergence |
//! | [`Builder::lane_pattern`], [`Builder::known_lanes`] | A scalar plus a constant for each lane | Wide loads; shuffles |
//! | [`Builder::likely_stride`] | A guess, which the code then checks | Wide loads, where they turn out to serve |
//!
//! All strides go through arithmetic by one rule, [`linear_stride`].

mod guess;
mod pattern;
mod shape;
mod wide;

pub use pattern::LanePattern;
pub use shape::Shape;

use super::Builder;
use crate::{Elem, Op, Value};

/// The stride of a sum, a difference, or a product or left shift by `constant`, from the strides of its operands.
/// It wraps at 64 bits, so the low half is right for an i32.
fn linear_stride(
    op: Op,
    elem: Elem,
    constant: Option<u64>,
    operand: &mut dyn FnMut(usize) -> Option<i64>,
) -> Option<i64> {
    Some(match (op, constant) {
        (Op::IAdd, _) => operand(0)?.wrapping_add(operand(1)?),
        (Op::ISub, _) => operand(0)?.wrapping_sub(operand(1)?),
        (Op::IMul, Some(factor)) => operand(0)?.wrapping_mul(factor as i64),
        (Op::Shl, Some(bits)) => operand(0)? << (bits % u64::from(elem.bits())),
        _ => return None,
    })
}

impl Builder {
    /// The scalar first lane and the stride of an i32 value that is known to be affine. Scalars and splats have
    /// stride zero.
    pub fn affine(&mut self, value: Value) -> Option<(Value, i32)> {
        let inst = self.function.inst(value);
        match inst.op {
            Op::Ramp => Some((inst.args[0], inst.imm as i32)),
            _ => self.uniform(value).map(|scalar| (scalar, 0)),
        }
    }

    /// The scalar form of a value that is known to be the same in all lanes.
    pub fn uniform(&mut self, value: Value) -> Option<Value> {
        let inst = self.function.inst(value);
        match inst.op {
            _ if !inst.ty.is_vector => Some(value),
            Op::Splat => Some(inst.args[0]),
            Op::Const => Some(self.constant(inst.ty.elem.scalar(), inst.imm)),
            _ => None,
        }
    }
}
