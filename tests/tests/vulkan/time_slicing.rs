//! Work that does not end keeps no one else from the GPU, and work that was parked goes on unharmed.

use tuff_tests::scenes::{Scale, Scene};

use crate::common::*;

const SETTINGS: [(&str, &str); 2] = [("TUFF_HANG_MS", "0"), ("TUFF_THREADS", "2")];

/// Draws a scene again and again beside the hog: on another device, and on the hog's other queue.
fn assert_starves_no_one(hog: Hog) {
    let child = Child::new(|| {
        // It may never be idle, so it is never destroyed.
        let greedy: &Gpu = Box::leak(Box::new(Gpu::open()));
        let modest = Gpu::open();
        let prepare = Scene::named("layers").unwrap().prepare;
        let (own, foreign) = (prepare(greedy, Scale::Small), prepare(&modest, Scale::Small));
        foreign.frame.run();
        let (expected, work, done) = (foreign.result(), Work::hog(greedy, hog), greedy.timeline(0));
        greedy.submit_to(greedy.second_queue.unwrap(), &[], &[work.job], &[(done, 1)]).unwrap();
        work.await_start();
        for workload in [&own, &foreign, &own, &foreign] {
            workload.frame.run();
            assert!(workload.result() == expected);
        }
        assert_eq!(greedy.counter(done), Ok(0));
        if matches!(hog, Hog::Hang | Hog::FragmentHang) {
            work.release();
            greedy.await_value(done, 1, PATIENCE).unwrap();
        }
        Vec::new()
    });
    on_both_hosts(&child, &SETTINGS)
        .iter()
        .for_each(|output| assert!(!output.stderr.contains("tuff"), "{}", output.stderr));
}

#[test]
fn a_huge_dispatch_starves_no_one() {
    assert_starves_no_one(Hog::Dispatch);
}

#[test]
fn a_spinning_compute_shader_starves_no_one() {
    assert_starves_no_one(Hog::Hang);
}

#[test]
fn a_spinning_fragment_shader_starves_no_one() {
    assert_starves_no_one(Hog::FragmentHang);
}

#[test]
fn a_long_pass_starves_no_one() {
    assert_starves_no_one(Hog::Pass);
}

#[test]
fn passes_that_park_each_other_give_the_same_bytes_as_alone() {
    let child = Child::new(|| {
        let frame = || {
            let gpu = Gpu::open();
            let workload = (Scene::named("msaa").unwrap().prepare)(&gpu, Scale::Full);
            workload.frame.run();
            workload.result()
        };
        let alone = frame();
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(|| assert!(frame() == alone))));
        Vec::new()
    });
    if !Driver::current().skips_tuff_test() {
        let log = child.run(&[("TUFF_THREADS", "2"), ("TUFF_LOG", "sched=debug")]).stderr;
        assert!(log.contains("parked") || skip("this machine is too fast for a pass to be parked"));
    }
}
