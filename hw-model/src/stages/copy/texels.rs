//! Reads single texels on the host, for reports.

use tuff_records::{Number, Stored, Texel};
use tuff_spec::format::{Channel, FormatInfo, Numeric};
use tuff_spec::layout::Surface;

use crate::memory::SpaceGuard;

/// Each sample at an x, y and layer. It has none outside the surface, or if that is compressed or not mapped.
pub fn read_texel(space: &SpaceGuard, surface: &Surface, [x, y, layer]: [u32; 3]) -> Texel {
    let info = surface.format.info();
    let read = |sample: u8| {
        let mut bytes = vec![0; info.bytes as usize];
        space
            .span(surface.block_address([x, y, layer, sample.into()]), info.bytes.into())
            .ok()?
            .read_bytes(0, &mut bytes)?;
        let bits = bytes.iter().take(size_of::<u128>()).rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let channels = info
            .channels
            .iter()
            .filter(|channel| channel.bits != 0)
            .map(|channel| decode(info, bits, channel));
        Some(Stored { channels: channels.collect(), bytes })
    };
    let is_inside = [x, y, layer].iter().zip(surface.extent).all(|(&at, end)| at < end);
    let is_plain = !surface.format.is_none() && !surface.format.is_compressed();
    Texel((0..surface.samples.min(8)).filter(|_| is_inside && is_plain).map_while(read).collect())
}

fn decode(info: &FormatInfo, texel: u128, channel: &Channel) -> Number {
    let field = |channel: &Channel| {
        texel.checked_shr(channel.shift.into()).unwrap_or(0) as u64 & u64::MAX >> (64 - channel.bits.min(64))
    };
    let (bits, width) = (field(channel), u32::from(channel.bits).min(64));
    let (signed, ones) = ((bits << (64 - width)) as i64 >> (64 - width), u64::MAX >> (64 - width));
    match info.numeric {
        Numeric::Unorm | Numeric::Srgb => Number::Float((bits as f64 / ones as f64) as f32),
        Numeric::Snorm => Number::Float((signed as f32 / (ones / 2) as f32).max(-1.0)),
        Numeric::Uint | Numeric::Uscaled => Number::Unsigned(bits),
        Numeric::Sint | Numeric::Sscaled => Number::Signed(signed),
        Numeric::Sfloat if width == 64 => Number::Double(f64::from_bits(bits)),
        Numeric::Sfloat if width == 32 => Number::Float(f32::from_bits(bits as u32)),
        Numeric::Sfloat => Number::Float(half::f16::from_bits(bits as u16).into()),
        Numeric::Ufloat if info.shared_exponent.bits != 0 => {
            const BIAS: i32 = 15;
            Number::Float(bits as f32 * 2f32.powi(field(&info.shared_exponent) as i32 - BIAS - width as i32))
        }
        Numeric::Ufloat => {
            Number::Float(half::f16::from_bits((bits << 15u32.saturating_sub(width)) as u16).into())
        }
    }
}
