//! Seeded random routines give the same bits on both engines. `TUFF_TEST_SEEDS` multiplies their number.

use tuff_isa::{Elem, Function, Op, passes};
use tuff_shader_core::{Engine, Routine};

use crate::generator::{Generator, REGION, RESULT_BYTES, RESULTS, interesting};
use crate::{Recorder, run};

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("TUFF_TEST_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

/// The memory after a run, and then the digest of its calls.
fn outcome(function: &Function, engine: Engine, seed: u64) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let warps = rng.u32(1..4);
    let mut memory = vec![0; (RESULTS + u64::from(warps) * RESULT_BYTES) as usize / 8];
    for (index, word) in memory[..RESULTS as usize / 8].iter_mut().enumerate() {
        let elem = Elem::ALL[(1 + index * 64 / REGION as usize % 8).max(2)];
        *word = (0..64).step_by(elem.bits() as usize).map(|shift| interesting(&mut rng, elem) << shift).sum();
    }
    let mut host = Recorder::default();
    run(function, engine, warps, &mut memory, &mut host).unwrap();
    memory.push(host.digest);
    memory
}

fn assert_same(reference: &Function, candidate: &Function, seed: u64) {
    let (expected, found) = (outcome(reference, Engine::Interp, seed), outcome(candidate, Engine::Jit, seed));
    if let Some(word) = (0..expected.len()).find(|&word| expected[word] != found[word]) {
        let code = Routine::new(candidate.clone(), Engine::Jit).unwrap().disassemble().unwrap();
        let (expected, found) = (expected[word], found[word]);
        panic!(
            "{reference}\n{code}\nseed {seed}: at byte {:#x} is {found:#018x}, not {expected:#018x}",
            8 * word
        );
    }
}

fn program(seed: u64) -> Function {
    let mut generator = Generator::new(seed);
    let (count, percent) = (generator.rng.usize(1..120), generator.rng.u8(20..=100));
    generator.statements(count, 3);
    generator.close_scope(0, percent);
    generator.function
}

/// The host's own instructions are an independent check of the evaluator here.
#[test]
fn each_instruction_gives_the_same_bits() {
    for &op in &Op::ALL[Op::IAdd as usize..=Op::AnyLane as usize] {
        for seed in seeds(40).map(|seed| seed << 8 | op as u64) {
            let mut generator = Generator::new(seed);
            for _ in 0..20 {
                generator.compute(op);
                generator.close_scope(0, 100);
            }
            assert_same(&generator.function, &generator.function, seed);
        }
    }
}

#[test]
fn programs_give_the_same_bits() {
    for seed in seeds(1000) {
        let function = program(seed);
        assert_same(&function, &function, seed);
    }
}

#[test]
fn optimised_programs_give_the_same_bits() {
    for seed in seeds(300) {
        let function = program(seed);
        assert_same(&function, &passes::optimise(function.clone()), seed);
    }
}

#[test]
fn the_text_form_keeps_a_program() {
    for seed in seeds(50) {
        let function = program(seed);
        let parsed: Function = function.to_string().parse().unwrap();
        assert_eq!(parsed.to_string(), function.to_string());
        assert_same(&function, &parsed, seed);
    }
}
