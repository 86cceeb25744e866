//! Floating point in integer arithmetic, so that no host's control word or library has a say in a result.

use std::cmp::Ordering;

use crate::Elem;

/// The one thing in which hosts differ, since no cheap instructions would hide it. A result that rounds up to the least
/// normal number is that number on x86, and zero on Arm. Both engines and the constant folder follow their host.
const FLUSHES_BEFORE_ROUNDING: bool = cfg!(target_arch = "aarch64");

/// A binary interchange format.
#[derive(Clone, Copy)]
pub struct Format {
    fraction_bits: u32,
    exponent_bits: u32,
    flushes_denormals: bool,
}

pub const F16: Format = Format { fraction_bits: 10, exponent_bits: 5, flushes_denormals: false };
pub const F32: Format = Format { fraction_bits: 23, exponent_bits: 8, flushes_denormals: true };
pub const F64: Format = Format { fraction_bits: 52, exponent_bits: 11, flushes_denormals: true };

/// `magnitude * 2^exponent`. An inexact number has its lowest bit set, far below any bit that rounding keeps.
#[derive(Clone, Copy)]
pub struct Finite {
    is_negative: bool,
    magnitude: u128,
    exponent: i32,
}

#[derive(Clone, Copy)]
pub enum Real {
    Finite(Finite),
    Infinite { is_negative: bool },
    Nan,
}

#[derive(Clone, Copy)]
pub enum Rounding {
    Down,
    Up,
    TowardsZero,
    NearestEven,
}

impl Format {
    pub fn of(elem: Elem) -> Format {
        match elem {
            Elem::F16 => F16,
            Elem::F64 => F64,
            _ => F32,
        }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.fraction_bits + self.exponent_bits)
    }

    fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    /// The weight of a denormal's lowest bit.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - self.fraction_bits as i32
    }

    pub fn flush(self, bits: u64) -> u64 {
        if self.flushes_denormals && bits & self.infinity() == 0 { bits & self.sign_bit() } else { bits }
    }

    /// `None` if either is a NaN.
    pub fn compare(self, a: u64, b: u64) -> Option<Ordering> {
        let key = |bits: u64| {
            let magnitude = (self.flush(bits) & !self.sign_bit()) as i64;
            let signed = if bits & self.sign_bit() == 0 { magnitude } else { -magnitude };
            (magnitude <= self.infinity() as i64).then_some(signed)
        };
        Some(key(a)?.cmp(&key(b)?))
    }

    #[inline]
    pub fn unpack(self, bits: u64) -> Real {
        let is_negative = bits & self.sign_bit() != 0;
        let rest = self.flush(bits) & !self.sign_bit();
        match rest.cmp(&self.infinity()) {
            Ordering::Greater => Real::Nan,
            Ordering::Equal => Real::Infinite { is_negative },
            Ordering::Less => {
                let scale = (rest >> self.fraction_bits).saturating_sub(1);
                let magnitude = (rest - (scale << self.fraction_bits)).into();
                Real::Finite(Finite {
                    is_negative,
                    magnitude,
                    exponent: scale as i32 + self.least_exponent(),
                })
            }
        }
    }

    /// Rounds to nearest even, and flushes a result that is tiny.
    #[inline]
    pub fn pack(self, real: Real) -> u64 {
        let sign = if real.is_negative() { self.sign_bit() } else { 0 };
        let number = match real {
            Real::Nan => return self.sign_bit() | self.infinity() | 1 << (self.fraction_bits - 1),
            Real::Infinite { .. } => return sign | self.infinity(),
            Real::Finite(Finite { magnitude: 0, .. }) => return sign,
            Real::Finite(number) => number,
        };
        let mut exponent = number.exponent + number.magnitude.ilog2() as i32 - self.fraction_bits as i32;
        if !self.flushes_denormals {
            exponent = exponent.max(self.least_exponent());
        } else if FLUSHES_BEFORE_ROUNDING && exponent < self.least_exponent() {
            return sign;
        }
        let significand = number.in_units_of(exponent, Rounding::NearestEven) as i128;
        // The significand's leading one, and any carry out of rounding, add themselves to the exponent field.
        let bits = (i128::from(exponent - self.least_exponent()) << self.fraction_bits) + significand;
        self.flush(sign | bits.clamp(0, self.infinity().into()) as u64)
    }
}

impl Finite {
    /// The magnitude as a multiple of `2^exponent`, which must fit.
    #[inline]
    fn in_units_of(self, exponent: i32, rounding: Rounding) -> u128 {
        if exponent <= self.exponent {
            return self.magnitude << (self.exponent - exponent);
        }
        let shift = (exponent - self.exponent).min(127);
        let (kept, lost, half) =
            (self.magnitude >> shift, self.magnitude & ((1 << shift) - 1), 1 << (shift - 1));
        let rounds_away = match rounding {
            Rounding::Down => lost != 0 && self.is_negative,
            Rounding::Up => lost != 0 && !self.is_negative,
            Rounding::TowardsZero => false,
            Rounding::NearestEven => lost + (kept & 1) > half,
        };
        kept + u128::from(rounds_away)
    }

