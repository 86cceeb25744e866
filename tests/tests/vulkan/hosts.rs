//! Applications that make awkward hosts for a driver.

use std::{env, thread};

use rustix::process::{Resource, Rlimit, setrlimit};
use tuff_tests::scenes::{Scale, Scene};

use crate::common::*;

fn frame(gpu: &Gpu, scene: &str) -> Vec<u8> {
    let workload = (Scene::named(scene).unwrap().prepare)(gpu, Scale::Small);
    workload.frame.run();
    workload.result()
}

fn assert_works(gpu: &Gpu) {
    shade(gpu, SIDE, &[], "", "vec4(uv.x < 0.5)").assert_eq(|x, _| white_if(x < SIDE / 2));
}

#[test]
fn an_application_exits_with_work_running() {
    let child = Child::new(|| {
        let gpu = Box::leak(Box::new(Gpu::open()));
        let work = Work::hog(gpu, Hog::Pass);
        gpu.submit(&Submit { recordings: &[work.job], ..Submit::default() });
        work.await_start();
        Vec::new()
    });
    on_both_hosts(&child, &[]).iter().for_each(|output| assert_eq!(output.stderr, ""));
}

#[test]
fn a_forked_child_makes_its_own_device_and_leaves_its_parents_alone() {
    let child = Child::new(|| {
        let inherited = Gpu::open();
        for _ in 0..3 {
            assert_works(&inherited);
            // SAFETY: the child has this thread alone, uses no lock that another held, and ends with `_exit`.
            unsafe {
                let (forked, mut status) = (libc::fork(), -1);
                if forked == 0 {
                    let work = std::panic::AssertUnwindSafe(|| {
                        assert_works(&Gpu::open());
                        drop(inherited);
                    });
                    libc::_exit(std::panic::catch_unwind(work).is_err().into());
                }
                assert_eq!((libc::waitpid(forked, &mut status, 0), status), (forked, 0));
            }
        }
        assert_works(&inherited);
        Vec::new()
    });
    on_both_hosts(&child, &[]).iter().for_each(|output| assert_eq!(output.stderr, ""));
}

#[test]
fn a_thread_that_used_the_library_ends_after_the_loader_has_closed_it() {
    let child = Child::new(|| {
        (0..3).for_each(|_| thread::spawn(|| assert_works(&Gpu::open())).join().unwrap());
        Vec::new()
    });
    on_both_hosts(&child, &[]).iter().for_each(|output| assert_eq!(output.stderr, ""));
}

#[test]
fn the_applications_floating_point_mode_changes_nothing_and_is_kept() {
    /// Rounds towards zero and flushes denormals. On x86 it also traps invalid operations and division by zero.
    const ODD_MODE: u32 = if cfg!(target_arch = "aarch64") { 0x01c0_0000 } else { 0xfd40 };
    fn swap_mode(new: u32) -> u32 {
        let mut old = 0u64;
        // SAFETY: under the odd mode the test does no floating-point arithmetic of its own.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new);
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("mrs x9, fpcr", "str x9, [{}]", "msr fpcr, {}", in(reg) &raw mut old, in(reg) u64::from(new), out("x9") _);
        };
        old as u32
    }
    let child = Child::new(|| {
        let shader = Stage::Compute.glsl(
            "layout(constant_id = 0) const float one = 0; layout(constant_id = 1) const float zero = 1;
            layout(binding = 0) buffer B { float x, folded, computed, infinite; };
            void main() { folded = one / 3; computed = x / 3; infinite = one / zero; }",
        );
        let usual = swap_mode(ODD_MODE);
        let gpu = Gpu::open();
        let (one, buffer) = (1f32.to_bits(), gpu.buffer(&[1f32; 4]));
        let compute =
            Compute { shader: &shader, bindings: &[Binding::Storage(buffer)], constants: &[one, 0] };
        gpu.try_compute(&compute).unwrap().run([1; 3]);
        assert_eq!(swap_mode(usual) & !0x3f, ODD_MODE);
        assert_eq!(buffer.read::<f32>(), [1.0, 1.0 / 3.0, 1.0 / 3.0, f32::INFINITY]);
        Vec::new()
    });
    on_both_hosts(&child, &[]);
}

