//! Microcode for the advanced blend operations. `s` and `d` are a channel of the source and of the destination.

use std::array::from_fn;

use tuff_isa::{Builder, Value};
use tuff_spec::state::{AdvancedBlend, AdvancedBlendOp as Op, BlendOverlap};

type Rgb = [Value; 3];

#[derive(Clone, Copy)]
struct Color {
    /// Not multiplied by alpha, and multiplied.
    base: Rgb,
    premultiplied: Rgb,
    alpha: Value,
}

impl Color {
    fn new(b: &mut Builder, [red, green, blue, alpha]: [Value; 4], is_premultiplied: bool) -> Color {
        let rgb = [red, green, blue];
        if is_premultiplied {
            Color { base: rgb.map(|channel| without_alpha(b, channel, alpha)), premultiplied: rgb, alpha }
        } else {
            Color { base: rgb, premultiplied: rgb.map(|channel| b.fmul(channel, alpha)), alpha }
        }
    }
}

fn without_alpha(b: &mut Builder, channel: Value, alpha: Value) -> Value {
    let (is_clear, quotient) = (b.feq(alpha, 0.0), b.fdiv(channel, alpha));
    b.select(is_clear, 0.0, quotient)
}

/// `step` is the distance between two values that the attachment can hold, or zero if they are not evenly spaced.
pub fn blend(
    b: &mut Builder,
    state: AdvancedBlend,
    step: f32,
    source: [Value; 4],
    destination: [Value; 4],
) -> [Value; 4] {
    let source = Color::new(b, source, state.is_source_premultiplied);
    let destination = Color::new(b, destination, state.is_destination_premultiplied);
    let (mut rgb, alpha) = if state.op as u8 >= Op::Plus as u8 {
        unweighted(b, state.op, source, destination)
    } else {
        weighted(b, state, step, source, destination)
    };
    if !state.is_destination_premultiplied {
        rgb = rgb.map(|channel| without_alpha(b, channel, alpha));
    }
    let color = [rgb[0], rgb[1], rgb[2], alpha];
    if state.clamps { color.map(|channel| b.fclamp(channel, 0.0, 1.0)) } else { color }
}

/// The parts of a pixel that both colours cover, the source alone, and the destination alone.
fn shares(b: &mut Builder, overlap: BlendOverlap, s: Value, d: Value) -> [Value; 3] {
    let [beside_s, beside_d] = [s, d].map(|alpha| b.fsub(1.0, alpha));
    match overlap {
        BlendOverlap::Uncorrelated => [b.fmul(s, d), b.fmul(s, beside_d), b.fmul(d, beside_s)],
        BlendOverlap::Conjoint => {
            let both = b.fmin(s, d);
            [both, b.fsub(s, both), b.fsub(d, both)]
        }
        BlendOverlap::Disjoint => {
            let excess = b.fsub(s, beside_d);
            [b.fmax(excess, 0.0), b.fmin(s, beside_d), b.fmin(d, beside_s)]
        }
    }
}

/// The operations that give each of the [`shares`] a colour of its own, or none.
fn weighted(
    b: &mut Builder,
    state: AdvancedBlend,
    step: f32,
    source: Color,
    destination: Color,
) -> (Rgb, Value) {
    let are_kept = match state.op {
        Op::Zero => [false, false, false],
        Op::Src | Op::DstAtop => [true, true, false],
        Op::Dst | Op::SrcAtop | Op::Invert | Op::InvertRgb => [true, false, true],
        Op::SrcIn | Op::DstIn => [true, false, false],
        Op::SrcOut => [false, true, false],
        Op::DstOut => [false, false, true],
        Op::Xor => [false, true, true],
        _ => [true; 3],
    };
    let (s, d) = (source.base, destination.base);
    let mixed = match state.op {
        Op::HslHue => with_saturation_and_luminosity(b, s, d, d),
        Op::HslSaturation => with_saturation_and_luminosity(b, d, s, d),
        Op::HslColor => with_luminosity(b, s, d),
        Op::HslLuminosity => with_luminosity(b, d, s),
        // A destination that was rounded down when it was stored still reaches one with its complement.
        Op::HardMix => from_fn(|channel| {
            let (sum, one) = (b.fadd(s[channel], d[channel]), b.float(1.0));
            let is_dark = b.flt(sum, 1.0 - step / 2.0);
            b.select(is_dark, 0.0, one)
        }),
        op => from_fn(|channel| mix(b, op, s[channel], d[channel])),
    };
    let (parts, zero) = (shares(b, state.overlap, source.alpha, destination.alpha), b.float(0.0));
    let kept = [mixed, s, d].into_iter().zip(parts).zip(are_kept).filter(|&(_, is_kept)| is_kept);
    kept.fold(([zero; 3], zero), |(rgb, alpha), ((color, share), _)| {
        (from_fn(|channel| b.fma(color[channel], share, rgb[channel])), b.fadd(alpha, share))
    })
}

