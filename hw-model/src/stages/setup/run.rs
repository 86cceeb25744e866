//! Takes each primitive of a piece through clipping to its shapes, and bins those.

use smallvec::SmallVec;
use tuff_isa::LANES;
use tuff_isa::shader::slot;
use tuff_spec::state::PolygonMode;

use super::clip::{ClipVertex, Polygon};
use super::cull::Survivor;
use super::shapes::{Corner, WEIGHTS, doubled_area};
use super::viewport::{Projected, outcode};
use super::{CULL_DISTANCES, Layers, Scratch, Setup, clip, rebase, shapes};
use crate::base::{Counter, Counters};
use crate::stages::geometry::vertices::{Primitives, Vertices};
use crate::stages::raster::{Bins, Bounds, Primitive, Shape, Tag};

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
    /// Where the bins keep the vertices that are interpolated.
    vertices: [u64; 3],
    id: u32,
    viewport: usize,
    is_front: bool,
}

/// A point, a line or a convex polygon on the screen.
#[derive(Clone, Copy)]
struct Outline<'a> {
    corners: &'a [Corner],
    /// A vertex for each corner, unless the corners' weights are those of the primitive's own vertices.
    records: &'a [u64],
    /// Which of the primitive's vertices each corner is, unless clipping made it. Empty if nothing was clipped.
    originals: &'a [Option<usize>],
}

impl Outline<'_> {
    /// Some of the corners, as one shape.
    fn pick<const N: usize>(self, source: Source, picks: [usize; N]) -> (Source, [Corner; N]) {
        let corners = picks.map(|i| self.corners[i]);
        if self.records.is_empty() {
            return (source, corners);
        }
        let (vertices, corners) = rebase::from_nearest(corners, picks.map(|i| self.records[i]));
        (Source { vertices, ..source }, corners)
    }
}

