//! Axis-aligned bounding boxes, in vectors of four. The fourth lane is its owner's to use.

use wide::f32x4;

use crate::ray::SLACK;

#[derive(Clone, Copy)]
pub struct Aabb {
    pub min: f32x4,
    pub max: f32x4,
}

pub fn point([x, y, z]: [f32; 3]) -> f32x4 {
    f32x4::from([x, y, z, 0.0])
}

impl Aabb {
    pub const EMPTY: Aabb =
        Aabb { min: f32x4::new([f32::INFINITY; 4]), max: f32x4::new([f32::NEG_INFINITY; 4]) };

    #[inline]
    pub fn at(point: f32x4) -> Aabb {
        Aabb { min: point, max: point }
    }

    #[inline]
    pub fn union(self, other: Aabb) -> Aabb {
        Aabb { min: self.min.fast_min(other.min), max: self.max.fast_max(other.max) }
    }

    /// Also if it has a NaN.
    #[inline]
    pub fn is_empty(self) -> bool {
        wide::CmpLe::cmp_le(self.min, self.max).move_mask() & 0b111 != 0b111
    }

    #[inline]
    pub fn sides(self) -> [f32; 3] {
        let [x, y, z, _] = (self.max - self.min).to_array();
        [x, y, z]
    }

    #[inline]
    pub fn half_area(self) -> f32 {
        let [x, y, z] = self.sides();
        x * y + y * z + z * x
    }

    #[inline]
    pub fn clamped(self, limit: f32) -> Aabb {
        let [min, max] = [self.min, self.max]
            .map(|corner| corner.fast_max(f32x4::splat(-limit)).fast_min(f32x4::splat(limit)));
        Aabb { min, max }
    }

    /// Wider by what the ray unit's arithmetic may move its contents, and finite.
    pub fn padded(self) -> Aabb {
        /// A box that is a point at the origin must have a size too.
        const LEAST: f32 = 1e-30;
        if self.is_empty() {
            return Aabb::EMPTY;
        }
        let finite = self.clamped(f32::MAX);
        let reaches = finite.min.abs().fast_max(finite.max.abs()).to_array();
        // One infinite side says nothing of how finely the others are placed.
        let reach =
            reaches[..3].iter().filter(|&&reach| reach < f32::MAX).fold(0.0, |most, &reach| reach.max(most));
        let padding = f32x4::splat(reach * SLACK + LEAST);
        Aabb { min: finite.min - padding, max: finite.max + padding }.clamped(f32::MAX)
    }
}
