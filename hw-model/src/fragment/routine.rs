//! Generates the fragment routine: for each warp, the early tests, the shader, the late tests and the colours.

use std::mem::offset_of;

use tuff_isa::shader::slot;
use tuff_isa::unit::{Field, Interpolation, InterpolationMode, Place, SystemValue};
use tuff_isa::{Block, Builder, Elem, Inst, LANES, Op, Type, Value, Var};
use tuff_spec::Format;
use tuff_spec::packet::{DEPTH_ATTACHMENT, STENCIL_ATTACHMENT};
use tuff_spec::state::DepthStencil;

use super::interpolate::{Interpolator, Plane, Point};
use super::{DrawData, EarlyTests, Key, Timing, Work};
use crate::counters::Counter;
use crate::geometry::slots::Exports;
use crate::raster::{Primitive, Warp, sample_locations};
use crate::rop::{Pixels, Sources, Target, Tests};
use crate::sm::{self, Argument, Linker, Program, StageUnit};
use crate::texel;

const ALPHA_SLOT: u8 = 3;

pub(super) fn generate(b: &mut Builder, linker: &mut Linker, key: &Key) {
    // A pair's empty warp would be counted, and a helper that is kept going could wait for ever on memory.
    let pairs = linker.program.pairs() && !key.counts_all && !linker.program.has_side_effects;
    for_each_listed(b, linker, key, if pairs { 2 } else { 1 }, &mut |b, linker, warps| {
        let done = b.new_block();
        shade(b, linker, warps, done);
        b.enter(done);
    });
}

/// The routine that does the early tests alone, and notes in each warp what passed.
pub(super) fn generate_tests(b: &mut Builder, linker: &mut Linker, EarlyTests(key): &EarlyTests) {
    for_each_listed(b, linker, key, 1, &mut |b, _, warps| {
        let fragments = &mut warps[0];
        fragments.test_early(b, key.depth_stencil);
        let none = b.constant(Elem::I64.scalar(), 0);
        let passed = (0u32..).zip(&fragments.samples).fold(none, |all, (byte, sample)| {
            let lanes = b.mask_bits(sample.mask);
            let wide = b.uconvert(lanes, Elem::I64);
            let placed = b.shl(wide, 8 * byte);
            b.or(all, placed)
        });
        b.store(fragments.warp, offset_of!(Warp, passed), passed);
    });
}

/// Gives `body` the list's warps, `together` at a time. Those past the end have no samples.
fn for_each_listed(
    b: &mut Builder,
    linker: &mut Linker,
    key: &Key,
    together: u32,
    body: &mut dyn FnMut(&mut Builder, &mut Linker, &mut [Fragments]),
) {
    let warps = Argument::Work.field(b, Type::POINTER, offset_of!(Work, warps));
    let count = Argument::Work.field(b, Elem::I32.scalar(), offset_of!(Work, count));
    let (padded, last) = (b.iadd(count, together - 1), b.isub(count, 1));
    let turns = b.udiv(padded, together);
    b.count_to(turns, |b, turn| {
        linker.report_progress(b, turn);
        let first = b.imul(turn, together);
        let start = |member: u32| {
            let wanted = b.iadd(first, member);
            let index = if member == 0 { wanted } else { b.umin(wanted, last) };
            let (offset, is_there) = (b.imul(index, size_of::<Warp>() as u32), b.ieq(index, wanted));
            let warp = b.advance(warps, offset);
            let mut fragments = Fragments::new(b, linker, key, warp);
            fragments.samples.iter_mut().for_each(|sample| sample.mask = b.and(sample.mask, is_there));
            fragments
        };
        let mut members: Vec<Fragments> = (0..together).map(start).collect();
        body(b, linker, &mut members);
    });
}

/// Jumps to `done` once no sample is left.
fn shade(b: &mut Builder, linker: &mut Linker, warps: &mut [Fragments], done: Block) {
    let Key { depth_stencil, timing, .. } = *warps[0].key;
    if timing == Timing::Both {
        let state = DepthStencil { writes_depth: false, ..depth_stencil };
        let survivors: Vec<Value> = warps.iter_mut().map(|warp| warp.test_early(b, state)).collect();
        let remaining = any_of(b, survivors.into_iter());
        let is_visible = b.any(remaining);
        b.require(is_visible, done);
    }
    let shaded: Vec<Value> = warps.iter_mut().map(|warp| warp.begin(b)).collect();
    linker.run_warps(b, &mut warps.iter_mut().map(|warp| warp as &mut dyn StageUnit).collect::<Vec<_>>());
    warps.iter_mut().zip(shaded).for_each(|(warp, live)| warp.finish(b, linker.program, live));
}

