//! The 64-bit operations that are translated by way of floats, on the operands where a rounding could show.

use tuff_shader_core::Engine;

use crate::{Recorder, run};

/// Holds `result`, which is `%3` and made from `%1` and `%2`, to Rust's own arithmetic.
fn check(result: &str, operands: fn(&mut fastrand::Rng) -> [u64; 2], expected: fn(u64, u64) -> u64) {
    const ROUNDS: usize = 4000;
    let function = format!(
        "b0:
           %9: i64 = argument
           jump b1(%9, i32({ROUNDS}))
         b1(%0: i64, %5: i32):
           %1: i64x8 = load %0
           %2: i64x8 = load %0 #0x40
           {result}
           store %0, %3
           %6: i64 = iadd %0, i64(128)
           %7: i32 = isub %5, i32(1)
           %8: bool = ine %7, i32(0)
           branch %8, b1(%6, %7), b2
         b2:
           return"
    );
    let mut rng = fastrand::Rng::with_seed(1);
    let rounds: Vec<[[u64; 2]; 8]> = (0..ROUNDS).map(|_| [(); 8].map(|()| operands(&mut rng))).collect();
    let mut memory: Vec<_> =
        rounds.iter().flat_map(|lanes| [0, 1].map(|which| lanes.map(|pair| pair[which]))).flatten().collect();
    run(&function.parse().unwrap(), Engine::Jit, 1, &mut memory, &mut Recorder::default()).unwrap();
    for (lanes, results) in rounds.iter().zip(memory.chunks(16)) {
        for (&[a, b], &found) in lanes.iter().zip(results) {
            assert_eq!(found, expected(a, b), "{result} of {a:#x} and {b:#x}");
        }
    }
}

fn any_size(rng: &mut fastrand::Rng) -> u64 {
    (rng.i64(..) >> rng.u32(..64)) as u64
}

fn near_a_multiple(rng: &mut fastrand::Rng) -> [u64; 2] {
    let (dividend, divisor) = (rng.u64(..) >> rng.u32(..3).pow(4), any_size(rng).max(1));
    [(dividend - dividend % divisor).wrapping_add_signed(rng.i64(-1..=1)), divisor]
}

/// Halfway between two f32, or just off that.
fn near_a_tie(rng: &mut fastrand::Rng) -> [u64; 2] {
    let tie = (rng.u64(1 << 24..1 << 25) | 1) << rng.u32(..40);
    let number = tie.wrapping_add_signed(rng.i64(-1..=1) << rng.u32(..13));
    [if rng.bool() { number } else { number.wrapping_neg() }, 0]
}

#[test]
fn division_is_exact_beside_multiples_of_the_divisor() {
    check("%3: i64x8 = udiv %1, %2", near_a_multiple, |a, b| a / b);
    check("%3: i64x8 = urem %1, %2", near_a_multiple, |a, b| a % b);
    check("%3: i64x8 = sdiv %1, %2", near_a_multiple, |a, b| (a as i64).wrapping_div(b as i64) as u64);
    check("%3: i64x8 = srem %1, %2", near_a_multiple, |a, b| (a as i64).wrapping_rem(b as i64) as u64);
}

#[test]
fn an_integer_is_rounded_to_a_float_only_once() {
    check("%4: f32x8 = utof %1\n%3: i64x8 = ftou %4", near_a_tie, |a, _| a as f32 as u64);
    check("%4: f32x8 = stof %1\n%3: i64x8 = ftos %4", near_a_tie, |a, _| a as i64 as f32 as i128 as u64);
}
