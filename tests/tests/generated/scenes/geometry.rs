//! Random primitives, of the kinds that take different ways through clipping, binning and hidden-surface removal.

use fastrand::Rng;

/// A position, and then a value for the shaders.
pub type Vertex = [f32; 8];

fn signed(rng: &mut Rng) -> f32 {
    2.0 * rng.f32() - 1.0
}

/// The most triangles, how far their corners lie from their centres, and how many share a centre. Smallest first.
pub const KINDS: [(u32, f32, u32); 6] =
    [(1500, 0.08, 8), (600, 0.15, 8), (1500, 0.02, 1), (20, 0.6, 2), (4, 3.0, 1), (3, 1e4, 1)];

/// Three for each triangle, of one of the first `kinds`. Other topologies take them as they come.
pub fn vertices(rng: &mut Rng, kinds: usize) -> Vec<Vertex> {
    let (most, reach, clump) = KINDS[rng.usize(..kinds)];
    let (count, is_thin, has_perspective) = (rng.u32(1..=most), rng.u32(..8) == 0, rng.bool());
    let (nearing, slope) = ([0.0, 0.8, -0.8][rng.usize(..3)], [0.0, 0.01, 0.3, 1.0][rng.usize(..4)]);
    let (mut vertices, mut centre) = (Vec::<Vertex>::new(), [0.0; 2]);
    for triangle in 0..count {
        if triangle % clump == 0 {
            centre = [signed(rng), signed(rng)];
        }
        // On a coarse scale, so that depths tie.
        let depth = 0.5 - nearing * (triangle as f32 / count as f32 - 0.5) + rng.u32(..8) as f32 / 128.0;
        for corner in 0..3 {
            let is_behind = reach > 1.0 && rng.u32(..8) == 0;
            let w = if is_behind {
                -0.5
            } else if has_perspective {
                0.2 + 3.0 * rng.f32()
            } else {
                1.0
            };
            let [x, y] = centre.map(|centre| match corner {
                0 if is_thin => -centre,
                _ => centre + signed(rng) * if is_thin { 0.02 } else { reach },
            });
            let z = depth + slope * signed(rng);
            vertices.push([x * w, y * w, z * w, w, rng.f32(), rng.f32(), rng.f32(), rng.f32()]);
        }
    }
    vertices
}