/// A channel where both colours cover the pixel.
fn mix(b: &mut Builder, op: Op, s: Value, d: Value) -> Value {
    let (product, sum, twice) = (b.fmul(s, d), b.fadd(s, d), b.fadd(s, s));
    let (beside_s, beside_d, twice_over_half) = (b.fsub(1.0, s), b.fsub(1.0, d), b.fsub(twice, 1.0));
    match op {
        Op::Dst | Op::DstOver | Op::DstIn | Op::DstAtop => d,
        Op::Multiply => product,
        Op::Screen => b.fsub(sum, product),
        Op::Darken => b.fmin(s, d),
        Op::Lighten => b.fmax(s, d),
        Op::Overlay | Op::HardLight => {
            let (is_dark, beside) =
                (b.fle(if op == Op::Overlay { d } else { s }, 0.5), b.fmul(beside_s, beside_d));
            let (dark, light) = (b.fadd(product, product), b.fma(beside, -2.0, 1.0));
            b.select(is_dark, dark, light)
        }
        Op::ColorDodge => {
            let (is_black, dodged) = (b.fle(d, 0.0), ratio_up_to_one(b, d, beside_s));
            b.select(is_black, 0.0, dodged)
        }
        Op::ColorBurn => {
            let (is_white, lost) = (b.fle(1.0, d), ratio_up_to_one(b, beside_d, s));
            let burnt = b.fsub(1.0, lost);
            b.select(is_white, 1.0, burnt)
        }
        Op::SoftLight => {
            let (inner, root) = (b.fma(d, 16.0, -12.0), b.fsqrt(d));
            let (cubic, is_low) = (b.fma(inner, d, 3.0), b.fle(d, 0.25));
            let (low, high, darkening) = (b.fmul(d, cubic), b.fsub(root, d), b.fmul(d, beside_d));
            let (lightening, is_dark) = (b.select(is_low, low, high), b.fle(s, 0.5));
            let change = b.select(is_dark, darkening, lightening);
            b.fma(twice_over_half, change, d)
        }
        Op::Difference => {
            let difference = b.fsub(d, s);
            b.fabs(difference)
        }
        Op::Exclusion => b.fma(product, -2.0, sum),
        Op::Invert => beside_d,
        Op::InvertRgb => b.fmul(s, beside_d),
        Op::LinearDodge => b.fmin(sum, 1.0),
        Op::LinearBurn => {
            let excess = b.fsub(sum, 1.0);
            b.fmax(excess, 0.0)
        }
        Op::VividLight => {
            let (lost, room) = (ratio_up_to_one(b, beside_d, twice), b.fadd(beside_s, beside_s));
            let (is_dark, burnt, dodged) = (b.flt(s, 0.5), b.fsub(1.0, lost), ratio_up_to_one(b, d, room));
            b.select(is_dark, burnt, dodged)
        }
        Op::LinearLight => {
            let lit = b.fadd(twice_over_half, d);
            b.fclamp(lit, 0.0, 1.0)
        }
        Op::PinLight => {
            let (is_above, above, below) =
                (b.flt(d, twice_over_half), b.fmax(twice_over_half, 0.0), b.fmin(twice, d));
            b.select(is_above, above, below)
        }
        _ => s,
    }
}

/// One, too, where the divisor is not positive.
fn ratio_up_to_one(b: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let (ratio, is_positive) = (b.fdiv(dividend, divisor), b.flt(0.0, divisor));
    let limited = b.fmin(ratio, 1.0);
    b.select(is_positive, limited, 1.0)
}

