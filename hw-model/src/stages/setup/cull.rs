//! The short path for filled triangles: rejects all that it can without a branch, before any plane is worked out.

use bytemuck::cast;
use tuff_spec::limits::SUB_PIXEL_BITS;
use wide::{CmpGt, i32x4};

use super::shapes::doubled_area;
use super::viewport::outcode;
use super::{CULL_DISTANCES, Scratch, Setup};
use crate::base::{Counter, Counters};
use crate::stages::raster::Bounds;

/// A triangle that culling has left.
#[derive(Clone, Copy, Default)]
pub struct Survivor {
    pub bounds: Bounds,
    /// As [`doubled_area`] gives it; zero if the triangle needs clipping.
    pub area: i64,
    /// Its place among the primitives.
    pub place: usize,
}

/// Why triangles are dropped, in the order of the tests.
const REASONS: [Counter; 4] =
    [Counter::CulledOutside, Counter::CulledZeroArea, Counter::CulledFacing, Counter::CulledNoSample];

impl Setup {
    /// Gives the number of survivors, which it leaves in `scratch`. There are fewer than 2^16 triangles.
    #[inline(always)]
    pub(super) fn cull(
        &self,
        triangles: &[[u16; 3]],
        scratch: &mut Scratch,
        counters: &mut Counters,
    ) -> usize {
        let Scratch { points, outcodes, survivors } = scratch;
        if survivors.len() < triangles.len() {
            survivors.resize(triangles.len(), Survivor::default());
        }
        let (points, survivors) = (&points[..], &mut survivors[..]);
        let outcodes = &outcodes[..points.len()];
        let Bounds { min, end } = self.transforms[0].scissor;
        let (scissor_min, scissor_end) = (
            i32x4::from([min[0], min[1], i32::MIN, i32::MIN]),
            i32x4::from([i32::MAX, i32::MAX, end[0], end[1]]),
        );
        let rounding = i32x4::from(Bounds::rounding(self.is_multisampled));
        let culled_signs = [self.culls(self.is_front(-1)), self.culls(self.is_front(1))];
        let (mut count, mut clipped) = (0, 0);
        // A 16-bit tally for each reason, of the triangles that it or an earlier one dropped.
        let mut tallies = 0u64;
        for (place, &[a, b, c]) in triangles.iter().enumerate() {
            let (a, b, c) = (usize::from(a), usize::from(b), usize::from(c));
            let corners: [i32x4; 3] = [cast(points[a]), cast(points[b]), cast(points[c])];
            let (all, any) =
                (outcodes[a] & outcodes[b] & outcodes[c], outcodes[a] | outcodes[b] | outcodes[c]);
            let area = doubled_area([points[a].position, points[b].position, points[c].position]);
            let low = corners[0].min(corners[1]).min(corners[2]).to_array();
            let high = corners[0].max(corners[1]).max(corners[2]).to_array();
            let bounds =
                (i32x4::from([low[0], low[1], high[0], high[1]]) + rounding) >> SUB_PIXEL_BITS as i32;
            let [left, top, right, bottom] = bounds.max(scissor_min).min(scissor_end).to_array();
            let has_room =
                i32x4::from([right, bottom, right, bottom]).cmp_gt(i32x4::from([left, top, left, top]));

            let is_outside = all & !outcode::GUARD_BAND != 0;
            let is_plain = any & !(CULL_DISTANCES | outcode::SIDES) == 0;
            let is_flat = is_outside | is_plain & (area == 0);
            let faces_away = is_flat | is_plain & culled_signs[usize::from(area > 0)];
            let is_dropped = faces_away | is_plain & (has_room.move_mask() != 0xf);
            tallies += u64::from(is_outside)
                | u64::from(is_flat) << 16
                | u64::from(faces_away) << 32
                | u64::from(is_dropped) << 48;
            clipped += u64::from(!is_plain & !is_outside);
            let bounds = Bounds { min: [left, top], end: [right, bottom] };
            survivors[count] = Survivor { bounds, area: area & -i64::from(is_plain), place };
            count += usize::from(!is_dropped);
        }
        let tally = |reason: usize| tallies >> (16 * reason) & 0xffff;
        for (index, reason) in REASONS.into_iter().enumerate() {
            counters[reason] += tally(index) - index.checked_sub(1).map_or(0, tally);
        }
        counters[Counter::ClipperOutputs] += triangles.len() as u64 - tally(0) - clipped;
        count
    }
}
