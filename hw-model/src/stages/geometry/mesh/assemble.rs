//! Turns what a mesh workgroup wrote into vertices and primitives like those of any other draw.
//!
//! The fragment stage reads flat inputs from the provoking vertex, so that is where per-primitive outputs go. A
//! primitive whose provoking vertex an earlier one has taken gets a copy of it.

use tuff_isa::LANES;
use tuff_isa::shader::{MeshModes, slot};
use tuff_spec::limits::MESH_VERTICES;

use super::routine::Key;
use crate::stages::geometry::vertices::{Primitives, Row};

#[derive(Clone)]
pub struct Assembly {
    modes: MeshModes,
    pub vertex_rows: usize,
    pub primitive_rows: usize,
    index_row: usize,
    cull_row: Option<usize>,
    /// For each per-primitive output that is kept, its row among a primitive's and among a vertex's.
    carried: Vec<[usize; 2]>,
    provoking: usize,
}

fn word(rows: &mut [Row], block_rows: usize, item: usize, row: usize) -> &mut u32 {
    &mut rows[item / LANES * block_rows + row].0[item % LANES]
}

impl Assembly {
    pub fn new(
        modes: MeshModes,
        Key { vertex_slots, primitive_slots }: Key,
        is_provoking_last: bool,
    ) -> Assembly {
        let carried = primitive_slots
            .iter()
            .enumerate()
            .filter_map(|(row, slot)| Some([row, vertex_slots.rank(slot)?]));
        Assembly {
            modes,
            vertex_rows: vertex_slots.count(),
            primitive_rows: primitive_slots.count(),
            index_row: primitive_slots.rank(slot::INDICES).expect("the indices are always stored"),
            cull_row: primitive_slots.rank(slot::CULL_PRIMITIVE),
            carried: carried.collect(),
            provoking: if is_provoking_last { modes.vertices_each as usize - 1 } else { 0 },
        }
    }

    /// The rows that the vertices may take, copies and all, and those that the primitives take.
    pub fn room(&self) -> [usize; 2] {
        let MeshModes { max_vertices, max_primitives, .. } = self.modes;
        let copies = if self.carried.is_empty() { 0 } else { max_primitives };
        [(max_vertices + copies, self.vertex_rows), (max_primitives, self.primitive_rows)]
            .map(|(items, rows)| (items as usize).div_ceil(LANES) * rows)
    }

    /// `counts` are within the shader's limits. Gives the number of vertices.
    pub fn run(
        &self,
        vertices: &mut [Row],
        written: &[Row],
        counts: [usize; 2],
        primitives: &mut Primitives,
    ) -> usize {
        let (each, mut end) = (self.modes.vertices_each as usize, counts[0]);
        let mut is_taken = [false; MESH_VERTICES as usize];
        primitives.reset(each);
        for primitive in 0..counts[1] {
            let block = &written[primitive / LANES * self.primitive_rows..][..self.primitive_rows];
            let own = |row: usize| block[row].0[primitive % LANES];
            let mut indices: [usize; 3] =
                std::array::from_fn(|corner| own(self.index_row + corner.min(each - 1)) as usize);
            if indices.iter().any(|&index| index >= counts[0])
                || self.cull_row.is_some_and(|row| own(row) != 0)
            {
                continue;
            }
            let provoking = &mut indices[self.provoking];
            if !self.carried.is_empty() && std::mem::replace(&mut is_taken[*provoking], true) {
                for row in 0..self.vertex_rows {
                    *word(vertices, self.vertex_rows, end, row) =
                        *word(vertices, self.vertex_rows, *provoking, row);
                }
                (*provoking, end) = (end, end + 1);
            }
            for &[from, to] in &self.carried {
                *word(vertices, self.vertex_rows, *provoking, to) = own(from);
            }
            primitives.indices.extend(indices[..each].iter().map(|&index| index as u16));
            primitives.ids.push(primitive as u32);
        }
        end
    }
}
