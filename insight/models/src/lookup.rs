//! The texels that a texture instruction touches, by Vulkan's rules. Cubes are taken face by face, without seams.

use std::array::from_fn;

use tuff_isa::LANES;
use tuff_isa::shader::{Dimension, Resource};
use tuff_isa::unit::{LodMode, TextureAccess, TextureArgs, TextureOp};
use tuff_spec::descriptor::{AddressMode, Filter, ImageDescriptor, SamplerDescriptor};
use tuff_spec::format::Compression;
use tuff_spec::limits::ANISOTROPY;

use crate::cache::{BLOCK_SIDE, Block};

pub type Row = [u32; LANES];

// Places among the operands, as `TextureArgs` orders them.
const COORDS: usize = 3;
const LAYER: usize = 6;
const LOD: usize = 7;
const MIN_LOD: usize = 8;
const OFFSETS: usize = 10;
const GRADIENTS: usize = 13;

/// One texture instruction of one warp.
pub struct Lookup<'a> {
    pub access: TextureAccess,
    pub resource: Resource,
    pub image: ImageDescriptor,
    pub sampler: SamplerDescriptor,
    pub lanes: u8,
    pub operands: &'a [Row; TextureArgs::COUNT],
}

/// A level of the view, and a layer or face.
#[derive(Clone, Copy)]
struct Picture {
    level: u8,
    layer: u32,
}

