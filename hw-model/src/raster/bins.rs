//! Each worker bins into lists of its own. A tile merges the workers' lists back into API order.

use smallvec::SmallVec;

use super::{Bounds, Primitive};
use crate::geometry::vertices::{ROW_BYTES, Row};
use crate::host::{CACHE_LINE, prefetch};
use crate::sm::address_of;

/// A tile's colour and depth fit the first-level cache.
pub const TILE_SIDE: i32 = 64;
const PAGE_ROWS: usize = (256 << 10) / ROW_BYTES;
/// What an emptied list may keep of its memory, so that a moving mesh does not leave every tile large.
const KEPT_ENTRIES: usize = 2048;
const GROWTH: usize = 64;
const LOOK_AHEAD: usize = 4;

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

    #[inline(always)]
    fn place(&self, axis: usize, pixel: i32) -> usize {
        (pixel as u32 / TILE_SIDE as u32 - self.first[axis] as u32) as usize
    }
}

#[derive(Clone, Copy)]
struct Entry {
    tag: Tag,
    primitive: u32,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Bins {
    grid: TileGrid,
    /// Those past `primitive_count` are stale. Overwriting one costs less than pushing one.
    primitives: Vec<Primitive>,
    primitive_count: usize,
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
        self.primitive_count = 0;
        self.pages.retain(|page| page.capacity() == PAGE_ROWS);
        self.pages.iter_mut().for_each(Vec::clear);
        (self.grid, self.page, self.list_and_vertex_bytes) = (grid, 0, 0);
    }

    pub fn bytes(&self) -> usize {
        self.list_and_vertex_bytes + self.primitive_count * size_of::<Primitive>()
    }

    pub fn primitive_count(&self) -> usize {
        self.primitive_count
    }

    pub fn entries(&self, tile: usize) -> usize {
        self.lists[tile].len()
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

    /// Lists a new primitive in the tiles that `bounds` touch. Gives its place, and the number of entries.
    #[inline(always)]
    pub fn insert(&mut self, tag: Tag, Bounds { min, end }: Bounds) -> (&mut Primitive, usize) {
        let (index, grid) = (self.primitive_count, self.grid);
        if index == self.primitives.len() {
            self.primitives.resize(index + GROWTH, Primitive::default());
        }
        self.primitive_count += 1;
        let entry = Entry { tag, primitive: index as u32 };
        let (first, last) = (
            [grid.place(0, min[0]), grid.place(1, min[1])],
            [grid.place(0, end[0] - 1), grid.place(1, end[1] - 1)],
        );
        let mut entries = 1;
        if (first[0] == last[0]) & (first[1] == last[1]) {
            self.list(first[1] * grid.columns + first[0], entry);
        } else {
            entries = (last[0] + 1 - first[0]) * (last[1] + 1 - first[1]);
            for row in first[1]..last[1] + 1 {
                (first[0]..last[0] + 1).for_each(|column| self.list(row * grid.columns + column, entry));
            }
        }
        self.list_and_vertex_bytes += entries * size_of::<Entry>();
        (&mut self.primitives[index], entries)
    }

    #[inline(always)]
    fn list(&mut self, tile: usize, entry: Entry) {
        let list = &mut self.lists[tile];
        if list.is_empty() {
            self.touched.push(tile as u32);
        }
        list.push(entry);
    }
}

/// The primitives that one batch has in one tile.
pub struct BinnedBatch<'a> {
    pub draw: u32,
    length: usize,
    /// They start with the batch's own.
    entries: &'a [Entry],
    primitives: &'a [Primitive],
}

impl<'a> Iterator for BinnedBatch<'a> {
    type Item = &'a Primitive;

    /// What lies in one tile is scattered over the bins, so it is fetched well ahead.
    #[inline(always)]
    fn next(&mut self) -> Option<&'a Primitive> {
        self.length = self.length.checked_sub(1)?;
        if let Some(later) = self.entries.get(LOOK_AHEAD) {
            let address =
                address_of(self.primitives) + u64::from(later.primitive) * size_of::<Primitive>() as u64;
            (0..3).for_each(|line| prefetch(address + line * CACHE_LINE));
        }
        Some(&self.primitives[self.entries.split_off_first()?.primitive as usize])
    }
}

/// The batches that any of the workers binned in `tile`. Each worker took its batches in order.
pub fn batches_in_order<'a>(
    bins: &[&'a Bins],
    tile: usize,
) -> impl Iterator<Item = BinnedBatch<'a>> + use<'a> {
    let mut queues: SmallVec<[(&[Entry], &[Primitive]); 8]> =
        bins.iter().map(|bins| (&bins.lists[tile][..], &bins.primitives[..])).collect();
    std::iter::from_fn(move || {
        queues.retain(|(entries, _)| !entries.is_empty());
        let (rest, primitives) = queues.iter_mut().min_by_key(|(entries, _)| entries[0].tag.sequence)?;
        let (entries, Tag { sequence, draw }) = (*rest, rest[0].tag);
        let length = entries.iter().take_while(|entry| entry.tag.sequence == sequence).count();
        *rest = &entries[length..];
        Some(BinnedBatch { draw, length, entries, primitives })
    })
}