impl Run<'_> {
    /// From here on the provoking vertex comes first; a rotation keeps the winding.
    #[inline(always)]
    fn provoking_first(&self, [a, b, c]: [u16; 3]) -> [u16; 3] {
        if self.setup.rasteriser.is_provoking_last { [c, a, b] } else { [a, b, c] }
    }

    #[inline(always)]
    fn source(&self, indices: [u16; 3], id: u32, viewport: usize, is_front: bool) -> Source {
        let address = |corner: usize| self.base + self.vertices.offset(indices[corner]);
        Source { indices, vertices: [address(0), address(1), address(2)], id, viewport, is_front }
    }

    /// The primitives from `first` on. Once they have taken `room` bytes, it stops and gives the next.
    #[inline(never)]
    pub fn all(&mut self, primitives: &Primitives, first: usize, room: usize) -> Option<usize> {
        let limit = self.bins.bytes().saturating_add(room);
        for (place, (indices, id)) in primitives.iter().enumerate().skip(first) {
            if self.bins.bytes() > limit {
                return Some(place);
            }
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
        None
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
            let source = self.source(indices, id, 0, setup.is_front(area));
            if rebase::is_deep(&corners) {
                self.clip(source, &indices, 0);
                continue;
            }
            let mut shape = shapes::triangle(corners, area);
            if setup.rasteriser.biases_depth {
                shape = shape.biased(setup.depth_bias(&shape, max_depth(&corners)));
            }
            self.bin(source, shape, bounds, 1.0);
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
        let source = self.source([0, 1, 2].map(|i| indices[i % N]), id, viewport, true);
        let is_filled = N == 3 && setup.rasteriser.polygon_mode == PolygonMode::Fill;
        let planes = any & !CULL_DISTANCES & if is_filled { !outcode::SIDES } else { u32::MAX };
        if planes == 0 {
            self.count(Counter::ClipperOutputs);
            let corners: [Corner; N] = std::array::from_fn(|i| Corner::new(&points[i], WEIGHTS[i]));
            if rebase::is_deep(&corners) {
                self.clip(source, &indices, 0);
            } else {
                self.outline(source, Outline { corners: &corners, records: &[], originals: &[] });
            }
        } else if N > 1 {
            let is_left = self.clip(source, &indices, planes);
            self.count(Counter::PrimitivesClipped);
            self.count(if is_left { Counter::ClipperOutputs } else { Counter::CulledOutside });
        } else {
            self.count(Counter::CulledOutside);
        }
    }

    /// Draws what is left of a primitive with vertices of its own, and says whether anything is.
    #[inline(never)]
    fn clip(&mut self, source: Source, indices: &[u16], planes: u32) -> bool {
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
        let polygon = clip::clip(polygon, planes, transform);
        let mut corners = SmallVec::<[Corner; LANES]>::new();
        for vertices in polygon.chunks(LANES) {
            let (points, _) = transform
                .project_points(vertices.iter().map(|vertex| vertex.position.map(|value| value as f32)));
            corners.extend(points[..vertices.len()].iter().map(|point| Corner::new(point, WEIGHTS[0])));
        }
        if let Some(records) = self.setup.varyings.mix(self.vertices, source.indices, &polygon, self.bins) {
            let original =
                |vertex: &ClipVertex| WEIGHTS.iter().position(|own| own.map(f64::from) == vertex.weights);
            let originals: SmallVec<[_; LANES]> = polygon.iter().map(original).collect();
            self.outline(source, Outline { corners: &corners, records: &records, originals: &originals });
        }
        !polygon.is_empty()
    }

    /// Draws a point, a line or a convex polygon.
    #[inline(never)]
    fn outline(&mut self, source: Source, outline: Outline) {
        match *outline.corners {
            [] => {}
            [centre] => self.point(source, centre, source.indices[0], 0.0),
            [_, _] => {
                // Lines have a direction, which putting the provoking vertex first has reversed.
                let (source, ends) = outline
                    .pick(source, if self.setup.rasteriser.is_provoking_last { [1, 0] } else { [0, 1] });
                self.line(source, ends, 0.0);
            }
            _ => self.polygon(source, outline),
        }
    }

    fn polygon(&mut self, source: Source, outline: Outline) {
        let (setup, corners) = (self.setup, outline.corners);
        let fan = || (2..corners.len()).map(|last| [0, last - 1, last]);
        let fan = || fan().map(|triangle| (triangle, doubled_area(triangle.map(|i| corners[i].position))));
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
            setup.depth_bias(&shapes::triangle(triangle.map(|i| corners[i]), area), max_depth(corners))
        });
        match setup.rasteriser.polygon_mode {
            PolygonMode::Fill => {
                let [x, y, _] = setup.transforms[source.viewport].offset;
                for (triangle, area) in pieces() {
                    let (source, triangle) = outline.pick(source, triangle);
                    let shape = if outline.records.is_empty() {
                        shapes::triangle(triangle, area)
                    } else {
                        shapes::wide_triangle(triangle, area, [x, y])
                    };
                    self.scissor_and_bin(source, shape.biased(bias), 1.0);
                }
            }
            PolygonMode::Line => {
                setup.lines.restart_stipple();
                for i in 0..corners.len() {
                    let (source, ends) = outline.pick(source, [i, (i + 1) % corners.len()]);
                    self.line(source, ends, bias);
                }
            }
            PolygonMode::Point => {
                for i in 0..corners.len() {
                    let Some(vertex) = outline.originals.get(i).copied().unwrap_or(Some(i)) else { continue };
                    let (source, [centre]) = outline.pick(source, [i]);
                    self.point(source, centre, source.indices[vertex], bias);
                }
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
        let id = rows.primitive_id.map_or(source.id, |row| self.vertices.word(provoking, row));
        let layer = match self.setup.layers {
            Layers::Chosen(count) => self.selector(provoking, rows.layer, count) as u16,
            Layers::View(view) => view as u16,
        };
        let (vertices, viewport, is_front) = (source.vertices, source.viewport as u8, source.is_front);
        let primitive = Primitive { shape, bounds, vertices, id, point_scale, layer, viewport, is_front };
        let entries = self.bins.insert(self.tag, primitive);
        self.counters[Counter::BinEntries] += entries as u64;
    }
}

fn max_depth(corners: &[Corner]) -> f32 {
    corners.iter().fold(0.0, |max, corner| corner.depth().abs().max(max))
}