impl Lookup<'_> {
    pub fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let lanes = self.lanes;
        (0..LANES).filter(move |lane| lanes >> lane & 1 != 0)
    }

    fn float(&self, operand: usize, lane: usize) -> f32 {
        f32::from_bits(self.operands[operand][lane])
    }

    fn int(&self, operand: usize, lane: usize) -> i32 {
        self.operands[operand][lane] as i32
    }

    fn axes(&self) -> usize {
        match self.resource.dimension {
            Dimension::D1 | Dimension::Buffer => 1,
            Dimension::D2 | Dimension::Cube => 2,
            Dimension::D3 => 3,
        }
    }

    /// The texels of a level of the view.
    pub fn extent(&self, level: u8) -> [i32; 3] {
        let layout = &self.image.layout;
        let is_by_blocks =
            self.image.format.block_side() == 1 && self.resource.dimension != Dimension::Buffer;
        let side = if is_by_blocks { layout.format.block_side() } else { 1 };
        let [width, height, depth] = layout.level_extent(self.image.first_level.saturating_add(level));
        let extent = [width.div_ceil(side), height.div_ceil(side), depth];
        from_fn(|axis| if axis < self.axes() { extent[axis].min(1 << 29) as i32 } else { 1 })
    }

    /// The texel of a lane that uses no sampler; then its layer, and its level or sample.
    pub fn texel(&self, lane: usize) -> ([i32; 3], i32, i32) {
        let axis = |axis| self.int(COORDS + axis, lane).wrapping_add(self.int(OFFSETS + axis, lane));
        (
            from_fn(|index| if index < self.axes() { axis(index) } else { 0 }),
            self.int(LAYER, lane),
            self.int(LOD, lane),
        )
    }

    pub fn is_inside(&self, lane: usize) -> bool {
        let (texel, layer, lod) = self.texel(lane);
        let is_multisampled = self.resource.is_multisampled;
        let lods = if is_multisampled { self.image.layout.samples } else { self.image.levels };
        let extent = self.extent(if is_multisampled { 0 } else { lod as u8 });
        !self.image.format.is_none()
            && (0..i32::from(lods.max(1))).contains(&lod)
            && (0..i32::from(self.image.layers.max(1))).contains(&layer)
            && (0..3).all(|axis| (0..extent[axis]).contains(&texel[axis]))
    }

    fn block(&self, Picture { level, layer }: Picture, extent: [i32; 3], [x, y, z]: [i32; 3]) -> Block {
        let (image, texels) = (&self.image, (BLOCK_SIDE * BLOCK_SIDE) as u32);
        let (stored_bytes, decoded_bytes) = match image.format.info().compression {
            None => (texels * image.format.bytes(), texels * image.format.bytes()),
            Some(Compression::Bc6) => (image.format.bytes(), texels * 8),
            Some(_) => (image.format.bytes(), texels * 4),
        };
        let index = match self.axes() {
            1 => x as u64 / u64::from(texels),
            _ => (y / BLOCK_SIDE) as u64 * (extent[0] / BLOCK_SIDE + 1) as u64 + (x / BLOCK_SIDE) as u64,
        };
        // Each picture gets a range of its own, by a hash.
        let level = u64::from(image.first_level) + u64::from(level);
        let slice = u64::from(image.first_layer) + u64::from(layer) + z as u64;
        let picture = (image.address ^ level << 58 ^ slice << 42).wrapping_mul(0xff51_afd7_ed55_8ccd);
        let address =
            (picture >> 16 << 12).wrapping_add(index.wrapping_mul(stored_bytes.into())) & (u64::MAX >> 1);
        Block { address, stored_bytes, decoded_bytes }
    }

    /// Coordinates from 0 to 1 within a picture, and the face of a cube. `face_lane` chooses that face.
    fn project(&self, point: [f32; 3], face_lane: usize) -> ([f32; 3], u32) {
        if self.resource.dimension != Dimension::Cube {
            return (point, 0);
        }
        let own = self.point(face_lane);
        let major = (0..3).max_by(|&a, &b| own[a].abs().total_cmp(&own[b].abs())).unwrap_or(0);
        let [s, t] =
            [[2, 1], [0, 2], [0, 1]][major].map(|axis: usize| 0.5 + 0.5 * point[axis] / point[major].abs());
        ([s, t, 0.0], 2 * major as u32 + u32::from(own[major] < 0.0))
    }

    fn point(&self, lane: usize) -> [f32; 3] {
        from_fn(|axis| self.float(COORDS + axis, lane))
    }

    /// The change of the projected coordinates along the screen's x or y.
    fn derivative(&self, lane: usize, direction: usize) -> [f32; 3] {
        let (from, to) = match self.access.lod_mode {
            LodMode::Explicit => return [0.0; 3],
            LodMode::Implicit => (self.point(lane & !3), self.point(lane & !3 | 1 << direction)),
            LodMode::Gradients => {
                let own = self.point(lane);
                (own, from_fn(|axis| own[axis] + self.float(GRADIENTS + 3 * direction + axis, lane)))
            }
        };
        let (from, to) = (self.project(from, lane).0, self.project(to, lane).0);
        from_fn(|axis| to[axis] - from[axis])
    }

    /// The level of detail, the number of anisotropic probes, and the line that they lie along.
    fn detail(&self, lane: usize) -> (f32, u32, [f32; 3]) {
        let (sampler, extent) = (&self.sampler, self.extent(0));
        if sampler.is_unnormalized || self.access.op == TextureOp::Gather {
            return (0.0, 1, [0.0; 3]);
        }
        let length = |step: &[f32; 3]| {
            (0..self.axes()).map(|axis| (step[axis] * extent[axis] as f32).powi(2)).sum::<f32>().sqrt()
        };
        let mut steps = [0, 1].map(|direction| self.derivative(lane, direction));
        steps.sort_by(|a, b| length(a).total_cmp(&length(b)));
        let [minor, major] = steps.each_ref().map(length);
        let limit = sampler.max_anisotropy.min(f32::from(ANISOTROPY)).min(major);
        let probes = ((major / minor).min(limit).ceil() as u32).max(1);
        let base =
            if self.access.lod_mode == LodMode::Explicit { 0.0 } else { (major / probes as f32).log2() };
        let floor = if self.access.has_min_lod { self.float(MIN_LOD, lane) } else { f32::MIN };
        let lod = (base + self.float(LOD, lane) + sampler.lod_bias).max(sampler.min_lod).max(floor);
        (lod.min(sampler.max_lod), probes, steps[1])
    }

    /// Calls `touch` with the block of each texel that a lane reads.
    pub(crate) fn footprint(&self, lane: usize, touch: &mut dyn FnMut(Block)) {
        if self.access.op == TextureOp::Fetch {
            let (texel, layer, lod) = self.texel(lane);
            let picture = match self.resource.is_multisampled {
                true => Picture { level: 0, layer: (layer as u32).wrapping_mul(8).wrapping_add(lod as u32) },
                false => Picture { level: lod as u8, layer: layer as u32 },
            };
            if self.is_inside(lane) {
                touch(self.block(picture, self.extent(picture.level), texel));
            }
            return;
        }
        let ((lod, probes, line), (centre, face)) = (self.detail(lane), self.project(self.point(lane), lane));
        let filter = if lod > 0.0 { self.sampler.min_filter } else { self.sampler.mag_filter };
        let is_linear = filter == Filter::Linear || self.access.op == TextureOp::Gather;
        // Hardware keeps eight bits of the fraction.
        let lod = (lod.clamp(0.0, self.image.levels.saturating_sub(1).into()) * 256.0).round() / 256.0;
        let levels = match self.sampler.mip_filter {
            Filter::Nearest => lod.round() as u8..=lod.round() as u8,
            Filter::Linear => lod as u8..=lod.ceil() as u8,
        };
        let faces = if self.resource.dimension == Dimension::Cube { 6 } else { 1 };
        let last = (u32::from(self.image.layers) / faces).saturating_sub(1);
        let layer = (self.float(LAYER, lane).round() as u32).min(last) * faces + face;
        for level in levels {
            for probe in 0..probes {
                let along = (probe as f32 + 0.5) / probes as f32 - 0.5;
                let point =
                    from_fn(
                        |axis| if probes == 1 { centre[axis] } else { centre[axis] + along * line[axis] },
                    );
                self.probe(lane, Picture { level, layer }, point, is_linear, touch);
            }
        }
    }

    fn probe(
        &self,
        lane: usize,
        picture: Picture,
        point: [f32; 3],
        is_linear: bool,
        touch: &mut dyn FnMut(Block),
    ) {
        let extent = self.extent(picture.level);
        let texels: [[Option<i32>; 2]; 3] = from_fn(|axis| {
            if axis >= self.axes() {
                return [Some(0), None];
            }
            let scale = if self.sampler.is_unnormalized { 1.0 } else { extent[axis] as f32 };
            let first = (point[axis] * scale - if is_linear { 0.5 } else { 0.0 }).floor() as i32;
            let first = first.wrapping_add(self.int(OFFSETS + axis, lane));
            let is_cube = self.resource.dimension == Dimension::Cube;
            let mode = if is_cube { AddressMode::ClampToEdge } else { self.sampler.address_modes[axis] };
            [
                wrap(first, extent[axis], mode),
                wrap(first.wrapping_add(1), extent[axis], mode).filter(|_| is_linear),
            ]
        });
        for &z in texels[2].iter().flatten() {
            for &y in texels[1].iter().flatten() {
                texels[0].iter().flatten().for_each(|&x| touch(self.block(picture, extent, [x, y, z])));
            }
        }
    }
}

/// None for the border.
fn wrap(texel: i32, side: i32, mode: AddressMode) -> Option<i32> {
    let mirrored = |texel: i32| if texel < 0 { !texel } else { texel };
    match mode {
        AddressMode::Repeat => Some(texel.rem_euclid(side)),
        AddressMode::MirroredRepeat => Some(side - 1 - mirrored(texel.rem_euclid(2 * side) - side)),
        AddressMode::ClampToEdge => Some(texel.clamp(0, side - 1)),
        AddressMode::ClampToBorder => (0..side).contains(&texel).then_some(texel),
        AddressMode::MirrorClampToEdge => Some(mirrored(texel).min(side - 1)),
    }
}
