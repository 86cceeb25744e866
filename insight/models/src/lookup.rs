//! The blocks of a modelled GPU's texture layout that an instruction touches, at the level of detail that Tuff's
//! texture unit chose. Cubes are taken face by face, without seams.

use std::array::from_fn;
use std::ops::Deref;

use tuff_instrument::TextureEvent;
use tuff_isa::shader::Dimension;
use tuff_isa::unit::TextureOp;
use tuff_spec::descriptor::{AddressMode, Filter};
use tuff_spec::format::Compression;

use crate::cache::{BLOCK_SIDE, Block};

pub struct Lookup<'a>(pub &'a TextureEvent<'a>);

impl<'a> Deref for Lookup<'a> {
    type Target = TextureEvent<'a>;

    fn deref(&self) -> &TextureEvent<'a> {
        self.0
    }
}

/// A level of the view, and a layer or face.
#[derive(Clone, Copy)]
struct Picture {
    level: u8,
    layer: u32,
}

impl Lookup<'_> {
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

    /// A lane's coordinates from 0 to 1 within a picture, and the face of a cube.
    fn project(&self, lane: usize) -> ([f32; 3], u32) {
        let point = self.operands.coords.map(|row| f32::from_bits(row[lane]));
        if self.resource.dimension != Dimension::Cube {
            return (point, 0);
        }
        let major = (0..3).max_by(|&a, &b| point[a].abs().total_cmp(&point[b].abs())).unwrap_or(0);
        let [s, t] =
            [[2, 1], [0, 2], [0, 1]][major].map(|axis: usize| 0.5 + 0.5 * point[axis] / point[major].abs());
        ([s, t, 0.0], 2 * major as u32 + u32::from(point[major] < 0.0))
    }

    /// Calls `touch` with the block of each texel that a lane reads.
    pub(crate) fn footprint(&self, lane: usize, touch: &mut dyn FnMut(Block)) {
        if self.access.op == TextureOp::Fetch {
            let (texel, layer, lod) = self.texel(lane);
            let picture = if self.resource.is_multisampled {
                Picture { level: 0, layer: (layer as u32).wrapping_mul(8).wrapping_add(lod as u32) }
            } else {
                Picture { level: lod as u8, layer: layer as u32 }
            };
            if self.is_inside(lane) {
                touch(self.block(picture, self.extent(picture.level), texel));
            }
            return;
        }
        let (lod, probes) = (self.outcome.lod[lane], self.outcome.samples[lane] as u32);
        let (step, (centre, face)) =
            ([self.outcome.steps[0][lane], self.outcome.steps[1][lane], 0.0], self.project(lane));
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
        let layer = (f32::from_bits(self.operands.layer[lane]).round() as u32).min(last) * faces + face;
        for level in levels {
            for probe in 0..probes {
                let along = probe as f32 + 0.5 - probes as f32 / 2.0;
                let point =
                    from_fn(
                        |axis| if probes == 1 { centre[axis] } else { centre[axis] + along * step[axis] },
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
            let first = first.wrapping_add(self.operands.offsets[axis][lane] as i32);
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
