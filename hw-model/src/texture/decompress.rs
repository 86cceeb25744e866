//! Decodes compressed blocks on the host, into pieces of 4x4 texels.

use tuff_spec::Format;
use tuff_spec::format::{Compression, FormatInfo, Numeric};

pub const SIDE: u32 = 4;
pub const TEXELS: usize = (SIDE * SIDE) as usize;
/// The pieces of a block are numbered in rows of this many, which the largest block fills.
pub const PIECES_ACROSS: u32 = 3;
const ASTC_TEXELS: usize = (PIECES_ACROSS * PIECES_ACROSS) as usize * TEXELS;

/// The first word of each texel, and the second.
pub type Piece = [[u32; TEXELS]; 2];

/// The format of a block's texels once they are decoded; an uncompressed format is its own.
pub fn decoded_format(format: Format) -> Format {
    use Compression::*;
    let info = format.info();
    match (info.compression, info.numeric) {
        (None, _) => format,
        (Some(Bc4), Numeric::Snorm) => Format::R8_SNORM,
        (Some(Bc4), _) => Format::R8_UNORM,
        (Some(Bc5), Numeric::Snorm) => Format::R8G8_SNORM,
        (Some(Bc5), _) => Format::R8G8_UNORM,
        (Some(Bc6), _) => Format::R16G16B16_SFLOAT,
        (Some(EacRed), Numeric::Snorm) => Format::R16_SNORM,
        (Some(EacRed), _) => Format::R16_UNORM,
        (Some(EacRedGreen), Numeric::Snorm) => Format::R16G16_SNORM,
        (Some(EacRedGreen), _) => Format::R16G16_UNORM,
        (Some(Etc2Opaque | Etc2PunchThrough | Etc2), Numeric::Srgb) => Format::B8G8R8A8_SRGB,
        (Some(Etc2Opaque | Etc2PunchThrough | Etc2), _) => Format::B8G8R8A8_UNORM,
        (Some(Astc), Numeric::Unorm) => Format::R16G16B16A16_SFLOAT,
        (_, Numeric::Srgb) => Format::R8G8B8A8_SRGB,
        _ => Format::R8G8B8A8_UNORM,
    }
}

/// Gives `keep` each piece of a block with its number, and the `wanted` one last.
pub fn decode(format: Format, block: &[u8; 16], wanted: u32, keep: &mut dyn FnMut(u32, &Piece)) {
    let info = format.info();
    let is_signed = matches!(info.numeric, Numeric::Snorm | Numeric::Sfloat);
    let pitch = |per_texel: usize| per_texel * SIDE as usize;
    let mut piece = Piece::default();
    let [first, second] = &mut piece;
    let rgba = bytemuck::bytes_of_mut(first);
    match info.compression {
        None => {}
        Some(Compression::Astc) => return astc(info, block, wanted, keep),
        Some(Compression::Bc1 | Compression::Bc1Opaque) => bcdec_rs::bc1(block, rgba, pitch(4)),
        Some(Compression::Bc2) => bcdec_rs::bc2(block, rgba, pitch(4)),
        Some(Compression::Bc3) => bcdec_rs::bc3(block, rgba, pitch(4)),
        Some(Compression::Bc7) => bcdec_rs::bc7(block, rgba, pitch(4)),
        Some(Compression::Bc4) => {
            let mut red = [0; TEXELS];
            bcdec_rs::bc4(block, &mut red, pitch(1), is_signed);
            *first = red.map(u32::from);
        }
        Some(Compression::Bc5) => {
            let mut red_green = [0u16; TEXELS];
            bcdec_rs::bc5(block, bytemuck::bytes_of_mut(&mut red_green), pitch(2), is_signed);
            *first = red_green.map(u32::from);
        }
        Some(Compression::Bc6) => {
            let mut halves = [[0u16; 3]; TEXELS];
            bcdec_rs::bc6h_half(block, halves.as_flattened_mut(), pitch(3), is_signed);
            *first = halves.map(|[red, green, _]| u32::from(red) | u32::from(green) << 16);
            *second = halves.map(|[_, _, blue]| blue.into());
        }
        Some(Compression::Etc2Opaque) => texture2ddecoder::decode_etc2_rgb_block(block, first),
        Some(Compression::Etc2) => texture2ddecoder::decode_etc2_rgba8_block(block, first),
        Some(Compression::Etc2PunchThrough) => {
            texture2ddecoder::decode_etc2_rgba1_block(block, first);
            // The crate leaves a colour in transparent texels, which the format defines as black.
            *first = first.map(|texel| if texel >> 24 == 0 { 0 } else { texel });
        }
        Some(Compression::EacRed) => *first = eac(&block[..8], is_signed),
        Some(Compression::EacRedGreen) => {
            let [red, green] = [&block[..8], &block[8..]].map(|half| eac(half, is_signed));
            *first = std::array::from_fn(|texel| red[texel] | green[texel] << 16);
        }
    }
    keep(0, &piece);
}

