//! The tiles of a pass, and which of them a primitive touches.

use std::ops::Range;

use tuff_spec::limits::SUB_PIXEL_BITS;

use super::Bounds;

/// A tile's colour and depth fit the first-level cache.
pub const TILE_SIDE: i32 = 64;

/// The tiles that cover a pass's area, numbered in rows.
#[derive(Clone, Copy, Default)]
pub struct TileGrid {
    area: Bounds,
    first: [i32; 2],
    columns: usize,
    pub count: usize,
}

impl TileGrid {
    /// `area` has no negative coordinates.
    pub fn new(area: Bounds) -> TileGrid {
        if area.is_empty() {
            return TileGrid::default();
        }
        let first = area.min.map(|min| min / TILE_SIDE);
        let [columns, rows] =
            [0, 1].map(|axis| ((area.end[axis] - 1) / TILE_SIDE + 1 - first[axis]) as usize);
        TileGrid { area, first, columns, count: columns * rows }
    }

    pub fn bounds(&self, tile: usize) -> Bounds {
        let place = [tile % self.columns, tile / self.columns];
        let min = [0, 1].map(|axis| (self.first[axis] + place[axis] as i32) * TILE_SIDE);
        Bounds { min, end: min.map(|min| min + TILE_SIDE) }.intersect(self.area)
    }

    /// The column or row of a pixel of the area.
    #[inline(always)]
    fn place(&self, axis: usize, pixel: i32) -> usize {
        (pixel as u32 / TILE_SIDE as u32 - self.first[axis] as u32) as usize
    }

    /// The tile that holds all of `bounds`, if one does.
    #[inline(always)]
    pub(super) fn only_tile(&self, Bounds { min, end }: Bounds) -> Option<usize> {
        let spread = (min[0] ^ (end[0] - 1)) | (min[1] ^ (end[1] - 1));
        (spread < TILE_SIDE).then(|| self.place(1, min[1]) * self.columns + self.place(0, min[0]))
    }

    /// For each row, the tiles in which the convex shape with these `corners` may cover a sample within `bounds`.
    #[inline(always)]
    pub(super) fn touched(
        self,
        corners: [[i32; 2]; 4],
        Bounds { min, end }: Bounds,
    ) -> impl Iterator<Item = Range<usize>> {
        // Testing the edges costs more than a tile or two that turn out to be empty.
        let is_large = end[0] - min[0] > TILE_SIDE && end[1] - min[1] > TILE_SIDE;
        (self.place(1, min[1])..self.place(1, end[1] - 1) + 1).map(move |row| {
            let (mut left, mut right) = (min[0], end[0] - 1);
            if is_large {
                let [least, greatest] = extent_in_row(&corners, (self.first[1] + row as i32) * TILE_SIDE);
                (left, right) = (left.max(least), right.min(greatest));
            }
            let start = row * self.columns;
            if left > right { 0..0 } else { start + self.place(0, left)..start + self.place(0, right) + 1 }
        })
    }
}

/// The first and the last pixel column that a convex shape reaches in the row of tiles that starts at `top`.
fn extent_in_row(corners: &[[i32; 2]; 4], top: i32) -> [i32; 2] {
    let [top, bottom] = [top, top + TILE_SIDE].map(|y| y << SUB_PIXEL_BITS);
    let (mut least, mut greatest) = (i32::MAX, i32::MIN);
    for (side, &[x, y]) in corners.iter().enumerate() {
        let [next_x, next_y] = corners[(side + 1) % corners.len()];
        if y.max(next_y) < top || y.min(next_y) > bottom {
            continue;
        }
        // A level side is covered by its own start and by the next side's.
        let slope = if y == next_y { 0.0 } else { f64::from(next_x - x) / f64::from(next_y - y) };
        for end_y in [y, next_y] {
            let end_x = x + (f64::from(end_y.clamp(top, bottom) - y) * slope) as i32;
            (least, greatest) = (least.min(end_x - 1), greatest.max(end_x + 1));
        }
    }
    [least >> SUB_PIXEL_BITS, greatest >> SUB_PIXEL_BITS]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thin_diagonal_touches_only_the_tiles_along_it() {
        let area = Bounds { min: [0; 2], end: [4096; 2] };
        let corners = [[0, 32], [4064, 4096], [4063, 4096], [0, 33]]
            .map(|corner| corner.map(|it| it << SUB_PIXEL_BITS));
        let rows: Vec<_> = TileGrid::new(area).touched(corners, area).collect();
        let expected = (0..64usize).map(|row| 64 * row + row.saturating_sub(1)..64 * row + row + 1);
        assert_eq!(rows, expected.collect::<Vec<_>>());
    }
}
