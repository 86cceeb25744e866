//! How an instruction's result varies across lanes, for an analysis that goes forwards through loops.

use super::linear_stride;
use crate::unit::{Field, Interpolation, InterpolationMode, MemoryAccess};
use crate::{Function, Inst, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each lane has this much more than the one before, whether it is active or not.
    Affine(i32),
    Varying,
}

impl Shape {
    pub const UNIFORM: Shape = Shape::Affine(0);

    pub fn meet(self, other: Shape) -> Shape {
        if self == other { self } else { Shape::Varying }
    }

    /// The shape of an instruction's result; `operand` gives those of its operands.
    pub fn of(function: &Function, inst: &Inst, operand: &dyn Fn(usize) -> Shape) -> Shape {
        let inherits = match inst.op {
            _ if !inst.ty.is_vector => return Shape::UNIFORM,
            Op::Ramp => return Shape::Affine(inst.imm as i32),
            Op::Ballot => return Shape::UNIFORM,
            // A warp holds one primitive.
            Op::Interpolate
                if Interpolation::from_bits(inst.imm)
                    .is_some_and(|it| it.mode == InterpolationMode::Flat) =>
            {
                return Shape::UNIFORM;
            }
            Op::Exchange if operand(0) == Shape::UNIFORM || operand(1) == Shape::UNIFORM => {
                return Shape::UNIFORM;
            }
            Op::Read => MemoryAccess::from_bits(inst.imm).is_some_and(|access| !access.space.is_per_lane()),
            Op::Const | Op::Splat | Op::Part | Op::Shuffle | Op::ReadConst | Op::BufferSize => true,
            op => op.is_lanewise(),
        };
        if inherits && (0..inst.args.len()).all(|index| operand(index) == Shape::UNIFORM) {
            return Shape::UNIFORM;
        }
        if !matches!(inst.op, Op::IAdd | Op::ISub | Op::IMul | Op::Shl | Op::Select) {
            return Shape::Varying;
        }
        let (Shape::Affine(left), Shape::Affine(right)) = (operand(0), operand(1)) else {
            return Shape::Varying;
        };
        if inst.op == Op::Select {
            return operand(1).meet(operand(2));
        }
        let strides = &mut |index: usize| Some([left, right][index].into());
        linear_stride(inst.op, inst.ty.elem, function.constant(inst.args[1]), strides)
            .map_or(Shape::Varying, |stride| Shape::Affine(stride as i32))
    }
}
