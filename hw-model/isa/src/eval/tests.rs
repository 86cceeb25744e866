//! Expectations from the instruction table's wording, and from the compiler's own IEEE arithmetic.

use super::lane;
use crate::Elem::{self, *};
use crate::Op::{self, *};

fn single(value: f32) -> u64 {
    value.to_bits().into()
}

#[test]
fn edge_cases_are_as_the_table_says() {
    let (least, nan, negative_zero) = (single(f32::MIN_POSITIVE), single(f32::NAN), single(-0.0));
    let cases: &[(Op, Elem, Elem, [u64; 2], u64)] = &[
        (UDiv, I32, I32, [7, 0], 0xffff_ffff),
        (SDiv, I32, I32, [0x8000_0000, 0xffff_ffff], 0x8000_0000),
        (SDiv, I8, I8, [0xf9, 2], 0xfd),
        (SRem, I16, I16, [0xfff9, 2], 0xffff),
        (URem, I64, I64, [7, 0], 7),
        (SMulHi, I64, I64, [u64::MAX, 2], u64::MAX),
        (UMulHi, I8, I8, [200, 200], 156),
        (Shl, I16, I16, [1, 17], 2),
        (AShr, I8, I8, [0x80, 3], 0xf0),
        (Clz, I16, I16, [0, 0], 16),
        (Ctz, I8, I8, [0, 0], 8),
        (BitReverse, I16, I16, [3, 0], 0xc000),
        (Not, Bool, Bool, [1, 0], 0),
        (SConvert, I32, I8, [0x80, 0], 0xffff_ff80),
        (PMulRound16, I32, I32, [0x4000_8000, 0x0003_8000], 0x0002_8000),
        (PDot16, I32, I32, [0xffff_0002, 0x0005_0003], 1),
        (PSubSat8, I32, I32, [0x0102_ff00, 0x0201_0101], 0x0001_fe00),
        (FMul, F32, F32, [least, single(-0.5)], negative_zero),
        (FMul, F32, F32, [least - 1, single(1e30)], 0),
        // Just below the least normal number, but it rounds to that.
        (FMul, F32, F32, [least + 1, single(1.0) - 2], if cfg!(target_arch = "aarch64") { 0 } else { least }),
        (FAdd, F32, F32, [negative_zero, negative_zero], negative_zero),
        (FSub, F32, F32, [single(3.0), single(3.0)], 0),
        (FAdd, F16, F16, [1, 1], 2),
        (FMin, F32, F32, [nan, single(2.0)], single(2.0)),
        (FMax, F32, F32, [0, negative_zero], negative_zero),
        (FNeg, F32, F32, [1, 0], negative_zero | 1),
        (FFloor, F32, F32, [negative_zero | 1, 0], negative_zero),
        (FEq, Bool, F32, [1, negative_zero], 1),
        (FNe, Bool, F32, [nan, nan], 1),
        (FToS, I32, F32, [nan, 0], 0x8000_0000),
        (FToS, I32, F32, [single(3e9), 0], 0x8000_0000),
        (FToU, I32, F32, [single(5e9), 0], 0xffff_ffff),
        (FToU, I64, F32, [single(-2.0), 0], 0),
        (FRoundToS, I32, F32, [single(2.5), 0], 2),
        (FConvert, F16, F32, [single(65520.0), 0], 0x7c00),
    ];
    for &(op, result, source, [a, b], expected) in cases {
        assert_eq!(lane(op, result, source, [a, b, 0], 0), expected, "{op:?} of {source} {a:#x}, {b:#x}");
    }
}

macro_rules! agrees_with_ieee {
    ($name:ident, $float:ty, $elem:expr) => {
        #[test]
        fn $name() {
            let mut rng = fastrand::Rng::with_seed(1);
            for _ in 0..20_000 {
                // Few bits and near exponents make ties and cancellation common.
                let [a, b, c] = [(); 3]
                    .map(|()| (rng.i64(..) >> rng.u32(..63)) as $float / (1u64 << rng.u32(..40)) as $float);
                let expectations = [
                    (FAdd, a + b),
                    (FSub, a - b),
                    (FMul, a * b),
                    (FDiv, a / b),
                    (Fma, a.mul_add(b, c)),
                    (FSqrt, a.sqrt()),
                    (FFloor, a.floor()),
                    (FCeil, a.ceil()),
                    (FTrunc, a.trunc()),
                    (FRound, a.round_ties_even()),
                ];
                for (op, expected) in expectations {
                    let found =
                        <$float>::from_bits(
                            lane(op, $elem, $elem, [a, b, c].map(|x| x.to_bits().into()), 0) as _
                        );
                    let agrees = found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
                    assert!(agrees, "{op:?} of {a}, {b}, {c} is {expected}, not {found}");
                }
                let integer = rng.u64(..) >> rng.u32(..64);
                assert_eq!(
                    lane(UToF, $elem, I64, [integer, 0, 0], 0),
                    u64::from((integer as $float).to_bits())
                );
                assert_eq!(
                    lane(SToF, $elem, I64, [integer, 0, 0], 0),
                    u64::from((integer as i64 as $float).to_bits())
                );
                assert_eq!(lane(FToU, I64, $elem, [a.to_bits().into(), 0, 0], 0), a as u64);
            }
        }
    };
}
agrees_with_ieee!(singles_agree_with_ieee, f32, F32);
agrees_with_ieee!(doubles_agree_with_ieee, f64, F64);

#[test]
fn every_half_converts_as_an_independent_library_has_it() {
    for bits in (0..=u16::MAX).filter(|&bits| !half::f16::from_bits(bits).is_nan()) {
        let exact = single(half::f16::from_bits(bits).to_f32());
        assert_eq!(lane(FConvert, F32, F16, [bits.into(), 0, 0], 0), exact);
        for near in [0, 0xfff, 0x1000, 0x1001]
            .map(|excess| exact + excess)
            .into_iter()
            .filter(|_| bits & 0x7fff != 0x7c00)
        {
            let expected = half::f16::from_f32(f32::from_bits(near as u32)).to_bits();
            assert_eq!(lane(FConvert, F16, F32, [near, 0, 0], 0), u64::from(expected));
        }
    }
}
