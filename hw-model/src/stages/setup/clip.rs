//! The clipper. It cuts positions only: a new vertex is a weighting of the primitive's own three.

use smallvec::SmallVec;
use tuff_isa::shader::slot::DISTANCES;

use super::viewport::{GUARD_BAND, SUB_PIXELS, Transform, outcode};

/// Keeps a clipped vertex's 1/w finite.
const MIN_W: f64 = 1e-30;

#[derive(Clone, Copy, Default)]
pub struct ClipVertex {
    pub position: [f64; 4],
    pub distances: [f64; DISTANCES as usize],
    /// The barycentric coordinates of the primitive's second and third vertex.
    pub weights: [f64; 2],
}

/// Each plane adds at most one corner to a convex polygon.
pub type Polygon = SmallVec<[ClipVertex; 8]>;

#[derive(Clone, Copy)]
enum Plane {
    /// The inside is where `sign * position[axis] + w_factor * w` is not negative.
    Side {
        axis: usize,
        sign: f64,
        w_factor: f64,
    },
    Behind,
    Distance(usize),
}

impl Plane {
    fn distance(self, vertex: &ClipVertex) -> f64 {
        match self {
            Plane::Side { axis, sign, w_factor } => {
                sign * vertex.position[axis] + w_factor * vertex.position[3]
            }
            Plane::Behind => vertex.position[3] - MIN_W,
            Plane::Distance(index) => vertex.distances[index],
        }
    }
}

/// The planes that `outcodes` name.
fn planes(outcodes: u32, transform: &Transform) -> SmallVec<[Plane; 20]> {
    let side = |axis, sign, w_factor| Plane::Side { axis, sign, w_factor };
    let frustum = [
        side(0, 1.0, 1.0),
        side(0, -1.0, 1.0),
        side(1, 1.0, 1.0),
        side(1, -1.0, 1.0),
        side(2, 1.0, -f64::from(transform.near)),
        side(2, -1.0, 1.0),
    ];
    let mut planes: SmallVec<_> =
        (0..).zip(frustum).filter(|(bit, _)| outcodes >> bit & 1 != 0).map(|(_, plane)| plane).collect();
    if outcodes & (outcode::GUARD_BAND | outcode::BEHIND) != 0 {
        for axis in 0..2 {
            let (scale, offset) = (f64::from(transform.scale[axis]), f64::from(transform.offset[axis]));
            let [low, high] = GUARD_BAND.map(|limit| f64::from(limit * SUB_PIXELS));
            planes.extend([side(axis, scale, offset - low), side(axis, -scale, high - offset)]);
        }
        planes.push(Plane::Behind);
    }
    let distances = (0..DISTANCES.into()).filter(|index| outcodes & outcode::CLIP_DISTANCE << index != 0);
    planes.extend(distances.map(Plane::Distance));
    planes
}

/// Always goes from the inside out, so that neighbours cut their shared edge at the same point.
fn crossing(plane: Plane, inside: &ClipVertex, outside: &ClipVertex) -> ClipVertex {
    fn mix<const N: usize>(a: [f64; N], b: [f64; N], t: f64) -> [f64; N] {
        std::array::from_fn(|i| a[i] + (b[i] - a[i]) * t)
    }
    let t = plane.distance(inside) / (plane.distance(inside) - plane.distance(outside));
    let mut vertex = ClipVertex {
        position: mix(inside.position, outside.position, t),
        distances: mix(inside.distances, outside.distances, t),
        weights: mix(inside.weights, outside.weights, t),
    };
    // Rounding must not leave the vertex beside the plane.
    match plane {
        Plane::Side { axis, sign, w_factor } if sign != 0.0 => {
            vertex.position[axis] = -w_factor * vertex.position[3] / sign
        }
        Plane::Behind => vertex.position[3] = MIN_W,
        _ => {}
    }
    vertex
}

/// Clips a line or a triangle. What is left has as many vertices or more, or none.
pub fn clip(mut polygon: Polygon, outcodes: u32, transform: &Transform) -> Polygon {
    let least = polygon.len();
    if !polygon.iter().flat_map(|vertex| vertex.position).all(f64::is_finite) {
        return Polygon::new();
    }
    for plane in planes(outcodes, transform) {
        let mut kept = Polygon::new();
        for (index, vertex) in polygon.iter().enumerate() {
            let next = &polygon[(index + 1) % polygon.len()];
            let [is_inside, is_next_inside] = [vertex, next].map(|vertex| plane.distance(vertex) >= 0.0);
            kept.extend(is_inside.then_some(*vertex));
            let closes_line = least == 2 && index == 1;
            if is_inside != is_next_inside && !closes_line {
                kept.push(if is_inside {
                    crossing(plane, vertex, next)
                } else {
                    crossing(plane, next, vertex)
                });
            }
        }
        if kept.len() < least {
            return Polygon::new();
        }
        polygon = kept;
    }
    polygon
}
