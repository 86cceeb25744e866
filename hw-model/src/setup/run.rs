//! Takes each primitive of a piece through clipping to its shapes, and bins those.

use smallvec::SmallVec;
use tuff_isa::LANES;
use tuff_isa::shader::slot;
use tuff_spec::state::PolygonMode;

use super::clip::{self, ClipVertex, Polygon};
use super::cull::Survivor;
use super::shapes::{self, Corner, doubled_area};
use super::viewport::{Projected, outcode};
use super::{CULL_DISTANCES, Layers, Scratch, Setup};
use crate::counters::{Counter, Counters};
use crate::geometry::vertices::{Primitives, Vertices};
use crate::raster::{Bins, Bounds, Primitive, Shape, Tag};

/// The weights of the second and third vertex, at each vertex.
const WEIGHTS: [[f32; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];

/// One piece of a batch on its way to the bins.
pub struct Run<'a> {
    pub setup: &'a Setup,
    pub vertices: Vertices<'a>,
    pub scratch: &'a Scratch,
    /// Where the bins will keep the vertices.
    pub base: u64,
    pub tag: Tag,
    pub bins: &'a mut Bins,
    pub counters: &'a mut Counters,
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
    /// From here on the provoking vertex comes first; a rotation keeps the winding.
    #[inline(always)]
    fn provoking_first(&self, [a, b, c]: [u16; 3]) -> [u16; 3] {
        if self.setup.rasteriser.is_provoking_last { [c, a, b] } else { [a, b, c] }
    }

    #[inline(never)]
    pub fn all(&mut self, primitives: &Primitives) {
        for (place, (indices, id)) in primitives.iter().enumerate() {
            match *indices {
                [a, b, c] => self.primitive(self.provoking_first([a, b, c]), id),
                [a, b] => {
                    if primitives.continues_strip.get(place) != Some(&true) {
                        self.setup.lines.restart_stipple();
                    }
                    self.primitive(if self.setup.rasteriser.is_provoking_last { [b, a] } else { [a, b] }, id)
                }
                [a] => self.primitive([a], id),
                _ => {}
            }
        }
    }

    /// The first `count` triangles that culling has left.
    #[inline(always)]
    pub fn survivors(&mut self, primitives: &Primitives, count: usize) {
        let (setup, Scratch { points, survivors, .. }) = (self.setup, self.scratch);
        for &Survivor { bounds, area, place } in &survivors[..count] {
            let (indices, id) =
                (self.provoking_first(primitives.indices.as_chunks().0[place]), primitives.ids[place]);
            if area == 0 {
                self.primitive(indices, id);
                continue;
            }
            let corner = |index: usize| Corner::new(&points[usize::from(indices[index])], WEIGHTS[index]);
            let corners = [corner(0), corner(1), corner(2)];
            let mut shape = shapes::triangle(corners, area);
            if setup.rasteriser.biases_depth {
                shape = shape.biased(setup.depth_bias(&shape, max_depth(&corners)));
            }
            self.bin(Source { indices, id, viewport: 0, is_front: setup.is_front(area) }, shape, bounds, 1.0);
        }
    }

    #[inline(always)]
    fn count(&mut self, counter: Counter) {
        self.counters[counter] += 1;
    }

    fn clip_position(&self, vertex: u16) -> [f32; 4] {
        std::array::from_fn(|axis| self.vertices.float(vertex, self.setup.rows.position + axis))
    }

    /// A built-in index of the provoking vertex; zero if it is absent or not below `count`.
    #[inline(always)]
    fn selector(&self, vertex: u16, row: Option<usize>, count: u32) -> u32 {
        row.map(|row| self.vertices.word(vertex, row)).filter(|&index| index < count).unwrap_or(0)
    }

    #[inline(never)]
    fn primitive<const N: usize>(&mut self, indices: [u16; N], id: u32) {
        let setup = self.setup;
        let mut points: [Projected; N] =
            std::array::from_fn(|i| self.scratch.points[usize::from(indices[i])]);
        let mut codes: [u32; N] = std::array::from_fn(|i| self.scratch.outcodes[usize::from(indices[i])]);
        let viewport = self.selector(indices[0], setup.rows.viewport, setup.transforms.len() as u32) as usize;
        if viewport != 0 {
            let (again, new_codes) =
                setup.transforms[viewport].project_points(indices.iter().map(|&i| self.clip_position(i)));
            points.copy_from_slice(&again[..N]);
            codes = std::array::from_fn(|i| codes[i] & !outcode::GUARD_BAND | new_codes[i]);
        }
        let (all, any) = codes.iter().fold((u32::MAX, 0), |(all, any), code| (all & code, any | code));
        if all & !outcode::GUARD_BAND != 0 {
            return self.count(Counter::CulledOutside);
        }
        let source = Source { indices: [0, 1, 2].map(|i| indices[i % N]), id, viewport, is_front: true };
        let is_filled = N == 3 && setup.rasteriser.polygon_mode == PolygonMode::Fill;
        let planes = any & !CULL_DISTANCES & if is_filled { !outcode::SIDES } else { u32::MAX };
        if planes == 0 {
            self.count(Counter::ClipperOutputs);
            self.outline(source, &std::array::from_fn::<_, N, _>(|i| Corner::new(&points[i], WEIGHTS[i])));
        } else if N > 1 {
            self.clip(source, &indices, planes);
        } else {
            self.count(Counter::CulledOutside);
        }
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
            let (points, _) = transform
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
        if total_area == 0 && setup.rasteriser.polygon_mode == PolygonMode::Fill {
            return self.count(Counter::CulledZeroArea);
        }
        if setup.culls(source.is_front) {
            return self.count(Counter::CulledFacing);
        }
        // Snapping may have turned a sliver of the fan over; its neighbours cover it.
        let pieces = || fan().filter(|(_, area)| area.signum() * total_area.signum() > 0);
        let largest = pieces().max_by_key(|(_, area)| area.abs()).filter(|_| setup.rasteriser.biases_depth);
        let bias = largest.map_or(0.0, |(triangle, area)| {
            setup.depth_bias(&shapes::triangle(triangle, area), max_depth(corners))
        });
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
        let address = |corner: usize| self.base + self.vertices.offset(source.indices[corner]);
        let vertices = [address(0), address(1), address(2)];
        let id = rows.primitive_id.map_or(source.id, |row| self.vertices.word(provoking, row));
        let layer = match self.setup.layers {
            Layers::Chosen(count) => self.selector(provoking, rows.layer, count) as u16,
            Layers::View(view) => view as u16,
        };
        let (place, entries) = self.bins.insert(self.tag, bounds);
        let (viewport, is_front) = (source.viewport as u8, source.is_front);
        *place = Primitive { shape, bounds, vertices, id, point_scale, layer, viewport, is_front };
        self.counters[Counter::BinEntries] += entries as u64;
    }
}

fn max_depth(corners: &[Corner]) -> f32 {
    corners.iter().fold(0.0, |max, corner| corner.depth().max(max))
}