/// One sample of each of a warp's pixels.
#[derive(Clone, Copy)]
struct Sample {
    index: Value,
    /// From the pixel's centre.
    offset: [Value; 2],
    /// The lanes that the rasteriser found covered, and those that are still to be written.
    covered: Value,
    mask: Value,
}

/// One warp on its way through the stage.
struct Fragments<'a> {
    key: &'a Key,
    /// Points at its entry in the list.
    warp: Value,
    position: [Value; 2],
    interpolator: Interpolator,
    /// Worked out once, after the early tests.
    centre_weights: Option<[Value; 2]>,
    /// All samples, or the one that is shaded.
    samples: Vec<Sample>,
    /// Points at each sample's offset, as two floats.
    offset_table: Value,
    /// Inputs are taken at the sample, though the shader does not say so.
    is_forced_per_sample: bool,
    exports: Exports,
    /// The lanes that are neither helpers nor discarded.
    live: Var,
}

fn any_of(b: &mut Builder, masks: impl Iterator<Item = Value>) -> Value {
    let none = b.mask(false);
    masks.fold(none, |any, mask| b.or(any, mask))
}

fn sample_offsets(samples: u8) -> impl Iterator<Item = [f32; 2]> {
    sample_locations(samples)
        .iter()
        .map(|location| location.map(|sixteenths| f32::from(sixteenths) / 16.0 - 0.5))
}

