//! The arithmetic of filtering, on floats or on packed 16-bit channels.
//!
//! A weight is the low byte of an i32, in 256ths. A weight of zero always gives the first operand's own bits, so a
//! warp may skip a blend that none of its lanes needs.

use tuff_isa::builder::Operand;
use tuff_isa::{Builder, Elem, Value};
use tuff_spec::Format;
use tuff_spec::descriptor::Reduction;
use tuff_spec::format::Numeric;
use tuff_spec::limits::SUB_TEXEL_BITS;

use crate::texel;

pub const WEIGHT_ONE: u32 = 1 << SUB_TEXEL_BITS;
const NO_BYTE: u8 = u8::MAX;
const BOTH_HALVES: u32 = 0x0001_0001;
const _: () = assert!(SUB_TEXEL_BITS == u8::BITS, "the packed filter multiplies bytes by bytes");

/// A colour that is being filtered: four channels; or, packed, the even and the odd bytes of a texel in 8.8 fixed
/// point.
pub type Color = Vec<Value>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Packed,
    /// As packed, after a polynomial for the sRGB curve.
    PackedSrgb,
    /// On floats that are known to be finite.
    Finite,
    Float,
    /// The least, or the greatest, of the floats that have a weight.
    Min,
    Max,
}

impl Arithmetic {
    /// `is_plain` says that a linear filter reads nothing but texels as they could be stored.
    pub fn new(format: Format, is_plain: bool, compares: bool, reduction: Reduction) -> Arithmetic {
        let info = format.info();
        let has_bytes = info.channels.iter().all(|channel| matches!(channel.bits, 0 | 8));
        match info.numeric {
            _ if reduction == Reduction::Min => Arithmetic::Min,
            _ if reduction == Reduction::Max => Arithmetic::Max,
            _ if compares => Arithmetic::Finite,
            Numeric::Unorm if has_bytes && is_plain => Arithmetic::Packed,
            Numeric::Srgb if is_plain => Arithmetic::PackedSrgb,
            Numeric::Sfloat | Numeric::Ufloat | Numeric::Uint | Numeric::Sint => Arithmetic::Float,
            _ => Arithmetic::Finite,
        }
    }

    pub fn is_packed(self) -> bool {
        matches!(self, Arithmetic::Packed | Arithmetic::PackedSrgb)
    }

    /// Blends two texels of bytes into a packed colour.
    pub fn blend_texels(self, b: &mut Builder, texels: [Value; 2], weight: Value) -> Color {
        if self != Arithmetic::PackedSrgb {
            return blend_bytes(b, texels, weight);
        }
        let [from, to] = texels.map(|texel| linearise(b, texel));
        self.blend(b, &from, &to, weight)
    }

    /// The packed colour of one texel of bytes, which is what a blend gives it with no weight on the other.
    pub fn widen_texel(self, b: &mut Builder, texel: Value) -> Color {
        if self == Arithmetic::PackedSrgb {
            return linearise(b, texel).to_vec();
        }
        vec![b.pshl16(texel, 8), b.and(texel, 0xff00 * BOTH_HALVES)]
    }

    pub fn blend(self, b: &mut Builder, from: &[Value], to: &[Value], weight: Value) -> Color {
        let pairs = from.iter().copied().zip(to.iter().copied());
        if self.is_packed() {
            let weight = b.swizzle_bytes(weight, [NO_BYTE, 0, NO_BYTE, 0]);
            return pairs.map(|(from, to)| blend_packed(b, from, to, weight)).collect();
        }
        let steps = b.and(weight, WEIGHT_ONE - 1);
        let (is_weightless, steps) = (b.ieq(steps, 0), b.stof(steps, Elem::F32));
        let weight = b.fmul(steps, 1.0 / WEIGHT_ONE as f32);
        let complement = b.fsub(1.0, weight);
        let blend = |(from, to)| {
            if from == to {
                return from;
            }
            if self == Arithmetic::Finite {
                let difference = b.fsub(to, from);
                return b.fma(difference, weight, from);
            }
            let blended = match self {
                Arithmetic::Min => b.fmin(from, to),
                Arithmetic::Max => b.fmax(from, to),
                // This form cannot overflow, but an infinity times zero would still spoil it.
                _ => {
                    let kept = b.fmul(from, complement);
                    b.fma(to, weight, kept)
                }
            };
            b.select(is_weightless, from, blended)
        };
        pairs.map(blend).collect()
    }

