//! Which vertices of a strip or list make up each primitive, as the Vulkan specification numbers them.

use tuff_spec::state::Topology;

#[derive(Clone, Copy)]
pub struct Assembly {
    pub topology: Topology,
    pub patch_vertices: u32,
    pub is_provoking_last: bool,
    /// A geometry shader will see the adjacent vertices.
    pub keeps_adjacency: bool,
}

impl Assembly {
    /// The vertices that the first primitive takes, and those that each further one takes.
    fn steps(self) -> (u32, u32) {
        match self.topology {
            Topology::Points => (1, 1),
            Topology::Lines => (2, 2),
            Topology::LineStrip => (2, 1),
            Topology::Triangles => (3, 3),
            Topology::TriangleStrip | Topology::TriangleFan => (3, 1),
            Topology::LinesAdjacency => (4, 4),
            Topology::LineStripAdjacency => (4, 1),
            Topology::TrianglesAdjacency => (6, 6),
            Topology::TriangleStripAdjacency => (6, 2),
            Topology::Patches => (self.patch_vertices, self.patch_vertices),
        }
    }

    fn drops_adjacency(self) -> bool {
        use Topology::*;
        !self.keeps_adjacency
            && matches!(
                self.topology,
                LinesAdjacency | LineStripAdjacency | TrianglesAdjacency | TriangleStripAdjacency
            )
    }

    pub fn vertices_each(self) -> usize {
        self.steps().0 as usize / if self.drops_adjacency() { 2 } else { 1 }
    }

    pub fn primitives_in(self, vertices: u32) -> u32 {
        let (first, step) = self.steps();
        vertices.checked_sub(first).map_or(0, |rest| rest / step + 1)
    }

    /// Appends the positions of the vertices of `primitives`, in a strip of `total` primitives.
    pub fn positions(self, primitives: std::ops::Range<u32>, total: u32, out: &mut Vec<u32>) {
        let (size, step) = self.steps();
        if size == step && !self.drops_adjacency() {
            return out.extend(primitives.start * step..primitives.end * step);
        }
        for i in primitives {
            match (self.topology, self.drops_adjacency()) {
                (Topology::TriangleStrip, _) => out.extend(strip_triangle(i, self.is_provoking_last)),
                (Topology::TriangleFan, _) if self.is_provoking_last => out.extend([0, i + 1, i + 2]),
                (Topology::TriangleFan, _) => out.extend([i + 1, i + 2, 0]),
                (Topology::TriangleStripAdjacency, true) => {
                    out.extend(strip_triangle(i, self.is_provoking_last).map(|position| 2 * position));
                }
                (Topology::TriangleStripAdjacency, false) => {
                    out.extend(self.adjacent_strip_triangle(i, total))
                }
                (Topology::TrianglesAdjacency, true) => out.extend([0, 2, 4].map(|corner| i * step + corner)),
                (_, true) => out.extend([1, 2].map(|end| i * step + end)),
                (_, false) => out.extend(i * step..i * step + size),
            }
        }
    }

    fn adjacent_strip_triangle(self, i: u32, total: u32) -> [u32; 6] {
        let before = if i == 0 { 1 } else { 2 * i - 2 };
        let after = if i + 1 == total { 2 * i + 5 } else { 2 * i + 6 };
        let [a, b, c, side] = [0, 2, 4, 3].map(|offset| 2 * i + offset);
        match (i % 2, self.is_provoking_last) {
            (0, _) => [a, before, b, after, c, side],
            (_, false) => [a, side, c, after, b, before],
            (_, true) => [b, before, a, side, c, after],
        }
    }
}

/// Triangle `i` of a strip, with the strip's winding, and its provoking vertex first or last.
pub fn strip_triangle(i: u32, is_provoking_last: bool) -> [u32; 3] {
    let odd = i % 2;
    if is_provoking_last { [i + odd, i + 1 - odd, i + 2] } else { [i, i + 1 + odd, i + 2 - odd] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assemble(topology: Topology, keeps_adjacency: bool, vertices: u32) -> Vec<u32> {
        let assembly = Assembly { topology, patch_vertices: 5, is_provoking_last: false, keeps_adjacency };
        let (total, mut positions) = (assembly.primitives_in(vertices), Vec::new());
        assembly.positions(0..total, total, &mut positions);
        assert_eq!(positions.len(), total as usize * assembly.vertices_each());
        positions
    }

    #[test]
    fn primitives_are_those_of_the_specification() {
        assert_eq!(assemble(Topology::Triangles, false, 5), [0, 1, 2]);
        assert_eq!(assemble(Topology::LineStrip, false, 3), [0, 1, 1, 2]);
        assert_eq!(assemble(Topology::TriangleStrip, false, 4), [0, 1, 2, 1, 3, 2]);
        assert_eq!(assemble(Topology::TriangleFan, false, 4), [1, 2, 0, 2, 3, 0]);
        assert_eq!(assemble(Topology::LineStripAdjacency, false, 5), [1, 2, 2, 3]);
        assert_eq!(assemble(Topology::TrianglesAdjacency, false, 6), [0, 2, 4]);
        assert_eq!(assemble(Topology::TriangleStripAdjacency, true, 7), [0, 1, 2, 5, 4, 3]);
        assert_eq!(assemble(Topology::TriangleStripAdjacency, true, 8), [0, 1, 2, 6, 4, 3, 2, 5, 6, 7, 4, 0]);
        assert!(assemble(Topology::Patches, false, 4).is_empty());
    }
}
