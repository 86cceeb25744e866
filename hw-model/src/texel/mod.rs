//! Conversion between texels and colours, for every row of the format table, as microcode.
//!
//! A texel is a list of i32 vectors: its bytes, four to a word. A colour is four f32 vectors, or i32 vectors for an
//! integer format.

mod compare;
mod constant;
mod decode;
mod encode;
mod memory;
mod srgb;
#[cfg(test)]
mod tests;

pub use compare::compare;
pub use constant::encode_constant;
pub use decode::decode;
pub use encode::encode;
pub use memory::{gather, scatter};
use tuff_isa::{Builder, Elem, Value};
use tuff_spec::Format;

const ALPHA: usize = 3;
/// The small floats share the exponent of f16, and so its bias and the place of its top bit.
const EXPONENT_BIAS: i32 = 15;
const HALF_MAGNITUDE_BITS: u32 = 15;
const F32_FRACTION_BITS: u32 = 23;
const F32_BIAS: i32 = 127;

/// The words in a texel.
pub fn words(format: Format) -> usize {
    format.bytes().div_ceil(4) as usize
}

/// The element of the format's colours.
pub fn color_elem(format: Format) -> Elem {
    if format.is_integer() { Elem::I32 } else { Elem::F32 }
}

/// The same 32 bits as a vector of `elem`.
pub fn reinterpret(b: &mut Builder, value: Value, elem: Elem) -> Value {
    let value = if b.ty(value).elem == elem { value } else { b.bitcast(value, elem) };
    b.splat(value)
}

/// Zero or one, as a channel of the format's colours.
pub fn unit_channel(b: &mut Builder, format: Format, is_one: bool) -> Value {
    let one = if format.is_integer() { 1 } else { 1f32.to_bits() };
    b.constant(color_elem(format).vector(), if is_one { one.into() } else { 0 })
}

/// The largest unsigned number of `bits` bits.
fn ones(bits: u8) -> u32 {
    u32::MAX >> (32 - bits)
}

/// Two to the power of `exponent + bias`, which must be a normal number.
fn power_of_two(b: &mut Builder, exponent: Value, bias: i32) -> Value {
    let biased = b.iadd(exponent, F32_BIAS + bias);
    let bits = b.shl(biased, F32_FRACTION_BITS);
    b.bitcast(bits, Elem::F32)
}