    /// The same number with its leading one at `bit`.
    #[inline]
    fn normalised(self, bit: u32) -> Finite {
        let shift = bit - (self.magnitude | 1).ilog2();
        Finite { magnitude: self.magnitude << shift, exponent: self.exponent - shift as i32, ..self }
    }

    #[inline]
    fn plus(self, other: Finite) -> Finite {
        match (self.magnitude, other.magnitude) {
            (0, 0) => return Finite { is_negative: self.is_negative && other.is_negative, ..self },
            (0, _) => return other,
            (_, 0) => return self,
            _ => {}
        }
        let (a, b) = (self.normalised(124), other.normalised(124));
        let (large, small) =
            if (a.exponent, a.magnitude) < (b.exponent, b.magnitude) { (b, a) } else { (a, b) };
        let shift = (large.exponent - small.exponent).min(127);
        let aligned = small.magnitude >> shift | u128::from(small.magnitude & ((1 << shift) - 1) != 0);
        let magnitude = if a.is_negative == b.is_negative {
            large.magnitude + aligned
        } else {
            large.magnitude - aligned
        };
        Finite { is_negative: large.is_negative && magnitude != 0, magnitude, exponent: large.exponent }
    }
}

impl Real {
    pub fn from_integer(integer: i128) -> Real {
        Real::Finite(Finite { is_negative: integer < 0, magnitude: integer.unsigned_abs(), exponent: 0 })
    }

    fn is_negative(self) -> bool {
        matches!(self, Real::Finite(Finite { is_negative: true, .. }) | Real::Infinite { is_negative: true })
    }

    fn is_zero(self) -> bool {
        matches!(self, Real::Finite(Finite { magnitude: 0, .. }))
    }

    #[inline]
    pub fn plus(self, other: Real) -> Real {
        match (self, other) {
            (Real::Finite(a), Real::Finite(b)) => Real::Finite(a.plus(b)),
            (Real::Nan, _) | (_, Real::Nan) => Real::Nan,
            (Real::Finite(_), infinite) | (infinite, Real::Finite(_)) => infinite,
            _ if self.is_negative() == other.is_negative() => self,
            _ => Real::Nan,
        }
    }

    #[inline]
    pub fn times(self, other: Real) -> Real {
        let is_negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Real::Finite(a), Real::Finite(b)) => {
                let magnitude = a.magnitude * b.magnitude;
                Real::Finite(Finite { is_negative, magnitude, exponent: a.exponent + b.exponent })
            }
            (Real::Nan, _) | (_, Real::Nan) => Real::Nan,
            _ if self.is_zero() || other.is_zero() => Real::Nan,
            _ => Real::Infinite { is_negative },
        }
    }

    pub fn over(self, other: Real) -> Real {
        let is_negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Real::Nan, _) | (_, Real::Nan) | (Real::Infinite { .. }, Real::Infinite { .. }) => Real::Nan,
            _ if self.is_zero() && other.is_zero() => Real::Nan,
            (Real::Finite(a), Real::Finite(b)) if b.magnitude != 0 => {
                let a = a.normalised(124);
                let magnitude = (a.magnitude / b.magnitude) | u128::from(a.magnitude % b.magnitude != 0);
                Real::Finite(Finite { is_negative, magnitude, exponent: a.exponent - b.exponent })
            }
            (_, Real::Infinite { .. }) => Real::Finite(Finite { is_negative, magnitude: 0, exponent: 0 }),
            _ => Real::Infinite { is_negative },
        }
    }

    pub fn square_root(self) -> Real {
        match self {
            _ if self.is_zero() => self,
            _ if self.is_negative() => Real::Nan,
            Real::Finite(number) => {
                let Finite { magnitude, exponent, .. } = number.normalised(124);
                let square = magnitude << (exponent & 1);
                let root = square.isqrt();
                let magnitude = root | u128::from(root * root != square);
                Real::Finite(Finite { is_negative: false, magnitude, exponent: exponent >> 1 })
            }
            _ => self,
        }
    }

    /// A whole number of the same sign.
    pub fn rounded(self, rounding: Rounding) -> Real {
        match self {
            Real::Finite(number) if number.exponent < 0 => {
                Real::Finite(Finite { magnitude: number.in_units_of(0, rounding), exponent: 0, ..number })
            }
            _ => self,
        }
    }

    /// `None` for a NaN. Numbers beyond 64 bits give some integer beyond 64 bits.
    pub fn to_integer(self, rounding: Rounding) -> Option<i128> {
        let magnitude = match self {
            Real::Nan => return None,
            Real::Finite(number) if number.exponent <= 64 => number.in_units_of(0, rounding) as i128,
            _ => i128::MAX,
        };
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }
}
