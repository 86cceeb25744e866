//! Warps, barriers, the host and the limits, against results in closed form.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tuff_isa::Function;
use tuff_shader_core::{Abort, Engine, Error, Host, POLL_INTERVAL, Routine};

use crate::{ENGINES, Recorder, run};

fn parse(text: &str) -> Function {
    text.parse().unwrap()
}

const CALL_THEN_STORE: &str = "
b0:
  %0: i64 = argument
  %1: f32x8 = load %0
  %2: f32x8 = fadd %1, f32x8(1.0)
  %3: i64 = call i64(20) #7
  %4: f32x8 = fmul %2, f32x8(1e-38)
  store %0, %3 #0x20
  store %0, %4 #0x28
  store %0, %2
  return";

struct Answering<F>(F);

impl<F: FnMut(u32, u64) -> Result<u64, Abort>> Host for Answering<F> {
    fn call(&mut self, service: u32, argument: u64) -> Result<u64, Abort> {
        self.0(service, argument)
    }

    fn poll(&mut self) -> Result<(), Abort> {
        Ok(())
    }
}

/// Warp `w` appends the digit `w + 1` to a number, then waits, `w + 1` times.
#[test]
fn warps_take_turns_at_barriers_until_all_have_returned() {
    let function = parse(
        "b0:
           %0: i64 = argument
           %1: i32 = warpindex
           %2: i32 = iadd %1, i32(1)
           jump b1(%2)
         b1(%3: i32):
           %4: i32 = load %0
           %5: i32 = imul %4, i32(10)
           %6: i32 = iadd %5, %2
           store %0, %6
           barrier
           %7: i32 = isub %3, i32(1)
           %8: bool = ine %7, i32(0)
           branch %8, b1(%7), b2
         b2:
           return",
    );
    for engine in ENGINES {
        for (warps, expected) in [(0, 0), (1, 1), (3, 123_233)] {
            let mut memory = [0];
            run(&function, engine, warps, &mut memory, &mut Recorder::default()).unwrap();
            assert_eq!(memory, [expected], "{engine:?}");
        }
    }
}

#[test]
fn a_poll_can_end_an_endless_loop() {
    let function = parse(
        "b0:
           %0: i64 = argument
           jump b1(i32(1))
         b1(%1: i32):
           store %0, %1
           poll
           %2: i32 = iadd %1, i32(1)
           jump b1(%2)",
    );
    for engine in ENGINES {
        let (mut memory, mut host) = ([0], Recorder { poll_limit: Some(3), ..Recorder::default() });
        assert_eq!(run(&function, engine, 2, &mut memory, &mut host), Err(Abort));
        assert_eq!(memory, [3 * u64::from(POLL_INTERVAL)], "{engine:?}");
    }
}

#[test]
fn a_host_keeps_its_denormals_and_may_run_another_routine() {
    let function = parse(CALL_THEN_STORE);
    let halve_least_normal = || (std::hint::black_box(f32::MIN_POSITIVE) / 2.0).to_bits();
    for engine in ENGINES {
        let mut host = Answering(|service, argument| {
            assert_eq!(halve_least_normal(), 1 << 22);
            run(&function, engine, 1, &mut [u64::MAX; 9], &mut Recorder::default())?;
            Ok(u64::from(service) + argument)
        });
        let mut memory = [0; 9];
        run(&function, engine, 1, &mut memory, &mut host).unwrap();
        let ones = u64::from(1f32.to_bits()) * 0x1_0000_0001;
        assert_eq!(memory, [ones, ones, ones, ones, 27, 0, 0, 0, 0], "{engine:?}");
        assert_eq!(halve_least_normal(), 1 << 22);
    }
}

#[test]
fn an_abort_or_a_panic_of_the_host_stops_the_routine() {
    let function = parse(CALL_THEN_STORE);
    for engine in ENGINES {
        let mut memory = [0; 9];
        assert_eq!(run(&function, engine, 2, &mut memory, &mut Answering(|_, _| Err(Abort))), Err(Abort));
        let mut panicking = Answering(|_, _| std::panic::resume_unwind(Box::new(42)));
        let caught =
            catch_unwind(AssertUnwindSafe(|| run(&function, engine, 2, &mut memory, &mut panicking)));
        assert_eq!(caught.unwrap_err().downcast_ref(), Some(&42));
        assert_eq!(memory, [0; 9], "{engine:?}");
    }
}

#[test]
fn a_pure_call_reaches_the_host_only_when_its_condition_fails() {
    let function = parse(
        "b0:
           %0: i64 = argument
           %1: i64 = load %0
           %2: bool = ine %1, i64(0)
           %3: i64 = purecall %2, %1, i64(20) #7
           store %0, %3 #8
           return",
    );
    for engine in ENGINES {
        for (held, expected, expected_calls) in [(5, 5, 0), (0, 27, 1)] {
            let (mut memory, mut calls) = ([held, 0], 0);
            let mut host = Answering(|service, argument| {
                calls += 1;
                Ok(u64::from(service) + argument)
            });
            run(&function, engine, 1, &mut memory, &mut host).unwrap();
            assert_eq!((memory[1], calls), (expected, expected_calls), "{engine:?}");
        }
    }
}

