//! Coverage from integer edge functions, by tile, block and warp.

use tuff_spec::limits::SUB_PIXEL_BITS;
use wide::i32x8;

use super::{Bounds, Coverage, LANE_X, LANE_Y, Primitive, TILE_SIDE, WARP_SIZE, sample_locations};
use crate::sm::address_of;

const BLOCK_SIDE: i32 = 16;
const TILE_WARPS: usize = (TILE_SIDE * TILE_SIDE / WARP_SIZE[0] / WARP_SIZE[1]) as usize;
/// A list is shaded once it is this long, while it and its primitives are still in the cache.
const FULL_WARPS: usize = 128;
/// An edge changes by less than this across a tile, so clamping it here changes no sign.
const EDGE_LIMIT: i64 = 1 << 30;
/// One in the lowest bit of each sample's byte.
const EACH_SAMPLE: u64 = 0x0101_0101_0101_0101;
/// The lanes in a warp's first `n` columns, and in its first `n` rows.
const COLUMNS: [u8; 5] = [0, 0x05, 0x0f, 0x5f, 0xff];
const ROWS: [u8; 3] = [0, 0x33, 0xff];

/// Eight pixels of one primitive, to be shaded.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Warp {
    /// The host address of the [`Primitive`].
    pub primitive: u64,
    /// Byte `s` holds the lanes whose sample `s` is covered.
    pub coverage: u64,
    pub x: i32,
    pub y: i32,
    /// When samples are shaded apart: the sample, whose lanes are then in the first byte of `coverage`.
    pub sample: u32,
}

pub struct WarpList {
    /// Has room for one more primitive than a full list.
    warps: Box<[Warp]>,
    len: usize,
    per_sample: Vec<Warp>,
}

impl Default for WarpList {
    fn default() -> WarpList {
        WarpList {
            warps: vec![Warp::default(); FULL_WARPS + TILE_WARPS + 1].into(),
            len: 0,
            per_sample: Vec::new(),
        }
    }
}

/// The edges of a shape, scaled to whole pixels. A sample is inside where all are at least zero.
struct Edges<const SIDES: usize, const SAMPLES: usize> {
    /// The pixel that `values` are for.
    origin: [i32; 2],
    steps: [[i32; 2]; SIDES],
    values: [[i32; SAMPLES]; SIDES],
}

impl<const SIDES: usize, const SAMPLES: usize> Edges<SIDES, SAMPLES> {
    #[inline(always)]
    fn new(corners: &[[i32; 2]; 4], origin: [i32; 2]) -> Self {
        let mut edges = Edges { origin, steps: [[0; 2]; SIDES], values: [[0; SAMPLES]; SIDES] };
        for side in 0..SIDES {
            let ([x0, y0], [x1, y1]) = (corners[side], corners[(side + 1) % SIDES]);
            let (step_x, step_y) = (y0 - y1, x1 - x0);
            let is_top_left = (step_x > 0) | (step_x == 0) & (step_y > 0);
            edges.steps[side] = [step_x, step_y];
            for (value, location) in edges.values[side].iter_mut().zip(sample_locations(SAMPLES as u8)) {
                let sample =
                    |axis: usize| (origin[axis] * 16 + i32::from(location[axis])) << (SUB_PIXEL_BITS - 4);
                let exact = i64::from(step_x) * i64::from(sample(0) - x0)
                    + i64::from(step_y) * i64::from(sample(1) - y0);
                // Whole pixels add multiples of the divisor, so flooring keeps every sign.
                *value = ((exact - i64::from(!is_top_left)) >> SUB_PIXEL_BITS).clamp(-EDGE_LIMIT, EDGE_LIMIT)
                    as i32;
            }
        }
        edges
    }

    #[inline(always)]
    fn change(&self, side: usize, [x, y]: [i32; 2]) -> i32 {
        self.steps[side][0] * (x - self.origin[0]) + self.steps[side][1] * (y - self.origin[1])
    }

    /// Whether all of `block` is inside, or all of it outside; `None` if an edge may cross it.
    #[inline(always)]
    fn classify(&self, block: Bounds) -> Option<bool> {
        let mut is_inside = true;
        for side in 0..SIDES {
            let corner = |is_highest: bool| {
                [0, 1].map(|axis| {
                    if (self.steps[side][axis] > 0) == is_highest {
                        block.end[axis] - 1
                    } else {
                        block.min[axis]
                    }
                })
            };
            let (lowest, highest) = (self.change(side, corner(false)), self.change(side, corner(true)));
            if self.values[side].iter().all(|value| value + highest < 0) {
                return Some(false);
            }
            is_inside &= self.values[side].iter().all(|value| value + lowest >= 0);
        }
        is_inside.then_some(true)
    }

    /// Each edge's change from a warp's first pixel to each of its lanes.
    #[inline(always)]
    fn lane_changes(&self) -> [i32x8; SIDES] {
        // Lanes are at most three steps away, and masks are cheaper than products.
        let has = |lanes: [i8; 8], bit: i8| i32x8::from(lanes.map(|lane| -i32::from(lane & bit != 0)));
        self.steps.map(|[x, y]| {
            let (x, y) = (i32x8::splat(x), i32x8::splat(y));
            (x & has(LANE_X, 1)) + ((x + x) & has(LANE_X, 2)) + (y & has(LANE_Y, 1))
        })
    }