impl<'a> Fragments<'a> {
    fn new(b: &mut Builder, linker: &mut Linker, key: &'a Key, warp: Value) -> Fragments<'a> {
        let word = |b: &mut Builder, offset| b.load_const(Elem::I32.scalar(), warp, offset);
        let position = [word(b, offset_of!(Warp, x)), word(b, offset_of!(Warp, y))];
        let primitive = b.load_const(Type::POINTER, warp, offset_of!(Warp, primitive));
        let interpolator = Interpolator::new(b, primitive, key.inputs, position);
        let offset_table =
            linker.table(b, sample_offsets(key.multisample.samples).flatten().map(f32::to_bits).collect());
        let sample = |b: &mut Builder, byte: usize, index, offset| {
            let [covered, passed] = [offset_of!(Warp, coverage), offset_of!(Warp, passed)].map(|field| {
                let bits = word(b, field + byte / 4 * 4);
                let bits = b.lshr(bits, 8 * (byte % 4) as u32);
                b.bits_mask(bits)
            });
            Sample {
                index,
                offset,
                covered,
                mask: if key.timing == Timing::Early { passed } else { covered },
            }
        };
        let samples = if key.multisample.is_per_sample {
            let index = b.load_const(Elem::I8.scalar(), warp, offset_of!(Warp, coverage) + 1);
            let index = b.uconvert(index, Elem::I32);
            let entry = b.shl(index, 3);
            let entry = b.advance(offset_table, entry);
            let offset = [0, 4].map(|axis| b.load_const(Elem::F32.scalar(), entry, axis));
            vec![sample(b, 0, index, offset)]
        } else {
            let each = sample_offsets(key.multisample.samples).enumerate().map(|(byte, offset)| {
                let (index, offset) = (b.int(byte as i32), offset.map(|offset| b.float(offset)));
                sample(b, byte, index, offset)
            });
            each.collect()
        };
        let shader = &linker.program.shader;
        Fragments {
            key,
            warp,
            position,
            centre_weights: None,
            interpolator,
            samples,
            offset_table,
            is_forced_per_sample: key.multisample.is_per_sample && !shader.fragment.is_per_sample,
            exports: Exports::new(b, shader.outputs),
            live: b.var(Type::MASK),
        }
    }

    /// Gives the lanes that are shaded.
    fn begin(&mut self, b: &mut Builder) -> Value {
        let live = self.remaining(b);
        b.set(self.live, live);
        self.count_warp(b, live);
        self.centre_weights =
            Some(self.interpolator.weights(b, InterpolationMode::Perspective, self.interpolator.centre));
        live
    }

    fn finish(&mut self, b: &mut Builder, program: &Program, live: Value) {
        self.apply_shader_coverage(b, program);
        let kept = self.count_lost(b, Counter::FragmentsDiscarded, live);
        if self.key.timing != Timing::Early {
            let depth = self.exports.get(b, slot::DEPTH).map(|word| b.bitcast(word, Elem::F32));
            let stencil = self.exports.get(b, slot::STENCIL).map(|word| b.bitcast(word, Elem::I32));
            self.test(b, self.key.depth_stencil, depth, stencil);
            self.count_lost(b, Counter::RejectedLateZ, kept);
        }
        self.samples.iter().for_each(|sample| self.count(b, Counter::SamplesPassed, sample.mask));
        self.write_colors(b);
    }

    /// Gives the lanes that have a sample left.
    fn test_early(&mut self, b: &mut Builder, state: DepthStencil) -> Value {
        let before = self.remaining(b);
        self.test(b, state, None, None);
        self.count_lost(b, Counter::RejectedEarlyZ, before)
    }

    fn remaining(&self, b: &mut Builder) -> Value {
        any_of(b, self.samples.iter().map(|sample| sample.mask))
    }

    fn count(&self, b: &mut Builder, counter: Counter, lanes: Value) {
        let is_for_queries = matches!(counter, Counter::FragmentInvocations | Counter::SamplesPassed);
        if self.key.counts_all || self.key.counts && is_for_queries {
            sm::count_lanes(b, counter, lanes);
        }
    }

    /// Counts the lanes of `before` that have no sample left, and gives those that have.
    fn count_lost(&self, b: &mut Builder, counter: Counter, before: Value) -> Value {
        let remaining = self.remaining(b);
        let lost = b.and_not(before, remaining);
        self.count(b, counter, lost);
        remaining
    }

    /// Counts a warp that has reached the shader.
    fn count_warp(&self, b: &mut Builder, live: Value) {
        self.count(b, Counter::FragmentInvocations, live);
        if self.key.counts_all {
            let (quads, one) = (self.active_quads(b), b.int(1));
            let helpers = b.and_not(quads, live);
            sm::count_lanes(b, Counter::HelperLanes, helpers);
            sm::count(b, Counter::FragmentWarps, one);
        }
    }

    fn pixels(&self, b: &mut Builder, attachment: usize, format: Format, sample: &Sample) -> Pixels {
        Pixels::new(
            b,
            offset_of!(Work, targets) + attachment * size_of::<Target>(),
            format,
            self.position,
            sample.index,
        )
    }

    fn is_front(&self, b: &mut Builder) -> Value {
        self.interpolator.field(b, Elem::I8, offset_of!(Primitive, is_front))
    }

    fn viewport(&self, b: &mut Builder) -> Value {
        self.interpolator.field(b, Elem::I8, offset_of!(Primitive, viewport))
    }

    fn clamp_depth(&self, b: &mut Builder, depth: Value) -> Value {
        if !self.key.clamps_depth {
            return b.fclamp(depth, 0.0, 1.0);
        }
        let (data, viewport) = (Argument::Draw.get(b), self.viewport(b));
        let entry = b.shl(viewport, 3);
        let range = b.advance(data, entry);
        let [low, high] = [0, 4]
            .map(|end| b.load_const(Elem::F32.scalar(), range, offset_of!(DrawData, depth_ranges) + end));
        b.fclamp(depth, low, high)
    }

    /// `depth` and the stencil `reference` are the shader's, if it gave them.
    fn test(&mut self, b: &mut Builder, state: DepthStencil, depth: Option<Value>, reference: Option<Value>) {
        let data = Argument::Draw.get(b);
        let data = b.iadd(data, offset_of!(DrawData, depth_stencil) as u32);
        let tests =
            Tests { state, depth_format: self.key.depth_format, data, is_front: self.is_front(b), reference };
        for index in 0..self.samples.len() {
            let sample = self.samples[index];
            let point = self.interpolator.off_centre(b, sample.offset);
            let depth = depth.unwrap_or_else(|| self.interpolator.plane(b, Plane::Depth, point));
            let depth = self.clamp_depth(b, depth);
            let depths = self.pixels(b, DEPTH_ATTACHMENT, self.key.depth_format, &sample);
            let stencils = self.pixels(b, STENCIL_ATTACHMENT, Format::S8_UINT, &sample);
            self.samples[index].mask = tests.run(b, [&depths, &stencils], depth, sample.mask);
        }
    }

    /// Applies discards, the shader's sample mask, and alpha to coverage.
    fn apply_shader_coverage(&mut self, b: &mut Builder, program: &Program) {
        let live = program.discards.then(|| b.get(self.live));
        let sample_mask = self.exports.get(b, slot::SAMPLE_MASK);
        let alpha = self.exports.get(b, ALPHA_SLOT).filter(|_| self.key.multisample.alpha_to_coverage);
        for sample in &mut self.samples {
            let is_enabled = sample_mask.map(|bits| {
                let shifted = b.lshr(bits, sample.index);
                let bit = b.and(shifted, 1);
                b.ine(bit, 0)
            });
            let is_opaque = alpha.map(|alpha| {
                let (alpha, index) = (b.bitcast(alpha, Elem::F32), b.stof(sample.index, Elem::F32));
                let (scaled, threshold) =
                    (b.fmul(alpha, f32::from(self.key.multisample.samples)), b.fadd(index, 0.5));
                b.fle(threshold, scaled)
            });
            sample.mask = [live, is_enabled, is_opaque]
                .into_iter()
                .flatten()
                .fold(sample.mask, |mask, kept| b.and(mask, kept));
        }
    }

    /// The four slots from `first` on, as `format` takes them.
    fn color(&self, b: &mut Builder, first: u8, format: Format) -> [Value; 4] {
        [0, 1, 2, ALPHA_SLOT].map(|channel| {
            let is_one = channel == ALPHA_SLOT && self.key.multisample.alpha_to_one && !format.is_integer();
            match self.exports.get(b, first + channel).filter(|_| !is_one) {
                Some(word) => b.bitcast(word, texel::color_elem(format)),
                None => texel::unit_channel(b, format, channel == ALPHA_SLOT),
            }
        })
    }

    fn write_colors(&self, b: &mut Builder) {
        for output in &self.key.colors {
            let mut sources = Sources {
                color: self.color(b, 4 * output.attachment, output.format),
                second: self.color(b, slot::SECOND_SOURCE, output.format),
                constant: [0, 4, 8, 12].map(|channel| {
                    Argument::Draw.field(
                        b,
                        Elem::F32.scalar(),
                        offset_of!(DrawData, blend_constants) + channel,
                    )
                }),
            };
            if self.key.smooths_lines && output.attachment == 0 && !output.format.is_integer() {
                let coverage = self.interpolator.smooth_coverage(b);
                sources.color[3] = b.fmul(sources.color[3], coverage);
            }
            for sample in &self.samples {
                let pixels = self.pixels(b, output.attachment.into(), output.format, sample);
                if output.blends() {
                    self.count(b, Counter::Blends, sample.mask);
                }
                let old = pixels.load(b);
                let new = output.combine(b, &sources, &old);
                pixels.store(b, sample.mask, &new, &old);
            }
        }
    }

    /// From the pixel's centre to where the invocation stands.
    fn own_offset(&self, b: &mut Builder) -> [Value; 2] {
        if self.key.multisample.is_per_sample { self.samples[0].offset } else { [b.float(0.0); 2] }
    }

    /// The centre of a pixel that is covered whole, and else its first covered sample.
    fn centroid_offset(&self, b: &mut Builder) -> [Value; 2] {
        if self.samples.len() == 1 {
            return self.own_offset(b);
        }
        let all = b.mask(true);
        let is_whole = self.samples.iter().fold(all, |all, sample| b.and(all, sample.covered));
        [0, 1].map(|axis| {
            let centre = b.float(0.0);
            let first = self
                .samples
                .iter()
                .rfold(centre, |later, sample| b.select(sample.covered, sample.offset[axis], later));
            b.select(is_whole, centre, first)
        })
    }

    fn point(&self, b: &mut Builder, place: Place, args: &[Value]) -> Point {
        let offset = match place {
            Place::Center if !self.is_forced_per_sample => return self.interpolator.centre,
            Place::Center | Place::OwnSample => self.own_offset(b),
            Place::Centroid => self.centroid_offset(b),
            Place::AtOffset => [args[1], args[2]],
            Place::AtSample => {
                let index = b.umin(args[0], u32::from(self.key.multisample.samples) - 1);
                let (entry, all) = (b.shl(index, 3), b.mask(true));
                [0, 4].map(|axis| b.gather(Elem::F32, self.offset_table, entry, axis, all))
            }
        };
        self.interpolator.off_centre(b, offset)
    }

    fn input(&self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<Value> {
        let Interpolation { slot, mode, place } = Interpolation::from_bits(inst.imm)?;
        if mode == InterpolationMode::Flat {
            return self.interpolator.stored(b, inst.ty.elem, 0, slot);
        }
        let point = self.point(b, place, args);
        let is_usual = point == self.interpolator.centre && mode == InterpolationMode::Perspective;
        let weights = self
            .centre_weights
            .filter(|_| is_usual)
            .unwrap_or_else(|| self.interpolator.weights(b, mode, point));
        self.interpolator.blend(b, slot, weights)
    }

    /// The lanes of the quads that have a covered pixel.
    fn active_quads(&self, b: &mut Builder) -> Value {
        [1, 2].into_iter().fold(self.remaining(b), |mask, distance| {
            let neighbours =
                b.shuffle(mask, mask, std::array::from_fn::<u8, LANES, _>(|lane| lane as u8 ^ distance));
            b.or(mask, neighbours)
        })
    }
}

impl StageUnit for Fragments<'_> {
    fn system(&mut self, b: &mut Builder, value: SystemValue) -> Option<Value> {
        use SystemValue::*;
        let (interpolator, offset) = (&self.interpolator, self.own_offset(b));
        let point = interpolator.off_centre(b, offset);
        let axis = usize::from(matches!(value, FragCoordY | PointCoordY | SamplePositionY));
        let within_pixel = b.fadd(offset[axis], 0.5);
        Some(match value {
            Active => self.active_quads(b),
            FragCoordX | FragCoordY => b.fadd(interpolator.pixel[axis], within_pixel),
            FragCoordZ => interpolator.plane(b, Plane::Depth, point),
            FragCoordW => interpolator.plane(b, Plane::InverseW, point),
            SamplePositionX | SamplePositionY => within_pixel,
            PointCoordX | PointCoordY => {
                let scale = interpolator.field(b, Elem::F32, offset_of!(Primitive, point_scale));
                b.fma(point[axis], scale, 0.5)
            }
            FrontFacing => {
                let is_front = self.is_front(b);
                b.ine(is_front, 0)
            }
            SampleId => self.samples[0].index,
            SampleMask => self.samples.iter().fold(b.int(0), |bits, sample| {
                let bit = b.shl(1, sample.index);
                let covered_bit = b.select(sample.covered, bit, 0);
                b.or(bits, covered_bit)
            }),
            PrimitiveId => interpolator.field(b, Elem::I32, offset_of!(Primitive, id)),
            // OpenGL wants what the earlier stage wrote, even if that was out of range.
            Layer => interpolator
                .stored(b, Elem::I32, 0, slot::LAYER)
                .unwrap_or_else(|| interpolator.field(b, Elem::I16, offset_of!(Primitive, layer))),
            ViewportIndex => interpolator.stored(b, Elem::I32, 0, slot::VIEWPORT).unwrap_or_else(|| b.int(0)),
            _ => return None,
        })
    }

    fn lower(&mut self, b: &mut Builder, _: &mut Linker, inst: &Inst, args: &[Value]) -> Option<Value> {
        match inst.op {
            Op::Interpolate => return self.input(b, inst, args),
            Op::IsHelper => {
                let live = b.get(self.live);
                return Some(b.not(live));
            }
            Op::Discard => {
                let live = b.get(self.live);
                let kept = b.and_not(live, args[0]);
                b.set(self.live, kept);
            }
            Op::Export => self.exports.set(b, inst.imm, args),
            _ => {}
        }
        None
    }

    fn live_lanes(&mut self, b: &mut Builder) -> Value {
        b.get(self.live)
    }
}
