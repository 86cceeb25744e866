//! Turns triangles and points on the screen into the rasteriser's convex shapes and planes.

use tuff_spec::limits::POINT_SIZE;
use wide::f32x4;

use super::viewport::{Projected, SUB_PIXELS};
use crate::stages::raster::{Coverage, Shape};

/// The weights of the second and third vertex, at each vertex.
pub const WEIGHTS: [[f32; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];

/// A vertex, with the values that vary linearly on the screen.
#[derive(Clone, Copy)]
pub struct Corner {
    pub position: [i32; 2],
    /// As [`Shape::planes`] has them.
    pub values: f32x4,
}

impl Corner {
    /// `weights` are those of the primitive's second and third vertex.
    #[inline(always)]
    pub fn new(vertex: &Projected, weights: [f32; 2]) -> Corner {
        let Projected { position, depth, inverse_w } = *vertex;
        Corner { position, values: [depth, inverse_w, weights[0] * inverse_w, weights[1] * inverse_w].into() }
    }

    pub fn with_weights(&self, weights: [f32; 2]) -> Corner {
        Corner::new(
            &Projected { position: self.position, depth: self.depth(), inverse_w: self.inverse_w() },
            weights,
        )
    }

    #[inline(always)]
    pub fn inverse_w(&self) -> f32 {
        self.values.to_array()[1]
    }

    pub fn depth(&self) -> f32 {
        self.values.to_array()[0]
    }

    #[inline(always)]
    pub fn shape(&self, gradients: [f32x4; 2], sides: u8, corners: [[i32; 2]; 4]) -> Shape {
        let planes = [self.values.to_array(), gradients[0].to_array(), gradients[1].to_array()];
        Shape {
            planes,
            origin: [self.position[0] as f32 / SUB_PIXELS - 0.5, self.position[1] as f32 / SUB_PIXELS - 0.5],
            corners,
            sides,
            coverage: Coverage::Samples,
        }
    }
}

#[inline(always)]
fn difference(from: [i32; 2], to: [i32; 2]) -> [i32; 2] {
    [to[0] - from[0], to[1] - from[1]]
}

/// Twice the area in sub-pixels; positive if the corners run clockwise on the screen.
#[inline(always)]
pub fn doubled_area([a, b, c]: [[i32; 2]; 3]) -> i64 {
    let ([bx, by], [cx, cy]) = (difference(a, b), difference(a, c));
    i64::from(bx) * i64::from(cy) - i64::from(cx) * i64::from(by)
}

/// `area` is the corners' [`doubled_area`], and not zero.
#[inline(always)]
pub fn triangle([a, b, c]: [Corner; 3], area: i64) -> Shape {
    let scale = SUB_PIXELS / area as f32;
    let ([bx, by], [cx, cy]) = (difference(a.position, b.position), difference(a.position, c.position));
    let [bx, by, cx, cy] = [bx as f32, by as f32, cx as f32, cy as f32];
    let (to_b, to_c) = (b.values - a.values, c.values - a.values);
    let gradients = [(to_b * cy - to_c * by) * scale, (to_c * bx - to_b * cx) * scale];
    let (second, third) =
        std::hint::select_unpredictable(area > 0, (b.position, c.position), (c.position, b.position));
    a.shape(gradients, 3, [a.position, second, third, third])
}

/// As [`triangle`], for one whose corners may lie far off the screen. Its planes are worked out in double precision,
/// and start at the point of its bounding box that is closest to `centre`, which is in sub-pixels.
pub fn wide_triangle(corners @ [a, b, c]: [Corner; 3], area: i64, centre: [f32; 2]) -> Shape {
    let origin = [0, 1].map(|axis| {
        let [a, b, c] = corners.map(|corner| corner.position[axis]);
        (centre[axis] as i32).clamp(a.min(b).min(c), a.max(b).max(c))
    });
    let [[bx, by], [cx, cy], [x, y]] =
        [b.position, c.position, origin].map(|point| difference(a.position, point).map(f64::from));
    let mut shape =
        Shape { origin: origin.map(|it| it as f32 / SUB_PIXELS - 0.5), ..triangle(corners, area) };
    for index in 0..4 {
        let [at_a, at_b, at_c] = corners.map(|corner| f64::from(corner.values.to_array()[index]));
        let (to_b, to_c) = (at_b - at_a, at_c - at_a);
        let steps = [to_b * cy - to_c * by, to_c * bx - to_b * cx].map(|change| change / area as f64);
        shape.planes[0][index] = (at_a + steps[0] * x + steps[1] * y) as f32;
        [shape.planes[1][index], shape.planes[2][index]] = steps.map(|step| step as f32 * SUB_PIXELS);
    }
    shape
}

/// The size that a point is drawn at.
pub fn point_size(asked: f32) -> f32 {
    if asked >= POINT_SIZE[0] { asked.min(POINT_SIZE[1]) } else { POINT_SIZE[0] }
}

/// The square around a point of a size that [`point_size`] gave.
pub fn point(centre: Corner, size: f32) -> Shape {
    let ([x, y], half) = (centre.position, (size * SUB_PIXELS / 2.0).round_ties_even() as i32);
    centre.shape(
        [f32x4::ZERO; 2],
        4,
        [[x - half, y - half], [x + half, y - half], [x + half, y + half], [x - half, y + half]],
    )
}
