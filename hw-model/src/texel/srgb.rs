//! The sRGB transfer function, without the host's libm.

use tuff_isa::{Builder, Elem, Type, Value};

use crate::base::address_of;

const TOE_SLOPE: f64 = 12.92;
const ENCODED_TOE_END: f64 = 0.04045;
const LINEAR_TOE_END: f64 = 0.003_130_8;

/// A Chebyshev fit of `255 * (1.055 * t^(5/3) - 0.055)` above the toe, highest power first; within 0.013.
const CODE_OF_FOURTH_ROOT: [f32; 5] = [19.505_587, -82.475_08, 283.582_85, 50.988_174, -16.595_734];

static LINEAR: [f32; 256] = {
    let mut table = [0.0; 256];
    let mut code = 0;
    while code < table.len() {
        table[code] = exact_linear(code as f64 / 255.0) as f32;
        code += 1;
    }
    table
};

const fn exact_linear(encoded: f64) -> f64 {
    const NEWTON_STEPS: u32 = 20;
    if encoded <= ENCODED_TOE_END {
        return encoded / TOE_SLOPE;
    }
    // The power 2.4 is a square times the fifth root of that square.
    let base = (encoded + 0.055) / 1.055;
    let square = base * base;
    let (mut root, mut step) = (1.0, 0);
    while step < NEWTON_STEPS {
        root = (4.0 * root + square / (root * root * root * root)) / 5.0;
        step += 1;
    }
    square * root
}

/// `code` must be below 256 in every lane.
pub fn to_linear(b: &mut Builder, code: Value) -> Value {
    let table = b.constant(Type::POINTER, address_of(&LINEAR));
    let (offsets, all) = (b.shl(code, 2), b.mask(true));
    b.gather(Elem::F32, table, offsets, 0, all)
}

/// The 8-bit code of a linear value, which is clamped.
pub fn from_linear(b: &mut Builder, value: Value) -> Value {
    let linear = b.fclamp(value, 0.0, 1.0);
    let square_root = b.fsqrt(linear);
    let root = b.fsqrt(square_root);
    let [highest, rest @ ..] = CODE_OF_FOURTH_ROOT;
    let highest = b.float(highest);
    let curve = rest.into_iter().fold(highest, |sum, coefficient| b.fma(sum, root, coefficient));
    let (toe, is_in_toe) = (b.fmul(linear, 255.0 * TOE_SLOPE), b.fle(linear, LINEAR_TOE_END));
    let code = b.select(is_in_toe, toe, curve);
    b.fround_to_int(code)
}
