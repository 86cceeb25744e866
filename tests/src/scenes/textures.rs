//! The pictures that scenes sample.

use super::COLOR_FORMAT;
use crate::{Binding, Gpu, ImageDesc, Picture, vk};

/// A square, repeating texture of smooth waves, with all its levels and a trilinear sampler.
pub fn wavy_texture(gpu: &Gpu, side: u32, anisotropy: Option<f32>) -> Binding<'_> {
    wavy_texture_of(gpu, COLOR_FORMAT, side, anisotropy)
}

/// The same, in BC1, BC7, RGBA16F or a format of four bytes.
pub fn wavy_texture_of(gpu: &Gpu, format: vk::Format, side: u32, anisotropy: Option<f32>) -> Binding<'_> {
    let image = gpu.image(ImageDesc { levels: side.ilog2() + 1, ..ImageDesc::new(format, side, side) });
    let wave =
        |phase: u32| (127.5 + 127.0 * (phase as f32 * std::f32::consts::TAU / side as f32).sin()) as u8;
    let mut picture =
        Picture::from_fn(side, side, |x, y| [3 * x + y, 5 * y, 7 * x + 4 * y, 2 * x + 3 * y].map(wave));
    // The levels are made on the host, so that every driver samples the same bytes.
    for level in 0..image.desc.levels {
        match format {
            vk::Format::BC1_RGB_UNORM_BLOCK => image.write(level, &bc1_blocks(&picture)),
            vk::Format::BC7_UNORM_BLOCK => image.write(level, &bc7_blocks(&picture)),
            vk::Format::R16G16B16A16_SFLOAT => {
                let half = |&code: &u8| half::f16::from_f32(f32::from(code) / 255.0).to_bits();
                image.write(level, &picture.texels.as_flattened().iter().map(half).collect::<Vec<_>>())
            }
            _ => image.write(level, &picture.texels),
        }
        picture = halved(&picture);
    }
    let sampler = gpu.sampler(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT, |info| {
        info.anisotropy_enable(anisotropy.is_some()).max_anisotropy(anisotropy.unwrap_or(1.0))
    });
    Binding::Texture(image.view(), sampler)
}

fn halved(picture: &Picture<[u8; 4]>) -> Picture<[u8; 4]> {
    Picture::from_fn(picture.width / 2, picture.height() / 2, |x, y| {
        let block = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(dx, dy)| picture.at(2 * x + dx, 2 * y + dy));
        [0, 1, 2, 3]
            .map(|channel| ((block.iter().map(|texel| u32::from(texel[channel])).sum::<u32>() + 2) / 4) as u8)
    })
}

/// Each block runs from the colour of its left side to that of its right.
fn bc1_blocks(picture: &Picture<[u8; 4]>) -> Vec<[u16; 4]> {
    let (last, blocks) = (picture.width - 1, picture.width.div_ceil(4));
    let end = |x: u32, y: u32| {
        let [red, green, blue, _] = picture.at(x.min(last), y).map(u16::from);
        (red >> 3) << 11 | (green >> 2) << 5 | blue >> 3
    };
    let block = |x: u32, y: u32| match [end(4 * x, 4 * y), end(4 * x + 3, 4 * y)] {
        [left, right] if left > right => [left, right, 0x7878, 0x7878],
        [left, right] if left < right => [right, left, 0x2d2d, 0x2d2d],
        [both, _] => [both, both, 0, 0],
    };
    Picture::from_fn(blocks, blocks, block).texels
}

/// The same in mode 6, which has seven bits for each channel of an end, and four for each index but the first.
fn bc7_blocks(picture: &Picture<[u8; 4]>) -> Vec<[u8; 16]> {
    const MODE: u128 = 1 << 6;
    const INDICES: u128 = 0xfa50_fa50_fa50_fa50 << 64;
    let (last, blocks) = (picture.width - 1, picture.width.div_ceil(4));
    let block = |x: u32, y: u32| {
        let ends = [0, 3].map(|dx| picture.at((4 * x + dx).min(last), 4 * y));
        let field = |index: usize| u128::from(ends[index % 2][index / 2] >> 1) << (7 + 7 * index);
        (0..8).map(field).fold(MODE | INDICES, |all, field| all | field).to_le_bytes()
    };
    Picture::from_fn(blocks, blocks, block).texels
}
