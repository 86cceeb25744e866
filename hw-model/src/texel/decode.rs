//! From texels to colours.

use tuff_isa::{Builder, Elem, Value};
use tuff_spec::Format;
use tuff_spec::format::{Channel, FormatInfo, Numeric};

use super::{ALPHA, EXPONENT_BIAS, HALF_MAGNITUDE_BITS, ones, power_of_two, srgb, unit_channel};

/// The colour of an uncompressed texel. Absent channels are 0, 0, 0, 1, and bits past the texel are ignored.
pub fn decode(b: &mut Builder, format: Format, words: &[Value]) -> [Value; 4] {
    let info = format.info();
    std::array::from_fn(|index| {
        if info.channels[index].bits == 0 {
            return unit_channel(b, format, index == ALPHA);
        }
        let value = decode_channel(b, info, index, words);
        b.splat(value)
    })
}

fn decode_channel(b: &mut Builder, info: &FormatInfo, index: usize, words: &[Value]) -> Value {
    let channel = info.channels[index];
    let is_signed = matches!(info.numeric, Numeric::Snorm | Numeric::Sscaled | Numeric::Sint);
    let field = extract(b, words, channel, is_signed);
    match info.numeric {
        Numeric::Uint | Numeric::Sint => field,
        Numeric::Uscaled | Numeric::Sscaled => b.stof(field, Elem::F32),
        Numeric::Srgb if index != ALPHA => srgb::to_linear(b, field),
        Numeric::Unorm | Numeric::Srgb => normalise(b, field, ones(channel.bits)),
        Numeric::Snorm => {
            let scaled = normalise(b, field, ones(channel.bits - 1));
            b.fmax(scaled, -1.0)
        }
        Numeric::Sfloat if channel.bits == 32 => b.bitcast(field, Elem::F32),
        Numeric::Sfloat => widen_half(b, field),
        Numeric::Ufloat if info.shared_exponent.bits == 0 => {
            let half = b.shl(field, HALF_MAGNITUDE_BITS - u32::from(channel.bits));
            widen_half(b, half)
        }
        Numeric::Ufloat => {
            let exponent = extract(b, words, info.shared_exponent, false);
            let scale = power_of_two(b, exponent, -EXPONENT_BIAS - i32::from(channel.bits));
            let mantissa = b.stof(field, Elem::F32);
            b.fmul(mantissa, scale)
        }
    }
}

fn extract(b: &mut Builder, words: &[Value], channel: Channel, is_signed: bool) -> Value {
    let word = words[usize::from(channel.shift / 32)];
    let (shift, bits) = (channel.shift % 32, u32::from(channel.bits));
    let above = 32 - bits - u32::from(shift);
    if is_signed {
        let at_top = b.shl(word, above);
        return b.ashr(at_top, 32 - bits);
    }
    if bits == 8 && matches!(shift, 8 | 16) {
        return b.swizzle_bytes(word, [shift / 8, u8::MAX, u8::MAX, u8::MAX]);
    }
    let at_bottom = b.lshr(word, u32::from(shift));
    if above == 0 { at_bottom } else { b.and(at_bottom, ones(channel.bits)) }
}

fn normalise(b: &mut Builder, field: Value, largest: u32) -> Value {
    let value = b.stof(field, Elem::F32);
    let reciprocal = 1.0 / largest as f32;
    // The product may be an ulp off, which must neither miss 1.0 nor reach the next code.
    if largest <= u16::MAX.into() && reciprocal * largest as f32 == 1.0 {
        b.fmul(value, reciprocal)
    } else {
        b.fdiv(value, largest)
    }
}

fn widen_half(b: &mut Builder, bits: Value) -> Value {
    let narrow = b.uconvert(bits, Elem::I16);
    let half = b.bitcast(narrow, Elem::F16);
    b.fconvert(half, Elem::F32)
}
