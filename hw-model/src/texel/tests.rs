//! Conversions against the specification's formulas.

use tuff_spec::format::Numeric;

use super::*;
use crate::memory::Span;
use crate::rig::{Lanes, Rig};

fn convert(rig: &mut Rig, inputs: &[Lanes]) -> Vec<Lanes> {
    // SAFETY: conversions use no argument.
    unsafe { rig.run(inputs, [0; 2]) }
}

fn decoder(format: Format) -> Rig {
    Rig::new(4, |b, words| decode(b, format, words).to_vec())
}

fn decode_one(rig: &mut Rig, word: u32) -> [f32; 4] {
    let color = convert(rig, &[[word; 8]; 4]);
    std::array::from_fn(|channel| f32::from_bits(color[channel][0]))
}

fn encode_one(format: Format, color: [f32; 4]) -> u32 {
    encode_constant(format, color.map(f32::to_bits))[0]
}

fn uncompressed() -> impl Iterator<Item = Format> {
    Format::ALL.iter().copied().filter(|format| !format.is_compressed())
}

#[test]
fn known_texels_convert_both_ways() {
    let cases = [
        (Format::B8G8R8A8_UNORM, 0xff00_00ff, [0.0, 0.0, 1.0, 1.0]),
        (Format::R5G6B5_UNORM_PACK16, 0x07e0, [0.0, 1.0, 0.0, 1.0]),
        (Format::R8G8_SNORM, 0x7f81, [-1.0, 1.0, 0.0, 1.0]),
        (Format::A2B10G10R10_SSCALED_PACK32, 0x8000_0fff, [-1.0, 3.0, 0.0, -2.0]),
        (Format::R16G16_SFLOAT, 0xc100_3800, [0.5, -2.5, 0.0, 1.0]),
        (Format::B10G11R11_UFLOAT_PACK32, 0x3c0 | 0x7c0 << 11 | 0x210 << 22, [1.0, f32::INFINITY, 3.0, 1.0]),
        (Format::E5B9G9R9_UFLOAT_PACK32, 16 << 27 | 64 << 9 | 256, [1.0, 0.25, 0.0, 1.0]),
        (Format::X8_D24_UNORM_PACK32, 0xff_ffff, [1.0, 0.0, 0.0, 1.0]),
    ];
    for (format, word, color) in cases {
        assert_eq!(decode_one(&mut decoder(format), word), color, "{format:?}");
        assert_eq!(encode_one(format, color), word, "{format:?}");
    }
}

#[test]
fn encoding_clamps_and_rounds() {
    assert_eq!(encode_one(Format::R8G8B8A8_UNORM, [-1.0, 2.0, f32::NAN, 0.501]), 0x8000_ff00);
    assert_eq!(encode_one(Format::R8G8B8A8_SNORM, [-9.0, 9.0, f32::NAN, -0.25]), 0xe000_7f81);
    assert_eq!(encode_one(Format::B10G11R11_UFLOAT_PACK32, [1e9, -1.0, f32::NAN, 0.0]), 0xffc0_07bf);
    assert_eq!(encode_one(Format::E5B9G9R9_UFLOAT_PACK32, [1.9999, 0.0, 0.0, 0.0]), 17 << 27 | 256);
    assert_eq!(encode_constant(Format::R8G8_SINT, [300, -300i32 as u32, 0, 0])[0], 0x807f);
    assert_eq!(encode_constant(Format::S8_UINT, [0x1234, 0, 0, 0])[0], 0x34);
}

#[test]
fn srgb_follows_its_curve() {
    let mut rig = decoder(Format::R8_SRGB);
    let linear = |code: f64| match code / 255.0 {
        encoded if encoded <= 0.04045 => encoded / 12.92,
        encoded => ((encoded + 0.055) / 1.055).powf(2.4),
    };
    for code in 0..256 {
        assert!((f64::from(decode_one(&mut rig, code)[0]) - linear(code.into())).abs() < 1e-7, "{code}");
        for near in [-0.48, 0.0, 0.48].map(|error| linear(f64::from(code) + error) as f32) {
            assert_eq!(encode_one(Format::R8_SRGB, [near; 4]), code);
        }
    }
}

#[test]
fn every_formats_colours_survive_a_round_trip_on_both_encoders() {
    let mut random = fastrand::Rng::with_seed(1);
    for format in uncompressed() {
        let mut rig = Rig::new(4, |b, words| {
            let color = decode(b, format, words);
            let texel = encode(b, format, color);
            [&color, &decode(b, format, &texel), &texel[..1]].concat()
        });
        for _ in 0..8 {
            // Clear bits rule out NaN, which need not keep its payload.
            let is_float = matches!(format.info().numeric, Numeric::Sfloat | Numeric::Ufloat);
            let kept = if is_float { 0xbfdf_bbbf } else { u32::MAX };
            let out = convert(&mut rig, &[(); 4].map(|()| [(); 8].map(|()| random.u32(..) & kept)));
            assert_eq!(out[..4], out[4..8], "{format:?}");
            let constant = encode_constant(format, std::array::from_fn(|channel| out[channel][0]));
            assert_eq!(constant[0], out[8][0], "{format:?}");
        }
    }
}

#[test]
fn gather_and_scatter_touch_only_their_texels() {
    let mut sizes: Vec<_> = uncompressed().collect();
    sizes.dedup_by_key(|format| format.bytes());
    for format in sizes {
        let [source, target] = [Span::for_test(256), Span::for_test(256)];
        source.fill(&[1, 2, 3, 4, 5, 6, 7]);
        let mut rig = Rig::new(1, |b, offsets| {
            let (from, to, mask) = (b.argument(1), b.argument(2), b.slt(offsets[0], 256));
            let texel = gather(b, format, from, offsets[0], mask);
            scatter(b, format, to, offsets[0], mask, &texel);
            texel.to_vec()
        });
        let offsets = [1, 1 << 30, 35, 70, 1 << 30, 101, 140, 240];
        // SAFETY: the lanes in the mask lie in the spans.
        let words = unsafe { rig.run(&[offsets], [source, target].map(Span::host_address)) };
        assert!(words.iter().all(|word| word[1] == 0));
        for at in 0..256 {
            let is_written = offsets.iter().any(|&start| (start..start + format.bytes()).contains(&at));
            assert_eq!(
                target.read::<u8>(at.into()),
                Some(u8::from(is_written) * (at % 7 + 1) as u8),
                "{format:?}"
            );
        }
    }
}
