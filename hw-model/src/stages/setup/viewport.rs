//! The viewport transform and the outcodes, for eight vertices at a time.

use bytemuck::{Pod, Zeroable, cast};
use tuff_isa::LANES;
use tuff_spec::limits::SUB_PIXEL_BITS;
use tuff_spec::state::{Rasteriser, Rect, Viewport};
use wide::{CmpGe, CmpGt, CmpLe, CmpLt, f32x4, f32x8, i32x8};

use crate::stages::raster::Bounds;

pub const SUB_PIXELS: f32 = (1 << SUB_PIXEL_BITS) as f32;
/// Primitives are only clipped in x and y if they leave these pixel coordinates. With the widest points and lines
/// added the span is 2^15 pixels, which keeps the rasteriser's edge steps in 32 bits.
pub const GUARD_BAND: [f32; 2] = [-7168.0, 23552.0];

/// The reasons for which a vertex is outside.
pub mod outcode {
    /// Four bits: left, right, top, bottom.
    pub const SIDES: u32 = 0xf;
    pub const NEAR: u32 = 1 << 4;
    pub const FAR: u32 = 1 << 5;
    pub const BEHIND: u32 = 1 << 6;
    /// Unlike the others, this stands for several planes.
    pub const GUARD_BAND: u32 = 1 << 7;
    /// The first of eight bits for each.
    pub const CLIP_DISTANCE: u32 = 1 << 8;
    pub const CULL_DISTANCE: u32 = 1 << 16;
}

/// A vertex on the screen.
#[repr(C, align(16))]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Projected {
    /// In sub-pixels.
    pub position: [i32; 2],
    pub depth: f32,
    pub inverse_w: f32,
}

#[derive(Clone, Copy)]
pub struct Transform {
    /// To sub-pixels in x and y, and to depth.
    pub scale: [f32; 3],
    pub offset: [f32; 3],
    pub clips_depth: bool,
    /// The near plane's z, over w.
    pub near: f32,
    /// The scissor within the pass's area and the viewport. It stands in for clipping triangles to the view's sides.
    pub scissor: Bounds,
}

impl Transform {
    pub fn new(viewport: &Viewport, scissor: Rect, area: Bounds, rasteriser: &Rasteriser) -> Transform {
        let Viewport { x, y, width, height, min_depth, max_depth, .. } = *viewport;
        // The first pixel whose centre is not before `edge`.
        let pixel = |edge: f32| (edge - 0.5).ceil() as i32;
        let view = Bounds {
            min: [x.min(x + width), y.min(y + height)].map(pixel),
            end: [x.max(x + width), y.max(y + height)].map(pixel),
        };
        let scissor = Bounds::from(scissor).intersect(area).intersect(view);
        let (near, depth_scale, depth_offset) = if rasteriser.is_depth_symmetric {
            (-1.0, (max_depth - min_depth) * 0.5, (max_depth + min_depth) * 0.5)
        } else {
            (0.0, max_depth - min_depth, min_depth)
        };
        Transform {
            scale: [width * 0.5 * SUB_PIXELS, height * 0.5 * SUB_PIXELS, depth_scale],
            offset: [(x + width * 0.5) * SUB_PIXELS, (y + height * 0.5) * SUB_PIXELS, depth_offset],
            clips_depth: rasteriser.clips_depth,
            near,
            scissor,
        }
    }

    /// Projects clip-space x, y, z and w, and gives the outcodes.
    #[inline(always)]
    pub fn project(&self, clip: [[f32; LANES]; 4]) -> ([Projected; LANES], [u32; LANES]) {
        let [x, y, z, w]: [f32x8; 4] = cast(clip);
        let onto = |axis: usize, value: f32x8| value / w * self.scale[axis] + self.offset[axis];
        let screen = [onto(0, x), onto(1, y)];
        let [low, high] =
            [f32x8::splat(GUARD_BAND[0] * SUB_PIXELS), f32x8::splat(GUARD_BAND[1] * SUB_PIXELS)];
        let is_guarded = |value: f32x8| value.cmp_ge(low) & value.cmp_le(high);
        let depth_planes = if self.clips_depth { u32::MAX } else { 0 };
        let tests = [
            (x.cmp_lt(-w), 1),
            (x.cmp_gt(w), 2),
            (y.cmp_lt(-w), 4),
            (y.cmp_gt(w), 8),
            (z.cmp_lt(w * self.near), outcode::NEAR & depth_planes),
            (z.cmp_gt(w), outcode::FAR & depth_planes),
            (!w.cmp_gt(f32x8::ZERO), outcode::BEHIND),
            (!(is_guarded(screen[0]) & is_guarded(screen[1])), outcode::GUARD_BAND),
        ];
        let mut outcodes = i32x8::ZERO;
        for (is_outside, code) in tests {
            outcodes |= cast::<f32x8, i32x8>(is_outside) & i32x8::splat(code as i32);
        }
        // The clamp is for the clipper's vertices, which rounding may leave just outside, and for NaN.
        let snap = |value: f32x8| cast::<i32x8, f32x8>(value.max(low).min(high).fast_round_int());
        let [x, y, depth, inverse_w]: [[f32x4; 2]; 4] =
            cast([snap(screen[0]), snap(screen[1]), onto(2, z), f32x8::ONE / w]);
        let half = |half: usize| f32x4::transpose([x[half], y[half], depth[half], inverse_w[half]]);
        (cast([half(0), half(1)]), cast(outcodes))
    }

    /// Projects up to eight points, to the bits that [`Transform::project`] gives.
    pub fn project_points(
        &self,
        points: impl Iterator<Item = [f32; 4]>,
    ) -> ([Projected; LANES], [u32; LANES]) {
        let mut clip = [[1.0; LANES]; 4];
        for (lane, point) in points.take(LANES).enumerate() {
            (0..4).for_each(|axis| clip[axis][lane] = point[axis]);
        }
        self.project(clip)
    }
}