    #[inline(always)]
    fn coverage(&self, lane_changes: &[i32x8; SIDES], warp: [i32; 2]) -> u64 {
        let mut outside = 0;
        for sample in 0..SAMPLES {
            let signs = (0..SIDES).fold(i32x8::ZERO, |signs, side| {
                signs
                    | (lane_changes[side] + i32x8::splat(self.values[side][sample] + self.change(side, warp)))
            });
            outside |= (signs.move_mask() as u64) << (8 * sample);
        }
        !outside
    }
}

impl WarpList {
    pub fn is_full(&self) -> bool {
        self.len >= FULL_WARPS
    }

    /// Empties the list, and gives its warps.
    pub fn take(&mut self, is_per_sample: bool) -> &[Warp] {
        let warps = &self.warps[..std::mem::take(&mut self.len)];
        if !is_per_sample {
            return warps;
        }
        self.per_sample.clear();
        self.per_sample.extend(warps.iter().flat_map(|warp| {
            let samples = (0..).zip(warp.coverage.to_le_bytes()).filter(|&(_, lanes)| lanes != 0);
            samples.map(|(sample, lanes)| Warp { sample, coverage: lanes.into(), ..*warp })
        }));
        &self.per_sample
    }

    /// The form of a sample mask that [`WarpList::rasterise`] takes.
    pub fn enabled_samples(samples: u8, sample_mask: u8) -> u64 {
        (0..samples).filter(|sample| sample_mask >> sample & 1 != 0).map(|sample| 0xff << (8 * sample)).sum()
    }

    /// Appends the warps that `primitive` covers in `tile`. The list must not be full.
    #[inline]
    pub fn rasterise(&mut self, primitive: &Primitive, tile: Bounds, samples: u8, enabled: u64) {
        let bounds = primitive.bounds.intersect(tile);
        match (primitive.shape.sides, samples) {
            (3, 1) => self.cover::<3, 1>(primitive, bounds, enabled),
            (3, 4) => self.cover::<3, 4>(primitive, bounds, enabled),
            (3, _) => self.cover::<3, 8>(primitive, bounds, enabled),
            (_, 1) => self.cover::<4, 1>(primitive, bounds, enabled),
            _ if primitive.shape.coverage != Coverage::Samples => {
                let first = self.len;
                self.cover::<4, 1>(primitive, bounds, u8::MAX.into());
                self.warps[first..self.len]
                    .iter_mut()
                    .for_each(|warp| warp.coverage = (warp.coverage * EACH_SAMPLE) & enabled);
            }
            (_, 4) => self.cover::<4, 4>(primitive, bounds, enabled),
            (_, _) => self.cover::<4, 8>(primitive, bounds, enabled),
        }
    }

    fn cover<const SIDES: usize, const SAMPLES: usize>(
        &mut self,
        primitive: &Primitive,
        bounds: Bounds,
        enabled: u64,
    ) {
        let origin = first_warp(bounds);
        let edges = Edges::<SIDES, SAMPLES>::new(&primitive.shape.corners, origin);
        let lane_changes = edges.lane_changes();
        let tested = |warp| edges.coverage(&lane_changes, warp) & enabled;
        let primitive = address_of(primitive);
        if (bounds.end[0] - origin[0] <= BLOCK_SIDE) & (bounds.end[1] - origin[1] <= BLOCK_SIDE) {
            return self.push_warps(primitive, bounds, tested);
        }
        match edges.classify(bounds) {
            Some(true) => return self.push_warps(primitive, bounds, |_| enabled),
            Some(false) => return,
            None => {}
        }
        for y in (origin[1]..bounds.end[1]).step_by(BLOCK_SIDE as usize) {
            for x in (origin[0]..bounds.end[0]).step_by(BLOCK_SIDE as usize) {
                let block = Bounds { min: [x, y], end: [x + BLOCK_SIDE, y + BLOCK_SIDE] }.intersect(bounds);
                match edges.classify(block) {
                    Some(true) => self.push_warps(primitive, block, |_| enabled),
                    Some(false) => {}
                    None => self.push_warps(primitive, block, tested),
                }
            }
        }
    }

    #[inline(always)]
    fn push_warps(&mut self, primitive: u64, bounds: Bounds, coverage: impl Fn([i32; 2]) -> u64) {
        let lanes_within = |table: &[u8], axis: usize, start: i32| {
            let before = |pixel: i32| table[(pixel - start).clamp(0, WARP_SIZE[axis]) as usize];
            before(bounds.end[axis]) & !before(bounds.min[axis])
        };
        let ([left, mut y], mut len) = (first_warp(bounds), self.len);
        let mut x = left;
        // One loop for both axes, so that a tiny triangle costs one branch that is hard to predict.
        while y < bounds.end[1] {
            let lanes = lanes_within(&COLUMNS, 0, x) & lanes_within(&ROWS, 1, y);
            let coverage = coverage([x, y]) & (u64::from(lanes) * EACH_SAMPLE);
            self.warps[len] = Warp { primitive, coverage, x, y, sample: 0 };
            len += usize::from(coverage != 0);
            let ends_row = x + WARP_SIZE[0] >= bounds.end[0];
            x = std::hint::select_unpredictable(ends_row, left, x + WARP_SIZE[0]);
            y += i32::from(ends_row) * WARP_SIZE[1];
        }
        self.len = len;
    }
}

#[inline(always)]
fn first_warp(bounds: Bounds) -> [i32; 2] {
    [bounds.min[0] & -WARP_SIZE[0], bounds.min[1] & -WARP_SIZE[1]]
}
