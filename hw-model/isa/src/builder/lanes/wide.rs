//! Finds the 64-bit addresses that are affine, though they are made from 32-bit indices that might wrap.

use super::linear_stride;
use crate::builder::Builder;
use crate::{Args, Elem, LANES, Op, Value};

/// How far back an address is searched for its ramp.
const MAX_DEPTH: u32 = 8;

impl Builder {
    /// The first lane and the stride of an i64 that is affine, provided that each of the `conditions` that this adds
    /// holds at run time.
    pub fn wide_affine(&mut self, value: Value, conditions: &mut Args) -> Option<(Value, i64)> {
        self.search_wide(value, conditions, MAX_DEPTH)
    }

    fn search_wide(&mut self, value: Value, conditions: &mut Args, depth: u32) -> Option<(Value, i64)> {
        if let Some(scalar) = self.uniform(value) {
            return Some((scalar, 0));
        }
        let (inst, depth) = (self.function.inst(value).clone(), depth.checked_sub(1)?);
        match inst.op {
            Op::IAdd | Op::IMul | Op::Shl => {
                let left = self.search_wide(inst.args[0], conditions, depth)?;
                let right = self.search_wide(inst.args[1], conditions, depth)?;
                let strides = &mut |index: usize| Some([left.1, right.1][index]);
                let stride = linear_stride(inst.op, Elem::I64, self.known(inst.args[1]), strides)?;
                Some((self.lanewise(inst.op, Elem::I64, &[left.0, right.0], 0), stride))
            }
            Op::SConvert | Op::UConvert if self.ty(inst.args[0]).elem == Elem::I32 => {
                let (first, stride) = self.affine(inst.args[0]).filter(|&(_, stride)| stride > 0)?;
                let last_step = stride.checked_mul(LANES as i32 - 1)?;
                conditions.push(self.ule(first, i32::MAX - last_step));
                Some((self.uconvert(first, Elem::I64), stride.into()))
            }
            _ => None,
        }
    }
}
