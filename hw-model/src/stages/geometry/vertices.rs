//! How shaded vertices and their primitives are stored between stages.
//!
//! A block holds eight vertices, with one row for each stored slot, so a warp writes whole vectors.

use std::collections::TryReserveError;

use tuff_isa::LANES;
use tuff_isa::shader::SlotSet;

/// One word of eight vertices.
#[repr(C, align(32))]
#[derive(Clone, Copy, Default)]
pub struct Row(pub [u32; LANES]);

pub const ROW_BYTES: usize = size_of::<Row>();

/// Makes `rows` at least `len` long, and gives that many.
pub fn room(rows: &mut Vec<Row>, len: usize) -> Result<&mut [Row], TryReserveError> {
    if rows.len() < len {
        rows.try_reserve(len - rows.len())?;
        rows.resize(len, Row::default());
    }
    Ok(&mut rows[..len])
}

#[derive(Clone, Copy)]
pub struct Vertices<'a> {
    pub rows: &'a [Row],
    /// The stored slots take the first rows of a block, in order.
    pub slots: SlotSet,
    pub block_rows: usize,
    /// Each one's index and instance, if they come straight from the vertex shader.
    pub ids: Option<[&'a [u32]; 2]>,
}

impl Vertices<'_> {
    #[inline(always)]
    pub fn word(&self, vertex: u16, row: usize) -> u32 {
        let vertex = usize::from(vertex);
        self.rows[vertex / LANES * self.block_rows + row].0[vertex % LANES]
    }

    pub fn float(&self, vertex: u16, row: usize) -> f32 {
        f32::from_bits(self.word(vertex, row))
    }

    /// Bytes from the first row to a vertex's first word.
    #[inline(always)]
    pub fn offset(&self, vertex: u16) -> u64 {
        let vertex = usize::from(vertex);
        (vertex / LANES * self.block_rows * ROW_BYTES + vertex % LANES * 4) as u64
    }
}

/// Primitives of one kind, in API order.
#[derive(Default)]
pub struct Primitives {
    pub vertices_each: usize,
    pub indices: Vec<u16>,
    /// One for each primitive.
    pub ids: Vec<u32>,
    /// For each line of a strip, whether it is not the first. Empty for other primitives.
    pub continues_strip: Vec<bool>,
}

impl Primitives {
    pub fn reset(&mut self, vertices_each: usize) {
        self.vertices_each = vertices_each;
        self.indices.clear();
        self.ids.clear();
        self.continues_strip.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u16], u32)> {
        self.indices.chunks_exact(self.vertices_each).zip(self.ids.iter().copied())
    }

    pub fn count(&self) -> u64 {
        self.ids.len() as u64
    }
}

/// What a stage hands its output to.
pub type Sink<'a> = dyn FnMut(Vertices, &Primitives) -> Result<(), crate::Fault> + 'a;