fn luminosity(b: &mut Builder, [red, green, blue]: Rgb) -> Value {
    let sum = b.fmul(red, 0.30);
    let sum = b.fma(green, 0.59, sum);
    b.fma(blue, 0.11, sum)
}

fn least_and_greatest(b: &mut Builder, [red, green, blue]: Rgb) -> [Value; 2] {
    let (least, greatest) = (b.fmin(red, green), b.fmax(red, green));
    [b.fmin(least, blue), b.fmax(greatest, blue)]
}

/// `base`, moved to the luminosity of `model`, and then drawn towards that grey as far as it must be to fit.
fn with_luminosity(b: &mut Builder, base: Rgb, model: Rgb) -> Rgb {
    let (own, grey) = (luminosity(b, base), luminosity(b, model));
    let change = b.fsub(grey, own);
    let mut color = base.map(|channel| b.fadd(channel, change));
    let [least, greatest] = least_and_greatest(b, color);
    for (is_outside, extreme, bound) in
        [(b.flt(least, 0.0), least, 0.0), (b.flt(1.0, greatest), greatest, 1.0)]
    {
        let (room, reach) = (b.fsub(bound, grey), b.fsub(extreme, grey));
        let scale = b.fdiv(room, reach);
        color = color.map(|channel| {
            let distance = b.fsub(channel, grey);
            let drawn = b.fma(distance, scale, grey);
            b.select(is_outside, drawn, channel)
        });
    }
    color
}

fn with_saturation_and_luminosity(b: &mut Builder, base: Rgb, saturated: Rgb, model: Rgb) -> Rgb {
    let ([least, greatest], [low, high]) = (least_and_greatest(b, base), least_and_greatest(b, saturated));
    let (own, wanted) = (b.fsub(greatest, least), b.fsub(high, low));
    let (scale, has_hue) = (b.fdiv(wanted, own), b.flt(0.0, own));
    let color = base.map(|channel| {
        let above = b.fsub(channel, least);
        let scaled = b.fmul(above, scale);
        b.select(has_hue, scaled, 0.0)
    });
    with_luminosity(b, color, model)
}

/// The operations from `Plus` on, which work on premultiplied colours and know no overlap.
fn unweighted(b: &mut Builder, op: Op, source: Color, destination: Color) -> (Rgb, Value) {
    let (s_alpha, d_alpha) = (source.alpha, destination.alpha);
    let (sum, difference, beside) =
        (b.fadd(s_alpha, d_alpha), b.fsub(d_alpha, s_alpha), b.fsub(1.0, s_alpha));
    let alpha = match op {
        Op::Plus => sum,
        Op::PlusClamped | Op::PlusClampedAlpha | Op::PlusDarker => b.fmin(sum, 1.0),
        Op::Minus => difference,
        Op::MinusClamped => b.fmax(difference, 0.0),
        Op::InvertOvg => b.fma(d_alpha, beside, s_alpha),
        _ => d_alpha,
    };
    let rgb = from_fn(|channel| {
        let (s, d) = (source.premultiplied[channel], destination.premultiplied[channel]);
        let (plus, minus) = (b.fadd(s, d), b.fsub(d, s));
        match (op, channel) {
            (Op::Plus, _) => plus,
            (Op::PlusClamped, _) => b.fmin(plus, 1.0),
            (Op::PlusClampedAlpha, _) => b.fmin(plus, alpha),
            (Op::PlusDarker, _) => {
                let lacking = b.fsub(sum, plus);
                let darkened = b.fsub(alpha, lacking);
                b.fmax(darkened, 0.0)
            }
            (Op::Minus, _) => minus,
            (Op::MinusClamped, _) => b.fmax(minus, 0.0),
            (Op::Contrast, _) => {
                let (s, d, middle) = (b.fma(s_alpha, -0.5, s), b.fma(d_alpha, -0.5, d), b.fmul(d_alpha, 0.5));
                let product = b.fmul(s, d);
                b.fma(product, 2.0, middle)
            }
            (Op::InvertOvg, _) => {
                let (inverse, kept) = (b.fsub(1.0, d), b.fmul(beside, d));
                b.fma(s_alpha, inverse, kept)
            }
            (Op::Red, 0) | (Op::Green, 1) | (Op::Blue, 2) => s,
            _ => d,
        }
    });
    (rgb, alpha)
}