    pub fn channels(self, b: &mut Builder, format: Format, color: &[Value]) -> [Value; 4] {
        std::array::from_fn(|index| {
            let channel = format.info().channels[index];
            if !self.is_packed() {
                return color[index];
            } else if channel.bits == 0 {
                return texel::unit_channel(b, format, index == 3);
            }
            let halves = color[usize::from(channel.shift / 8 % 2)];
            let fixed = if channel.shift < 16 { b.and(halves, 0xffff) } else { b.lshr(halves, 16) };
            let value = b.stof(fixed, Elem::F32);
            b.fmul(value, 1.0 / (255 * WEIGHT_ONE) as f32)
        })
    }
}

/// The packed, linear colour of an sRGB texel, within a tenth of a code; black, white and alpha are exact.
///
/// It is the toe's straight line, plus a polynomial in the excess over the toe's last code.
fn linearise(b: &mut Builder, texel: Value) -> [Value; 2] {
    const TOE_END: u8 = 10;
    const TOE_SLOPE: u32 = 20;
    /// A minimax fit, highest power first. The first is subtracted, since the products are unsigned.
    const CURVE: [u16; 4] = [8127, 34223, 39962, -138i16 as u16];
    let excesses = b.psubsat8(texel, u32::from_le_bytes([TOE_END, TOE_END, TOE_END, u8::MAX]));
    let [fourth, third, rest @ ..] = CURVE.map(|coefficient| u32::from(coefficient) * BOTH_HALVES);
    let slopes = [TOE_SLOPE * BOTH_HALVES, (WEIGHT_ONE << 16) | TOE_SLOPE];
    let codes = split_bytes(b, texel);
    [0, 1].map(|byte| {
        let excess = b.swizzle_bytes(excesses, [byte, byte, byte + 2, byte + 2]);
        let highest = b.pmulhi16(excess, fourth);
        let mut sum = b.psub16(third, highest);
        let line = b.pmul16(codes[usize::from(byte)], slopes[usize::from(byte)]);
        for term in [rest[0].into(), rest[1].into(), Operand::from(line)] {
            let product = b.pmulhi16(sum, excess);
            sum = b.padd16(product, term);
        }
        sum
    })
}

/// The even bytes and the odd bytes, each in a half of its own.
fn split_bytes(b: &mut Builder, word: Value) -> [Value; 2] {
    [b.and(word, 0xff * BOTH_HALVES), b.pshr16(word, 8)]
}

/// This is exact.
fn blend_bytes(b: &mut Builder, texels: [Value; 2], weight: Value) -> Color {
    let weight = b.swizzle_bytes(weight, [0, NO_BYTE, 0, NO_BYTE]);
    let complement = b.psub16(WEIGHT_ONE * BOTH_HALVES, weight);
    let [from, to] = texels.map(|texel| split_bytes(b, texel));
    let blend = |half: usize| {
        let (kept, added) = (b.pmul16(from[half], complement), b.pmul16(to[half], weight));
        b.padd16(kept, added)
    };
    [0, 1].map(blend).to_vec()
}

/// `weight` is a 16-bit fraction in each half. Equal operands come out unchanged.
fn blend_packed(b: &mut Builder, from: Value, to: Value, weight: Value) -> Value {
    let (removed, added) = (b.pmulhi16(from, weight), b.pmulhi16(to, weight));
    let kept = b.psub16(from, removed);
    b.padd16(kept, added)
}
