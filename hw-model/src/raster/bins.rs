//! Each worker bins into lists of its own. A tile merges the workers' lists back into API order.

use smallvec::SmallVec;

use super::{Bounds, Primitive};
use crate::geometry::vertices::{ROW_BYTES, Row};
use crate::sm::address_of;

/// A tile's colour and depth fit the first-level cache.
pub const TILE_SIDE: i32 = 64;
const PAGE_ROWS: usize = (256 << 10) / ROW_BYTES;
/// What an emptied list may keep of its memory, so that a moving mesh does not leave every tile large.
const KEPT_ENTRIES: usize = 2048;

/// Where primitives come from.
#[derive(Clone, Copy)]
pub struct Tag {
    /// The batch's place in API order.
    pub sequence: u32,
    pub draw: u32,
}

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

    #[inline]
    fn place(&self, axis: usize, pixel: i32) -> usize {
        (pixel as u32 / TILE_SIDE as u32 - self.first[axis] as u32) as usize
    }
}

#[derive(Clone, Copy)]
struct Entry {
    sequence: u32,
    primitive: u32,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Bins {
    grid: TileGrid,
    primitives: Vec<Primitive>,
    lists: Vec<Vec<Entry>>,
    /// The tiles whose lists are not empty.
    touched: Vec<u32>,
    /// Shaded vertices. A page never grows, because primitives hold addresses in it.
    pages: Vec<Vec<Row>>,
    page: usize,
    list_and_vertex_bytes: usize,
}

impl Bins {
    /// Empties the bins, for tiles of `grid`.
    pub fn reset(&mut self, grid: TileGrid) {
        for tile in self.touched.drain(..) {
            let list = &mut self.lists[tile as usize];
            list.clear();
            list.shrink_to(KEPT_ENTRIES);
        }
        if self.lists.len() < grid.count {
            self.lists.resize_with(grid.count, Vec::new);
        }
        self.primitives.clear();
        self.pages.retain(|page| page.capacity() == PAGE_ROWS);
        self.pages.iter_mut().for_each(Vec::clear);
        (self.grid, self.page, self.list_and_vertex_bytes) = (grid, 0, 0);
    }

    pub fn bytes(&self) -> usize {
        self.list_and_vertex_bytes + size_of_val(&self.primitives[..])
    }

    pub fn primitive_count(&self) -> usize {
        self.primitives.len()
    }

    pub fn touched(&self) -> &[u32] {
        &self.touched
    }

    /// The address that the next [`Bins::keep_vertices`] will put as many rows at.
    pub fn reserve_vertices(&mut self, rows: usize) -> u64 {
        while self.pages.get(self.page).is_some_and(|page| page.capacity() - page.len() < rows) {
            self.page += 1;
        }
        if self.page == self.pages.len() {
            self.pages.push(Vec::with_capacity(rows.max(PAGE_ROWS)));
        }
        address_of(self.pages[self.page].spare_capacity_mut())
    }

    pub fn keep_vertices(&mut self, rows: &[Row]) {
        self.pages[self.page].extend_from_slice(rows);
        self.list_and_vertex_bytes += size_of_val(rows);
    }

    /// Gives the number of entries that it made.
    #[inline(always)]
    pub fn insert(&mut self, sequence: u32, primitive: Primitive) -> usize {
        let before = self.list_and_vertex_bytes;
        let entry = Entry { sequence, primitive: self.primitives.len() as u32 };
        let Bounds { min, end } = primitive.bounds;
        self.primitives.push(primitive);
        let grid = self.grid;
        for row in grid.place(1, min[1])..grid.place(1, end[1] - 1) + 1 {
            for column in grid.place(0, min[0])..grid.place(0, end[0] - 1) + 1 {
                let tile = row * grid.columns + column;
                let list = &mut self.lists[tile];
                if list.is_empty() {
                    self.touched.push(tile as u32);
                }
                list.push(entry);
                self.list_and_vertex_bytes += size_of::<Entry>();
            }
        }
        (self.list_and_vertex_bytes - before) / size_of::<Entry>()
    }
}

/// The primitives that any of the workers binned in `tile`. Each worker took its batches in order.
pub fn primitives_in_order<'a>(
    bins: &[&'a Bins],
    tile: usize,
) -> impl Iterator<Item = &'a Primitive> + use<'a> {
    let mut queues: SmallVec<[(&[Entry], &[Primitive]); 8]> =
        bins.iter().map(|bins| (&bins.lists[tile][..], &bins.primitives[..])).collect();
    let batches = std::iter::from_fn(move || {
        queues.retain(|(entries, _)| !entries.is_empty());
        let (entries, primitives) = queues.iter_mut().min_by_key(|(entries, _)| entries[0].sequence)?;
        let length = entries.iter().take_while(|entry| entry.sequence == entries[0].sequence).count();
        let primitives = *primitives;
        Some(entries.split_off(..length)?.iter().map(move |entry| &primitives[entry.primitive as usize]))
    });
    batches.flatten()
}