#[test]
fn an_invoked_routine_shares_the_host_and_keeps_its_callers_values() {
    let caller = parse(
        "b0:
           %0: i64 = argument
           %1: i64 = load %0 #0x48
           %2: i32x8 = ramp i32(1) #1
           %3: i32x8 = imul %2, %2
           invoke %1, %0
           store %0, %3 #0x50
           return",
    );
    for engine in ENGINES {
        let callee = Routine::new(parse(CALL_THEN_STORE), engine).unwrap();
        let mut start = [0; 14];
        start[9] = callee.callable().unwrap();
        let mut memory = start;
        run(&caller, engine, 1, &mut memory, &mut Answering(|service, a| Ok(u64::from(service) + a)))
            .unwrap();
        assert_eq!((memory[0] as u32, memory[4]), (1f32.to_bits(), 27), "{engine:?}");
        assert_eq!(memory[10..], [1 | 4 << 32, 9 | 16 << 32, 25 | 36 << 32, 49 | 64 << 32], "{engine:?}");

        memory = start;
        assert_eq!(run(&caller, engine, 1, &mut memory, &mut Answering(|_, _| Err(Abort))), Err(Abort));
        assert_eq!(memory, start, "{engine:?}");
        assert_eq!(Routine::new(parse("b0:\n barrier\n return"), engine).unwrap().callable(), None);
    }
}

#[test]
fn narrow_gathers_stay_within_their_bytes() {
    const PAGE: usize = 4096;
    let mut pages = memmap2::MmapMut::map_anon(2 * PAGE).unwrap();
    pages[PAGE - 2..PAGE].copy_from_slice(&[0x34, 0x12]);
    // SAFETY: nothing refers to the second page.
    unsafe {
        rustix::mm::mprotect(pages[PAGE..].as_mut_ptr().cast(), PAGE, rustix::mm::MprotectFlags::empty())
            .unwrap()
    };
    let function = parse(
        "b0:
           %0: i64 = argument
           %1: i64 = load %0
           %2: i16x8 = gather %1, i32x8(4094), mask(1)
           %3: i32x8 = ramp i32(4095) #1
           %4: mask = ult %3, i32x8(4096)
           %5: i8x8 = gather %1, %3, %4
           store %0, %2
           store %0, %5 #0x10
           return",
    );
    for engine in ENGINES {
        let mut memory = [pages.as_ptr() as u64, 0, 0];
        run(&function, engine, 1, &mut memory, &mut Recorder::default()).unwrap();
        assert_eq!(memory, [0x1234_1234_1234_1234, 0x1234_1234_1234_1234, 0x12], "{engine:?}");
    }
}

#[test]
fn bad_routines_are_refused() {
    let draft = Routine::new(parse("b0:\n %0: i32 = getvar\n return"), Engine::Interp);
    assert!(matches!(draft, Err(Error::Invalid(_))));
    let huge = Routine::new(parse("reserve 4000000000\nb0:\n return"), Engine::Jit);
    assert!(matches!(huge, Err(Error::TooLarge)));
}

#[test]
fn a_small_routine_is_translated_without_waste() {
    let function = parse(
        "b0:
           %0: i64 = argument
           %1: f32 = loadconst %0 #0x40
           %2: f32x8 = splat %1
           %3: f32x8 = load %0
           %4: f32x8 = fneg %2
           %5: f32x8 = fma %4, %3, %2
           %6: i64 = iadd %0, i64(32)
           store %6, %5
           return",
    );
    let code = Routine::new(function, Engine::Jit).unwrap().disassemble().unwrap();
    let mnemonics =
        code.lines().filter_map(|line| line.split_whitespace().nth(1)).filter(|&word| word != "constant");
    let expected: &[&str] = if cfg!(target_arch = "aarch64") {
        &["adr", "add", "ldr", "ldr", "dup", "dup", "ldp", "fmls", "fmls", "stp", "ret"]
    } else {
        &["mov", "vpbroadcastd", "vfnmadd231ps", "vmovups", "ret"]
    };
    assert_eq!(mnemonics.collect::<Vec<_>>(), expected, "{code}");
}

/// On AArch64 a conditional branch reaches 1 MiB, and an `ldp` 1 KiB.
#[test]
fn a_loop_of_over_a_megabyte_runs() {
    const GATHERS: u64 = 16_000;
    let mut text = "b0:
           %0: i64 = argument
           %1: i32x8 = ramp i32(0) #4
           jump b1(i32(0), i32x8(0))
         b1(%2: i32, %3: i32x8):\n"
        .to_owned();
    for sum in (3..).step_by(2).take(GATHERS as usize) {
        text += &format!("%{}: i32x8 = gather %0, %1, mask(1) #32\n", sum + 1);
        text += &format!("%{}: i32x8 = iadd %{sum}, %{}\n", sum + 2, sum + 1);
    }
    let [sum, turn, again] = [3, 4, 5].map(|number| 2 * GATHERS + number);
    text += &format!(
        "poll
           %{turn}: i32 = iadd %2, i32(1)
           %{again}: bool = ult %{turn}, i32(3)
           branch %{again}, b1(%{turn}, %{sum}), b2
         b2:
           store %0, %{sum}
           return"
    );
    let mut memory = [0, 0, 0, 0, 1, 2, 3, 4];
    run(&parse(&text), Engine::Jit, 1, &mut memory, &mut Recorder::default()).unwrap();
    assert_eq!(memory[..4], [1, 2, 3, 4].map(|word| 3 * GATHERS * word));
}
