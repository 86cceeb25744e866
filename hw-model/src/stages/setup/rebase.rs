//! Keeps interpolation exact on primitives that reach far from the camera.
//!
//! An attribute is the first vertex's value plus weighted differences. If that vertex is far away, so is its value,
//! and near the camera the sum loses most of its bits. So a clipped polygon gets vertices of its own, mixed in
//! double precision, and each of its shapes starts from the nearest.

use smallvec::SmallVec;
use tuff_isa::shader::{SlotSet, slot};

use super::clip::ClipVertex;
use super::shapes::{Corner, WEIGHTS};
use crate::link::Program;
use crate::stages::geometry::vertices::Vertices;
use crate::stages::raster::Bins;

/// An unclipped primitive is treated in the same way if its first vertex is this many times as far as another.
const DEEP: f32 = 64.0;

/// The addresses of a polygon's own vertices, one for each corner.
pub type Records = SmallVec<[u64; 8]>;

/// How the fragment shader interpolates each slot. All others are flat.
#[derive(Clone, Copy, Default)]
pub struct Varyings {
    perspective: SlotSet,
    linear: SlotSet,
}

#[inline(always)]
pub fn is_deep(corners: &[Corner]) -> bool {
    let limit = DEEP * corners[0].inverse_w();
    corners[1..].iter().fold(false, |is_deep, corner| is_deep | (corner.inverse_w() > limit))
}

impl Varyings {
    pub fn of(fragment: &Program) -> Varyings {
        Varyings { perspective: fragment.perspective_inputs, linear: fragment.linear_inputs }
    }

    /// Puts a vertex in the bins for each corner of `polygon`, which was cut from the vertices at `indices`.
    /// Gives nothing if the host has no memory for them.
    pub fn mix(
        &self,
        vertices: Vertices,
        indices: [u16; 3],
        polygon: &[ClipVertex],
        bins: &mut Bins,
    ) -> Option<Records> {
        const W: u8 = slot::POSITION + 3;
        let slots: SmallVec<[u8; 32]> = vertices.slots.iter().collect();
        let values = |row: usize| indices.map(|index| f64::from(vertices.float(index, row)));
        let [_, second_w, third_w] = values(vertices.slots.rank(W)?);
        let keep = |&ClipVertex { position: [.., w], weights, .. }: &ClipVertex| {
            let on_screen = [weights[0] * second_w / w, weights[1] * third_w / w];
            // With differences, so that a value that is the same at all vertices comes out exactly.
            let mixed = |row: usize, weights: [f64; 2]| {
                let [a, b, c] = values(row);
                ((a + weights[0] * (b - a) + weights[1] * (c - a)) as f32).to_bits()
            };
            bins.add_vertex(slots.iter().enumerate().map(|(row, &slot)| match slot {
                W => (w as f32).to_bits(),
                _ if self.perspective.contains(slot) => mixed(row, weights),
                _ if self.linear.contains(slot) => mixed(row, on_screen),
                _ => vertices.word(indices[0], row),
            }))
        };
        polygon.iter().map(keep).collect()
    }
}

/// Makes the nearest of a shape's corners its first vertex. Gives the vertices, and the corners with their new weights.
pub fn from_nearest<const N: usize>(corners: [Corner; N], records: [u64; N]) -> ([u64; 3], [Corner; N]) {
    let nearest =
        (0..N).fold(0, |best, i| if corners[i].inverse_w() > corners[best].inverse_w() { i } else { best });
    let vertices = [0, 1, 2].map(|vertex| records[(nearest + vertex) % N]);
    (vertices, std::array::from_fn(|i| corners[i].with_weights(WEIGHTS[(i + N - nearest) % N])))
}
