//! Reads and filters the texels around a point in one level.

use tuff_isa::field;

use tuff_isa::{Args, Builder, Elem, Value};
use tuff_spec::descriptor::AddressMode;
use tuff_spec::format::Numeric;

use super::address::{Coordinate, Purpose, Tap, Taps};
use super::filter::Color;
use super::levels::Level;
use super::report::Reader;
use super::sample::Sampling;
use super::view::Position;
use super::{SamplerData, as_float, cube};
use crate::texel;
use crate::texel::compare;

/// The texels that a linear filter reads in one layer or slice: one or two rows of two.
pub struct Footprint {
    pub x: Taps,
    pub y: Option<Taps>,
    pub z: Tap,
}

impl Footprint {
    /// The taps of each texel, row by row, and on which side it lies along x and y.
    fn corners(&self, b: &mut Builder) -> Vec<([Tap; 3], [usize; 2])> {
        let rows = self.y.map_or(vec![Tap { index: b.int(0), is_outside: None }], |y| y.taps.to_vec());
        let corner =
            |index: usize| ([self.x.taps[index % 2], rows[index / 2], self.z], [index % 2, index / 2]);
        (0..2 * rows.len()).map(corner).collect()
    }
}

fn position([x, y, z]: [Tap; 3]) -> Position {
    Position { x: x.index, y: y.index, z: z.index }
}

/// The lanes in which any of the taps is outside.
fn any_outside(b: &mut Builder, taps: &[Tap]) -> Option<Value> {
    taps.iter().filter_map(|tap| tap.is_outside).reduce(|any, is_outside| b.or(any, is_outside))
}