/// A shader with this many loops, or calls, inside each other.
fn nested(depth: usize, as_loops: bool) -> Shader {
    let level = |n: usize| match as_loops {
        true => format!("for (uint i{n} = 0; i{n} < turns; i{n}++)\n"),
        false => format!("void f{}() {{ if (turns > 0) f{n}(); }}\n", n + 1),
    };
    let levels: String = (0..depth).map(level).collect();
    let code = match as_loops {
        true => format!("void main() {{ {levels} count++; }}"),
        false => format!("void f0() {{ count++; }}\n{levels} void main() {{ f{depth}(); }}"),
    };
    Stage::Compute.glsl(&format!("layout(binding = 0) buffer B {{ uint turns, count; }};\n{code}"))
}

#[test]
fn a_small_stack_is_enough_and_shaders_past_the_limits_are_refused() {
    let child = Child::new(|| {
        let work = || {
            let gpu = Gpu::open();
            for as_loops in [false, true] {
                let buffer = gpu.buffer(&[1u32, 0]);
                let bindings = &[Binding::Storage(buffer)];
                gpu.compute(&nested(if as_loops { 100 } else { 250 }, as_loops), bindings).run([1; 3]);
                assert_eq!(buffer.read::<u32>(), [1, 1]);
                assert!(
                    gpu.try_compute(&Compute { shader: &nested(300, as_loops), bindings, constants: &[] })
                        .is_err()
                );
            }
            [frame(&gpu, "terrain"), frame(&gpu, "sprites")].concat()
        };
        let stack = env::var("STACK").map_or(128 << 10, |bytes| bytes.parse().unwrap());
        thread::Builder::new().stack_size(stack).spawn(work).unwrap().join().unwrap()
    });
    for ChildOutput { result, stderr } in on_both_hosts(&child, &[]) {
        assert_eq!(stderr.lines().filter(|line| line.contains("256")).count(), 2, "{stderr}");
        assert!(result == child.run(&[("STACK", "8000000")]).result);
    }
}

#[test]
fn under_an_address_space_limit_allocations_fail_and_the_device_goes_on() {
    let child = Child::new(|| {
        const LIMIT: u64 = 1 << 30;
        setrlimit(Resource::As, Rlimit { current: Some(LIMIT), maximum: Some(LIMIT) }).unwrap();
        let gpu = Gpu::open();
        let (work, mut held) = (Work::dispatch(&gpu, [8, 1, 1]), 0);
        for size in [64 << 20, 1 << 20] {
            let info = vk::MemoryAllocateInfo::default().allocation_size(size);
            // SAFETY: the memory is never used, and the process ends soon.
            let refusal = std::iter::repeat_with(|| unsafe { gpu.device.allocate_memory(&info, None) })
                .find_map(|result| result.inspect(|_| held += size).err());
            assert_eq!(refusal, Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
        }
        assert!(held > LIMIT / 4, "only {held} bytes were given");
        work.job.run();
        assert_eq!(work.count(), 8);
        Vec::new()
    });
    on_both_hosts(&child, &[("TUFF_THREADS", "2")]);
}

#[test]
fn a_log_file_that_cannot_be_written_is_named_and_stops_nothing() {
    let child = Child::new(|| {
        assert_works(&Gpu::open());
        Vec::new()
    });
    if !Driver::current().skips_tuff_test() {
        for path in ["/dev/full", "/dev/null/log"] {
            let log = child.run(&[("TUFF_LOG_FILE", path), ("TUFF_LOG", "ring=debug")]).stderr;
            assert!(log.matches("TUFF_LOG_FILE").count() == 1 && log.contains("doorbell"), "{log}");
        }
    }
}