/// The words of an ASTC block's texels, row by row; nothing if it is illegal, or needs the HDR profile.
fn astc_texels(info: &FormatInfo, block: &[u8; 16]) -> Option<[[u32; 2]; ASTC_TEXELS]> {
    use basisu::astc::{decode, unpack};
    const HDR_ENDPOINT_MODES: [u8; 6] = [2, 3, 7, 11, 14, 15];
    let [width, height] = info.block;
    let block = unpack::unpack_block(block, width, height)?;
    let mut modes = block.color_endpoint_modes.iter().take(block.num_partitions as usize);
    let is_srgb = info.numeric == Numeric::Srgb;
    // Only the decoder for bytes refuses HDR, which a block may name for a partition that has no texels.
    if is_srgb || block.solid_color_flag_hdr || modes.any(|mode| HDR_ENDPOINT_MODES.contains(mode)) {
        let mut bytes = [[0; 4]; ASTC_TEXELS];
        decode::decode_block_ldr8(&block, width, height, is_srgb, &mut bytes)?;
        if is_srgb {
            return Some(bytes.map(|texel| [u32::from_le_bytes(texel), 0]));
        }
    }
    let mut halves = [[0; 4]; ASTC_TEXELS];
    decode::decode_block_hdr16(&block, width, height, &mut halves)?;
    Some(bytemuck::cast(halves))
}

fn astc(info: &FormatInfo, block: &[u8; 16], wanted: u32, keep: &mut dyn FnMut(u32, &Piece)) {
    let magenta = if info.numeric == Numeric::Srgb { [0xffff_00ff, 0] } else { [0x0000_3c00, 0x3c00_3c00] };
    let ([width, height], texels) = (info.block, astc_texels(info, block).unwrap_or([magenta; ASTC_TEXELS]));
    // Where a piece overhangs the block, it gets texels that nothing reads.
    let piece = |number: u32| -> Piece {
        let corner = (number / PIECES_ACROSS * width + number % PIECES_ACROSS) * SIDE;
        let place = |texel: u32| (corner + texel / SIDE * width + texel % SIDE) as usize % ASTC_TEXELS;
        [0, 1].map(|word| std::array::from_fn(|texel| texels[place(texel as u32)][word]))
    };
    let rows = (0..height.div_ceil(SIDE)).map(|row| row * PIECES_ACROSS);
    let numbers = rows.flat_map(|first| first..first + width.div_ceil(SIDE));
    for number in numbers.filter(|&number| number != wanted).chain([wanted]) {
        keep(number, &piece(number));
    }
}

/// One channel of 11 bits, widened to 16.
fn eac(block: &[u8], is_signed: bool) -> [u32; TEXELS] {
    // The crate's own EAC decoders keep 8 bits. An alpha block is coded alike, so one with a middle base and a
    // multiplier of one yields each texel's modifier.
    const MIDDLE: u8 = 128;
    let (mut neutral, mut alphas) = ([MIDDLE, 1 << 4 | block[1] & 0xf, 0, 0, 0, 0, 0, 0], [0; TEXELS]);
    neutral[2..].copy_from_slice(&block[2..]);
    texture2ddecoder::decode_etc2_a8_block(&neutral, &mut alphas);
    let multiplier = (8 * i32::from(block[1] >> 4)).max(1);
    alphas.map(|texel| {
        let change = ((texel >> 24) as i32 - i32::from(MIDDLE)) * multiplier;
        if !is_signed {
            let value = (8 * i32::from(block[0]) + 4 + change).clamp(0, 2047) as u32;
            return value << 5 | value >> 6;
        }
        let value = (8 * i32::from((block[0] as i8).max(-127)) + change).clamp(-1023, 1023);
        ((value.abs() << 5 | value.abs() >> 5) * value.signum()) as u32 & 0xffff
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_piece(format: Format, block: &[u8]) -> [u32; TEXELS] {
        let (mut padded, mut texels) = ([0; 16], [0; TEXELS]);
        padded[..block.len()].copy_from_slice(block);
        decode(format, &padded, 0, &mut |_, piece| texels = piece[0]);
        texels
    }

    /// The worked examples of the Khronos Data Format Specification: table 13, multiplier 2, modifier -10.
    #[test]
    fn eac_keeps_eleven_bits() {
        let block = |base| [base, 0x2d, 0b0110_0000, 0, 0, 0, 0, 0];
        assert_eq!(only_piece(Format::EAC_R11_UNORM_BLOCK, &block(103))[0], 21386);
        assert_eq!(only_piece(Format::EAC_R11_SNORM_BLOCK, &block(60))[0], 10250);
    }

    #[test]
    fn any_bytes_decode_and_the_wanted_piece_comes_last() {
        let mut random = fastrand::Rng::with_seed(7);
        for &format in Format::ALL.iter().filter(|format| format.is_compressed()) {
            for _ in 0..2000 {
                let mut last = None;
                decode(format, &random.u128(..).to_le_bytes(), 0, &mut |number, _| last = Some(number));
                assert_eq!(last, Some(0));
            }
        }
    }
}
