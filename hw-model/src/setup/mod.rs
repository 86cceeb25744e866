//! Clip and cull: from shaded vertices to binned primitives.

mod clip;
mod lines;
mod shapes;
mod viewport;

use clip::{ClipVertex, Polygon};
use lines::Lines;
use shapes::{Corner, doubled_area};
use smallvec::SmallVec;
use tuff_isa::LANES;
use tuff_isa::shader::{SlotSet, slot};
use tuff_spec::Format;
use tuff_spec::format::Numeric;
use tuff_spec::state::{CullMode, PolygonMode, Rasteriser};
pub use viewport::Projected;
use viewport::{Transform, outcode};

use crate::counters::{Counter, Counters};
use crate::geometry::vertices::{Primitives, Vertices};
use crate::raster::{Bins, Bounds, Primitive, Shape, Tag};
use crate::state::GraphicsState;

/// The weights of the second and third vertex, at each vertex.
const WEIGHTS: [[f32; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
const CULL_DISTANCES: u32 = 0xff * outcode::CULL_DISTANCE;

/// Which layer primitives go to.
#[derive(Clone, Copy)]
pub enum Layers {
    /// The one of so many that the shader names.
    Chosen(u32),
    View(u32),
}

/// The unit's state for one draw.
pub struct Setup {
    rasteriser: Rasteriser,
    transforms: SmallVec<[Transform; 1]>,
    is_multisampled: bool,
    layers: Layers,
    lines: Lines,
    depth_format: Format,
    rows: Rows,
}

/// Where a stored vertex keeps its built-in slots.
struct Rows {
    position: usize,
    point_size: Option<usize>,
    layer: Option<usize>,
    viewport: Option<usize>,
    primitive_id: Option<usize>,
    /// The clip and then the cull distances that are written, each with its place among all sixteen.
    distances: SmallVec<[(u8, u8); 16]>,
}

impl Setup {
    pub fn new(
        state: &GraphicsState,
        slots: SlotSet,
        area: Bounds,
        layers: Layers,
        depth_format: Format,
    ) -> Setup {
        let rasteriser = state.rasteriser;
        let views = state.viewports().iter().zip(&state.scissors);
        let distances =
            (0..2 * slot::DISTANCES).filter_map(|i| Some((slots.rank(slot::CLIP_DISTANCE + i)? as u8, i)));
        let rows = Rows {
            position: slots.rank(slot::POSITION).expect("the position is always stored"),
            point_size: slots.rank(slot::POINT_SIZE),
            layer: slots.rank(slot::LAYER),
            viewport: slots.rank(slot::VIEWPORT),
            primitive_id: slots.rank(slot::PRIMITIVE_ID),
            distances: distances.collect(),
        };
        let transforms = views
            .map(|(viewport, scissor)| Transform::new(viewport, scissor.rect, area, &rasteriser))
            .collect();
        Setup {
            rasteriser,
            transforms,
            is_multisampled: state.multisample.samples > 1,
            layers,
            lines: Lines::new(&rasteriser),
            depth_format,
            rows,
        }
    }

    /// Bins what is visible of `primitives`.
    pub fn run(
        &self,
        (vertices, primitives): (Vertices, &Primitives),
        tag: Tag,
        projected: &mut Vec<Projected>,
        bins: &mut Bins,
        counters: &mut Counters,
    ) {
        counters[Counter::ClipperInputs] += primitives.count();
        projected.clear();
        for block in vertices.rows.chunks_exact(vertices.block_rows) {
            let clip = std::array::from_fn(|axis| block[self.rows.position + axis].0.map(f32::from_bits));
            let mut lanes = self.transforms[0].project(clip);
            for &(row, place) in &self.rows.distances {
                for (vertex, word) in lanes.iter_mut().zip(block[usize::from(row)].0) {
                    vertex.outcode |=
                        u32::from(f32::from_bits(word) < 0.0) * (outcode::CLIP_DISTANCE << place);
                }
            }
            projected.extend_from_slice(&lanes);
        }
        let (base, before) = (bins.reserve_vertices(vertices.rows.len()), bins.primitive_count());
        let mut run = Run { setup: self, vertices, projected, base, tag, bins, counters };
        // From here on the provoking vertex comes first; a rotation keeps the winding.
        let is_last = self.rasteriser.is_provoking_last;
        for (place, (indices, id)) in primitives.iter().enumerate() {
            match *indices {
                [a, b, c] => run.primitive(if is_last { [c, a, b] } else { [a, b, c] }, id),
                [a, b] => {
                    if primitives.continues_strip.get(place) != Some(&true) {
                        self.lines.restart_stipple();
                    }
                    run.primitive(if is_last { [b, a] } else { [a, b] }, id)
                }
                [a] => run.primitive([a], id),
                _ => {}
            }
        }
        counters[Counter::PrimitivesBinned] += (bins.primitive_count() - before) as u64;
        if bins.primitive_count() > before {
            bins.keep_vertices(vertices.rows);
        }
    }

    fn culls(&self, is_front: bool) -> bool {
        let culled = if is_front { CullMode::Front } else { CullMode::Back };
        self.rasteriser.cull_mode as u8 & culled as u8 != 0
    }

    fn is_front(&self, area: i64) -> bool {
        if self.rasteriser.is_front_clockwise { area > 0 } else { area < 0 }
    }

    /// The bias of a polygon that has this depth gradient, and no depth above `max_depth`.
    fn depth_bias(&self, shape: &Shape, max_depth: f32) -> f32 {
        let Rasteriser { bias_constant, bias_slope, bias_clamp, .. } = self.rasteriser;
        let info = self.depth_format.info();
        let resolution = match info.numeric {
            Numeric::Sfloat => f32::from_bits(max_depth.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON,
            // Depth is a float on its way, and a step of 24 bits could be lost in that.
            _ => (1.0 / ((1u64 << info.channels[0].bits) - 1).max(1) as f32).max(f32::EPSILON),
        };
        let bias =
            shape.planes[1][0].abs().max(shape.planes[2][0].abs()) * bias_slope + resolution * bias_constant;
        match bias_clamp {
            clamp if clamp > 0.0 => bias.min(clamp),
            clamp if clamp < 0.0 => bias.max(clamp),
            _ => bias,
        }
    }
}

/// One piece of a batch on its way to the bins.
struct Run<'a> {
    setup: &'a Setup,
    vertices: Vertices<'a>,
    projected: &'a [Projected],
    /// Where the bins will keep the vertices.
    base: u64,
    tag: Tag,
    bins: &'a mut Bins,
    counters: &'a mut Counters,
}

/// What all the shapes of one primitive have in common.
#[derive(Clone, Copy)]
struct Source {
    indices: [u16; 3],
    id: u32,
    viewport: usize,
    is_front: bool,
}

impl Run<'_> {
    #[inline(always)]
    fn count(&mut self, counter: Counter) {
        self.counters[counter] += 1;
    }

    fn clip_position(&self, vertex: u16) -> [f32; 4] {
        std::array::from_fn(|axis| self.vertices.float(vertex, self.setup.rows.position + axis))
    }

    /// A built-in index of the provoking vertex; zero if it is absent or not below `count`.
    #[inline]
    fn selector(&self, vertex: u16, row: Option<usize>, count: u32) -> u32 {
        row.map(|row| self.vertices.word(vertex, row)).filter(|&index| index < count).unwrap_or(0)
    }

    #[inline(always)]
    fn primitive<const N: usize>(&mut self, indices: [u16; N], id: u32) {
        let setup = self.setup;
        let mut points: [Projected; N] = std::array::from_fn(|i| self.projected[usize::from(indices[i])]);
        let viewport = self.selector(indices[0], setup.rows.viewport, setup.transforms.len() as u32) as usize;
        if viewport != 0 {
            self.project_again(&indices, viewport, &mut points);
        }
        let (all, any) =
            points.iter().fold((u32::MAX, 0), |(all, any), point| (all & point.outcode, any | point.outcode));
        if all & !outcode::GUARD_BAND != 0 {
            return self.count(Counter::CulledOutside);
        }
        let source = Source { indices: [0, 1, 2].map(|i| indices[i % N]), id, viewport, is_front: true };
        let is_filled = N == 3 && setup.rasteriser.polygon_mode == PolygonMode::Fill;
        let planes = any & !CULL_DISTANCES & if is_filled { !outcode::SIDES } else { u32::MAX };
        if planes == 0 && is_filled {
            self.count(Counter::ClipperOutputs);
            self.plain_triangle(source, [0, 1, 2].map(|i| &points[i % N]));
        } else if planes == 0 {
            self.count(Counter::ClipperOutputs);
            self.outline(source, &std::array::from_fn::<_, N, _>(|i| Corner::new(&points[i], WEIGHTS[i])));
        } else if N > 1 {
            self.clip(source, &indices, planes);
        } else {
            self.count(Counter::CulledOutside);
        }
    }

    #[cold]
    fn project_again(&self, indices: &[u16], viewport: usize, points: &mut [Projected]) {
        let again =
            self.setup.transforms[viewport].project_points(indices.iter().map(|&i| self.clip_position(i)));
        for (point, again) in points.iter_mut().zip(again) {
            *point = Projected { outcode: point.outcode & !outcode::GUARD_BAND | again.outcode, ..again };
        }
    }

    /// The usual case, which rejects all that it can before it works out any plane.
    #[inline(always)]
    fn plain_triangle(&mut self, source: Source, points: [&Projected; 3]) {
        let setup = self.setup;
        let positions = points.map(|point| point.position);
        let area = doubled_area(positions);
        let is_front = setup.is_front(area);
        if area == 0 || setup.culls(is_front) {
            return self.count(if area == 0 { Counter::CulledZeroArea } else { Counter::CulledFacing });
        }
        let bounds = Bounds::around(&positions, setup.is_multisampled)
            .intersect(setup.transforms[source.viewport].scissor);
        if bounds.is_empty() {
            return self.count(Counter::CulledNoSample);
        }
        let mut shape = shapes::triangle([0, 1, 2].map(|i| Corner::new(points[i], WEIGHTS[i])), area);
        if setup.rasteriser.biases_depth {
            shape.planes[0][0] +=
                setup.depth_bias(&shape, points.iter().fold(0.0, |max, point| point.depth.max(max)));
        }
        self.bin(Source { is_front, ..source }, shape, bounds, 1.0);
    }

    #[inline(never)]
    fn clip(&mut self, source: Source, indices: &[u16], planes: u32) {
        let transform = &self.setup.transforms[source.viewport];
        let polygon: Polygon = std::iter::zip(indices, WEIGHTS)
            .map(|(&index, weights)| {
                let position = self.clip_position(index).map(f64::from);
                let mut vertex =
                    ClipVertex { position, weights: weights.map(f64::from), ..ClipVertex::default() };
                for &(row, place) in
                    self.setup.rows.distances.iter().filter(|(_, place)| *place < slot::DISTANCES)
                {
                    vertex.distances[usize::from(place)] = self.vertices.float(index, row.into()).into();
                }
                vertex
            })
            .collect();
        let mut corners = SmallVec::<[Corner; LANES]>::new();
        for vertices in clip::clip(polygon, planes, transform).chunks(LANES) {
            let points = transform
                .project_points(vertices.iter().map(|vertex| vertex.position.map(|value| value as f32)));
            let weights = vertices.iter().map(|vertex| vertex.weights.map(|weight| weight as f32));
            corners.extend(points.iter().zip(weights).map(|(point, weights)| Corner::new(point, weights)));
        }
        self.count(Counter::PrimitivesClipped);
        self.count(if corners.is_empty() { Counter::CulledOutside } else { Counter::ClipperOutputs });
        self.outline(source, &corners);
    }

    /// Draws a point, a line or a convex polygon.
    #[inline(never)]
    fn outline(&mut self, source: Source, corners: &[Corner]) {
        match *corners {
            [] => {}
            [centre] => self.point(source, centre, source.indices[0], 0.0),
            // Lines have a direction, which putting the provoking vertex first has reversed.
            [a, b] if self.setup.rasteriser.is_provoking_last => self.line(source, [b, a], 0.0),
            [a, b] => self.line(source, [a, b], 0.0),
            _ => self.polygon(source, corners),
        }
    }

    fn polygon(&mut self, source: Source, corners: &[Corner]) {
        let setup = self.setup;
        let fan = || corners[1..].windows(2).map(|pair| [corners[0], pair[0], pair[1]]);
        let fan = || fan().map(|triangle| (triangle, doubled_area(triangle.map(|corner| corner.position))));
        let total_area: i64 = fan().map(|(_, area)| area).sum();
        let source = Source { is_front: setup.is_front(total_area), ..source };
        if setup.culls(source.is_front) {
            return self.count(Counter::CulledFacing);
        }
        // Snapping may have turned a sliver of the fan over; its neighbours cover it.
        let pieces = || fan().filter(|(_, area)| area.signum() * total_area.signum() > 0);
        let largest = pieces().max_by_key(|(_, area)| area.abs()).filter(|_| setup.rasteriser.biases_depth);
        let max_depth = corners.iter().fold(0.0, |max, corner| corner.depth().max(max));
        let bias = largest
            .map_or(0.0, |(triangle, area)| setup.depth_bias(&shapes::triangle(triangle, area), max_depth));
        match setup.rasteriser.polygon_mode {
            PolygonMode::Fill => pieces().for_each(|(triangle, area)| {
                self.scissor_and_bin(source, shapes::triangle(triangle, area).biased(bias), 1.0);
            }),
            PolygonMode::Line => {
                setup.lines.restart_stipple();
                (0..corners.len())
                    .for_each(|i| self.line(source, [corners[i], corners[(i + 1) % corners.len()]], bias));
            }
            PolygonMode::Point => {
                (0..corners.len())
                    .for_each(|i| self.point(source, corners[i], source.indices[i.min(2)], bias));
            }
        }
    }

    fn line(&mut self, source: Source, ends: [Corner; 2], bias: f32) {
        let setup = self.setup;
        setup.lines.cut(ends, &mut |shape| self.scissor_and_bin(source, shape.biased(bias), 1.0));
    }

    fn point(&mut self, source: Source, centre: Corner, vertex: u16, bias: f32) {
        let size = shapes::point_size(
            self.setup.rows.point_size.map_or(1.0, |row| self.vertices.float(vertex, row)),
        );
        self.scissor_and_bin(source, shapes::point(centre, size).biased(bias), 1.0 / size);
    }

    fn scissor_and_bin(&mut self, source: Source, shape: Shape, point_scale: f32) {
        let scissor = self.setup.transforms[source.viewport].scissor;
        let bounds = Bounds::around(&shape.corners, self.setup.is_multisampled).intersect(scissor);
        if bounds.is_empty() {
            return self.count(Counter::CulledNoSample);
        }
        self.bin(source, shape, bounds, point_scale);
    }

    #[inline(always)]
    fn bin(&mut self, source: Source, shape: Shape, bounds: Bounds, point_scale: f32) {
        let (rows, provoking) = (&self.setup.rows, source.indices[0]);
        let primitive = Primitive {
            shape,
            bounds,
            vertices: source.indices.map(|vertex| self.base + self.vertices.offset(vertex)),
            id: rows.primitive_id.map_or(source.id, |row| self.vertices.word(provoking, row)),
            point_scale,
            draw: self.tag.draw,
            layer: match self.setup.layers {
                Layers::Chosen(count) => self.selector(provoking, rows.layer, count) as u16,
                Layers::View(view) => view as u16,
            },
            viewport: source.viewport as u8,
            is_front: source.is_front,
        };
        self.counters[Counter::BinEntries] += self.bins.insert(self.tag.sequence, primitive) as u64;
    }
}
