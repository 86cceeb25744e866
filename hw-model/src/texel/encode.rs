//! From colours to texels.

use tuff_isa::{Args, Builder, Elem, Value};
use tuff_spec::Format;
use tuff_spec::format::{Aspect, FormatInfo, Numeric};

use super::{
    ALPHA, EXPONENT_BIAS, F32_BIAS, F32_FRACTION_BITS, HALF_MAGNITUDE_BITS, color_elem, ones, power_of_two,
    reinterpret, srgb, words,
};

const HALF_INFINITY: u32 = 0x7c00;

/// The texel nearest to a colour, whose channels may be of either 32-bit type. Float depth is not clamped, and
/// stencil keeps its low bits.
pub fn encode(b: &mut Builder, format: Format, color: [Value; 4]) -> Args {
    let info = format.info();
    let color = color.map(|channel| reinterpret(b, channel, color_elem(format)));
    let zero = b.constant(Elem::I32.vector(), 0);
    let mut texel = Args::from_elem(zero, words(format));
    if info.shared_exponent.bits != 0 {
        texel[0] = encode_shared_exponent(b, info, color);
        return texel;
    }
    for (index, channel) in info.channels.iter().enumerate().filter(|(_, channel)| channel.bits != 0) {
        let field = encode_channel(b, info, index, color[index]);
        let word = &mut texel[usize::from(channel.shift / 32)];
        *word = insert(b, *word, field, channel.shift % 32);
    }
    texel
}

fn insert(b: &mut Builder, word: Value, field: Value, shift: u8) -> Value {
    let placed = b.shl(field, u32::from(shift));
    b.or(word, placed)
}

/// A channel's bits, with zeros above them.
fn encode_channel(b: &mut Builder, info: &FormatInfo, index: usize, value: Value) -> Value {
    let bits = info.channels[index].bits;
    let (largest, largest_signed) = (ones(bits), ones(bits) >> 1);
    let least_signed = !largest_signed as i32;
    let signed = match info.numeric {
        Numeric::Uint if info.aspect == Aspect::Stencil => value,
        Numeric::Uint => return b.umin(value, largest),
        Numeric::Uscaled => return quantise(b, value, [0.0, largest as f32], 1),
        Numeric::Srgb if index != ALPHA => return srgb::from_linear(b, value),
        Numeric::Unorm | Numeric::Srgb => return quantise(b, value, [0.0, 1.0], largest),
        Numeric::Sfloat if bits == 32 => return b.bitcast(value, Elem::I32),
        Numeric::Sfloat => return narrow_to_half(b, value),
        Numeric::Ufloat => return encode_small_float(b, value, bits),
        Numeric::Sint if bits == 32 => return value,
        Numeric::Sint => {
            let raised = b.smax(value, least_signed);
            b.smin(raised, largest_signed)
        }
        Numeric::Sscaled => quantise(b, value, [least_signed as f32, largest_signed as f32], 1),
        Numeric::Snorm => quantise(b, value, [-1.0, 1.0], largest_signed),
    };
    b.and(signed, largest)
}

/// Clamps, scales and rounds; NaN gives zero.
fn quantise(b: &mut Builder, mut value: Value, [low, high]: [f32; 2], scale: u32) -> Value {
    if low != 0.0 {
        let is_number = b.feq(value, value);
        value = b.select(is_number, value, 0.0);
    }
    let clamped = b.fclamp(value, low, high);
    let scaled = b.fmul(clamped, scale);
    b.fround_to_int(scaled)
}

fn narrow_to_half(b: &mut Builder, value: Value) -> Value {
    let half = b.fconvert(value, Elem::F16);
    let bits = b.bitcast(half, Elem::I16);
    b.uconvert(bits, Elem::I32)
}

/// An unsigned float with the exponent of f16. Finite values stay finite.
fn encode_small_float(b: &mut Builder, value: Value, bits: u8) -> Value {
    let dropped = HALF_MAGNITUDE_BITS - u32::from(bits);
    let infinity = HALF_INFINITY >> dropped;
    let positive = b.fmax(value, 0.0);
    let half = narrow_to_half(b, positive);
    let raised = b.iadd(half, 1 << (dropped - 1));
    let rounded = b.lshr(raised, dropped);
    let finite = b.umin(rounded, infinity - 1);
    let (is_infinite, is_nan) = (b.feq(value, f32::INFINITY), b.fne(value, value));
    let number = b.select(is_infinite, infinity, finite);
    b.select(is_nan, ones(bits), number)
}

/// Vulkan's "RGB to Shared Exponent Conversion".
fn encode_shared_exponent(b: &mut Builder, info: &FormatInfo, [red, green, blue, _]: [Value; 4]) -> Value {
    let bits = info.channels[0].bits;
    let scale_bias = EXPONENT_BIAS + i32::from(bits);
    let limit = ones(bits) << (ones(info.shared_exponent.bits) as i32 - scale_bias);
    let rgb = [red, green, blue].map(|channel| b.fclamp(channel, 0.0, limit));
    let largest = rgb.into_iter().fold(rgb[0], |largest, channel| b.fmax(largest, channel));
    // Half a step is added first, so that a mantissa that would round up to 512 takes the next exponent.
    let largest_bits = b.bitcast(largest, Elem::I32);
    let raised = b.iadd(largest_bits, 1 << (F32_FRACTION_BITS - u32::from(bits)));
    let biased = b.lshr(raised, F32_FRACTION_BITS);
    let exponent = b.isub(biased, F32_BIAS - EXPONENT_BIAS - 1);
    let exponent = b.smax(exponent, 0);
    let negated = b.isub(0, exponent);
    let scale = power_of_two(b, negated, scale_bias);
    let mut word = b.shl(exponent, u32::from(info.shared_exponent.shift));
    for (value, channel) in rgb.into_iter().zip(info.channels) {
        let scaled = b.fma(value, scale, 0.5);
        let mantissa = b.ftos(scaled, Elem::I32);
        let mantissa = b.umin(mantissa, ones(bits));
        word = insert(b, word, mantissa, channel.shift);
    }
    word
}
