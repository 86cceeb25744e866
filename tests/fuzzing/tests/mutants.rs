//! The quick versions of the fuzz targets: seeded mutations of their seeds.

use tuff_fuzzing::*;

const MUTANTS: u64 = 1000;

fn mutate(input: &mut Vec<u8>, random: &mut fastrand::Rng) {
    for _ in 0..random.usize(1..4) {
        let (place, other) = (random.usize(..input.len()), random.usize(..input.len()));
        match random.u8(..12) {
            0 => input.truncate(place + 1),
            1 => input.insert(place, random.u8(..)),
            2 => input[place..].iter_mut().take(4).for_each(|byte| *byte = u8::MAX),
            3..6 => input[place] = input[other],
            6..9 => input[place] = input[place].wrapping_add_signed(random.i8(-2..=2)),
            _ => input[place] ^= 1 << random.u8(..8),
        }
    }
}

fn assert_survives(target: &Target) {
    tuff_diag::capture_in_test();
    let seeds = (target.seeds)();
    PATIENCE_MS.set(60_000);
    for (index, seed) in seeds.iter().enumerate() {
        assert!((target.run)(seed), "seed {index} is refused");
    }
    PATIENCE_MS.set(100);
    let is_accepted = |&number: &u64| {
        let mut random = fastrand::Rng::with_seed(number);
        let mut input = seeds[random.usize(..seeds.len())].clone();
        mutate(&mut input, &mut random);
        std::panic::catch_unwind(|| (target.run)(&input)).unwrap_or_else(|_| panic!("mutant {number} panics"))
    };
    let accepted = (0..MUTANTS).filter(is_accepted).count() as u64;
    assert!((1..MUTANTS).contains(&accepted), "{accepted} mutants are accepted, so they test little");
}

#[test]
fn the_spirv_front_end_survives_mutants() {
    assert_survives(&SPIRV);
}

#[test]
fn the_isa_verifier_and_translator_survive_mutants() {
    assert_survives(&ISA);
}

#[test]
fn the_command_processor_survives_mutants() {
    assert_survives(&PACKETS);
}

#[test]
fn the_ray_unit_survives_mutant_structures() {
    assert_survives(&STRUCTURES);
}

#[test]
fn the_daemon_survives_mutants() {
    assert_survives(&SOCKET);
}