impl Sampling<'_> {
    pub fn read_nearest(
        &self,
        b: &mut Builder,
        level: &Level,
        point: &[Coordinate],
        reader: Reader,
    ) -> Color {
        let mut taps = [b.int(0), b.int(0), self.layer].map(|index| Tap { index, is_outside: None });
        for (axis, coordinate) in point.iter().enumerate() {
            taps[axis] = coordinate.nearest(b, level.sides[axis]);
        }
        self.report_footprint(b, reader, taps.map(|tap| [Some(tap), None]), None);
        let words = self.view.read(b, level, position(taps));
        self.color(b, &words, &taps)
    }

    pub fn read_linear(
        &self,
        b: &mut Builder,
        level: &Level,
        point: &[Coordinate],
        purpose: Purpose,
        reader: Reader,
    ) -> Color {
        let footprint = self.footprint(b, level, point, purpose);
        let depth = point.get(2).map(|depth| depth.linear(b, level.sides[2], purpose));
        self.report_linear(b, reader, &footprint, depth, purpose);
        let Some(depth) = depth else { return self.filter_slice(b, level, &footprint) };
        let [near, far] = depth.taps.map(|z| self.filter_slice(b, level, &Footprint { z, ..footprint }));
        self.arithmetic.blend(b, &near, &far, depth.weight)
    }

    pub fn footprint(
        &self,
        b: &mut Builder,
        level: &Level,
        point: &[Coordinate],
        purpose: Purpose,
    ) -> Footprint {
        Footprint {
            x: point[0].linear(b, level.sides[0], purpose),
            y: point.get(1).map(|y| y.linear(b, level.sides[1], purpose)),
            z: Tap { index: self.layer, is_outside: None },
        }
    }

    fn filter_slice(&self, b: &mut Builder, level: &Level, footprint: &Footprint) -> Color {
        let weight = footprint.x.weight;
        let mut rows: Vec<Color> = if self.arithmetic.is_packed() {
            let texels = self.read_texels(b, level, footprint);
            texels
                .chunks(2)
                .map(|row| self.arithmetic.blend_texels(b, [row[0][0], row[1][0]], weight))
                .collect()
        } else {
            let colors = self.read_colors(b, level, footprint);
            colors.chunks(2).map(|row| self.arithmetic.blend(b, &row[0], &row[1], weight)).collect()
        };
        match footprint.y {
            Some(y) => self.arithmetic.blend(b, &rows[0], &rows[1], y.weight),
            None => rows.remove(0),
        }
    }

    pub fn read_colors(&self, b: &mut Builder, level: &Level, footprint: &Footprint) -> Vec<Color> {
        let texels = self.read_texels(b, level, footprint);
        texels
            .iter()
            .zip(footprint.corners(b))
            .map(|(words, (taps, _))| self.color(b, words, &taps))
            .collect()
    }

    /// Reads each row in one access where it can, and leaves seams to a cold path.
    fn read_texels(&self, b: &mut Builder, level: &Level, footprint: &Footprint) -> Vec<Args> {
        let corners = footprint.corners(b);
        let is_mirrored = matches!(
            self.sampler.address_modes[0],
            AddressMode::MirroredRepeat | AddressMode::MirrorClampToEdge
        );
        let reads_pairs = self.view.has_pairs() && !is_mirrored;
        let read = |b: &mut Builder, is_at_seam: bool| -> Vec<Value> {
            if reads_pairs && !is_at_seam {
                let firsts = corners.iter().step_by(2);
                return firsts.flat_map(|&(taps, _)| self.view.read_pair(b, level, position(taps))).collect();
            }
            let read_one = |&(taps, edges): &([Tap; 3], [usize; 2])| {
                let position = self.locate(b, level, taps, is_at_seam.then_some(edges));
                self.view.read(b, level, position)
            };
            corners.iter().flat_map(read_one).collect()
        };
        let seam = match (self.seamless_cube(), footprint.y) {
            (Some(_), Some(y)) => any_outside(b, &[footprint.x.taps, y.taps].concat()),
            _ => (reads_pairs && !footprint.x.is_split_weightless).then_some(footprint.x.is_split),
        };
        let words = match seam {
            None => read(b, false),
            Some(lanes) => {
                let any_at_seam = b.any(lanes);
                b.choose(any_at_seam, |b, is_at_seam| {
                    if is_at_seam {
                        b.mark_cold();
                    }
                    read(b, is_at_seam)
                })
            }
        };
        words.chunks(words.len() / corners.len()).map(Args::from_slice).collect()
    }

    /// Where the texel at `taps` lies, if it may be over the given edges of a cube's face.
    fn locate(&self, b: &mut Builder, level: &Level, taps: [Tap; 3], edges: Option<[usize; 2]>) -> Position {
        let (Some(projection), Some(edges)) = (self.seamless_cube(), edges) else { return position(taps) };
        let beyond = cube::cross_edges(b, projection.face, level.sides[0], [taps[0], taps[1]], edges);
        let first_face = b.isub(self.layer, projection.face);
        Position { z: b.iadd(first_face, beyond.z), ..beyond }
    }

    /// A texel's colour, after border replacement and depth comparison.
    fn color(&self, b: &mut Builder, words: &[Value], taps: &[Tap]) -> Color {
        let format = self.view.texel_format();
        let mut color = texel::decode(b, format, words);
        if let Some(is_outside) = any_outside(b, taps).filter(|_| self.seamless_cube().is_none()) {
            for index in (0..color.len()).filter(|&index| format.info().channels[index].bits != 0) {
                let field = field!(SamplerData, border).at(index);
                let border = if format.is_integer() {
                    b.load_const_field(self.sampler_data, field)
                } else {
                    self.sampler_float(b, field.part(0))
                };
                color[index] = b.select(is_outside, border, color[index]);
            }
        }
        if self.access.compares {
            let passes = self.compare(b, color[0]);
            let [zero, one] = [0, 1f32.to_bits()].map(|bits| b.constant(Elem::F32.vector(), bits.into()));
            color = [b.select(passes, one, zero), zero, zero, one];
        }
        color.to_vec()
    }

    fn compare(&self, b: &mut Builder, depth: Value) -> Value {
        let (mut reference, depth) = (as_float(b, self.args.reference), as_float(b, depth));
        if self.view.key.format.info().numeric == Numeric::Unorm {
            reference = b.fclamp(reference, 0.0, 1.0);
        }
        compare(b, self.sampler.compare, reference, depth)
    }
}
