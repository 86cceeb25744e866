//! The slab test of a ray against boxes. It errs only towards hits.
//!
//! The triangle test moves a corner by a few roundings of its own coordinates, and of the ray's origin. The builder
//! widens each box for the first, and [`offsets`] widens it for the second.

use tuff_isa::{Builder, Elem, LANES, Type, Value};

/// More than the sum of those roundings, relative to the largest coordinate.
pub const SLACK: f32 = 1.0 / (1 << 20) as f32;
/// A component of a direction counts as at least this much of the longest, so that its inverse is finite.
const LEAST_SLOPE: f32 = 1.0 / (1u64 << 40) as f32;
const INVERSE_RANGE: f32 = 1e30;
const PLANE_BYTES: u32 = size_of::<[f32; LANES]>() as u32;

/// On each axis, a plane at `p` is met at `p * inverse + offset`. The near planes come first, and then the far ones.
#[derive(Clone, Copy)]
pub struct Slabs {
    /// As [`near_plane`] gives them, widened to pointers.
    pub near_planes: [Value; 3],
    pub inverses: [[Value; 3]; 2],
    pub offsets: [[Value; 3]; 2],
}

pub fn sign_bit(b: &mut Builder, x: Value) -> Value {
    let bits = b.bitcast(x, Elem::I32);
    b.and(bits, i32::MIN)
}

/// Changes the sign of `x` where `sign` has its bit.
pub fn flip(b: &mut Builder, x: Value, sign: Value) -> Value {
    let bits = b.bitcast(x, Elem::I32);
    let flipped = b.xor(bits, sign);
    b.bitcast(flipped, Elem::F32)
}

/// The bytes from an axis's least planes to those that a ray with this [`sign_bit`] meets first.
pub fn near_plane(b: &mut Builder, sign: Value) -> Value {
    b.lshr(sign, 31 - PLANE_BYTES.ilog2())
}

/// The inverse of a component's magnitude, which is neither zero nor infinite.
pub fn inverse_magnitude(b: &mut Builder, magnitude: Value, longest: Value) -> Value {
    let least = b.fma(longest, LEAST_SLOPE, 1.0 / INVERSE_RANGE);
    let raised = b.fmax(magnitude, least);
    let finite = b.fmin(raised, INVERSE_RANGE);
    b.fdiv(1.0, finite)
}

/// The offsets of the near and the far plane, for an origin that is flipped as its direction would have to be to point
/// up the axis. They are finite, so that no distance is NaN. `reach` is the origin's largest coordinate.
pub fn offsets(b: &mut Builder, origin: Value, inverse_magnitude: Value, reach: Value) -> [Value; 2] {
    let behind = b.fneg(origin);
    [-1.0f32, 1.0].map(|side| {
        let moved = b.fma(reach, side * SLACK, behind);
        let offset = b.fmul(moved, inverse_magnitude);
        // An origin that is NaN misses everything.
        if side < 0.0 {
            let finite = b.fmin(offset, f32::MAX);
            b.fmax(finite, f32::MIN)
        } else {
            b.fclamp(offset, f32::MIN, f32::MAX)
        }
    })
}

impl Slabs {
    /// Gives where the boxes are entered, and which are hit within `range`. With a vector type, `planes` is a node, and
    /// each lane tests a child. With a scalar type it is one child's first plane, and each lane tests a ray.
    pub fn test(&self, b: &mut Builder, ty: Type, planes: Value, range: [Value; 2]) -> (Value, Value) {
        let nears = self.near_planes.map(|offset| b.iadd(planes, offset));
        // An axis's two rows of planes share a cache line, so one bit tells them apart.
        let fars = nears.map(|near| b.xor(near, PLANE_BYTES));
        let [near, far] = [0, 1].map(|side| {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                let plane = b.load(ty, [nears, fars][side][axis], axis * 2 * PLANE_BYTES as usize);
                b.fma(plane, self.inverses[side][axis], self.offsets[side][axis])
            });
            let mut tighter = |p, q| if side == 0 { b.fmax(p, q) } else { b.fmin(p, q) };
            let (first, second) = (tighter(x, y), tighter(z, range[side]));
            tighter(first, second)
        });
        (near, b.fle(near, far))
    }
}
