//! Finds how much of its warp a fragment's result can depend on.

use tuff_isa::unit::{
    Field, Interpolation, InterpolationMode, LodMode, PixelLocation, SystemValue, TextureAccess, TextureOp,
};
use tuff_isa::{Function, Inst, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Coupling {
    Pixel,
    /// It takes derivatives.
    Quad,
    /// It may rely on a warp holding one primitive, or see which lanes are in it.
    Warp,
}

impl Coupling {
    pub fn of(function: &Function) -> Coupling {
        let coupling = function.placed().map(Coupling::of_instruction).max().unwrap_or(Coupling::Pixel);
        let sees_helpers =
            coupling == Coupling::Quad && function.placed().any(|inst| inst.op == Op::IsHelper);
        if sees_helpers { Coupling::Warp } else { coupling }
    }

    fn of_instruction(inst: &Inst) -> Coupling {
        let is_local = match inst.op {
            Op::Shuffle if (0..).zip(inst.imm.to_le_bytes()).all(|(lane, pick)| (pick ^ lane) & 4 == 0) => {
                return Coupling::Quad;
            }
            Op::TextureRead if TextureAccess::from_bits(inst.imm).is_none_or(takes_derivatives) => {
                return Coupling::Quad;
            }
            Op::Shuffle | Op::Permute | Op::ReadLane | Op::MaskBits | Op::Lanes | Op::Ramp | Op::Traverse => {
                false
            }
            Op::Report => false,
            Op::System => inst.imm != SystemValue::SampleMask.to_bits(),
            Op::Interpolate => Interpolation::from_bits(inst.imm).is_some_and(|input| {
                input.mode != InterpolationMode::Flat
                    && matches!(input.place, PixelLocation::Center | PixelLocation::Centroid)
            }),
            _ => true,
        };
        if is_local { Coupling::Pixel } else { Coupling::Warp }
    }
}

fn takes_derivatives(access: TextureAccess) -> bool {
    matches!(access.op, TextureOp::Sample | TextureOp::QueryLod) && access.lod_mode == LodMode::Implicit
}
