//! Statistics, traces and frames under a test runner: with forks, many processes, and a full disk.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::common::*;
use crate::swapchain::present_frames;

const JSON_FILES: [&str; 2] = ["TUFF_STATS", "TUFF_TRACE"];

fn work() {
    assert_eq!(compute_over(&[1], 1, "", "data[i] += 1;"), [2]);
}

/// The names in a folder, in order. Those of JSON files must hold JSON.
fn listing(folder: &Path) -> Vec<String> {
    let mut names: Vec<String> =
        folder.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    for name in names.iter().filter(|name| name.contains(".json")) {
        let text = fs::read_to_string(folder.join(name)).unwrap();
        assert!(serde_json::from_str::<serde_json::Value>(&text).is_ok(), "{name}: {text}");
    }
    names
}

/// Each process has its own statistics, and all share a trace.
fn processes_in(folder: &Path) -> usize {
    let count = |name: &String| {
        let json: serde_json::Value = serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap();
        let Some(events) = json["traceEvents"].as_array() else { return 1 };
        let submitters = events.iter().filter(|event| event["name"] == "vkQueueSubmit");
        submitters.map(|event| event["pid"].as_u64()).collect::<HashSet<_>>().len()
    };
    listing(folder).iter().map(count).sum()
}

/// Calls `check` with an empty folder, and each variable set to `name` in it.
fn for_each_file(name: &str, check: impl Fn(&Path, (&str, &str))) {
    for variable in JSON_FILES.into_iter().filter(|_| !Driver::current().skips_tuff_test()) {
        let folder = tempfile::tempdir().unwrap();
        check(folder.path(), (variable, folder.path().join(name).to_str().unwrap()));
    }
}

#[test]
fn a_forked_child_has_its_own_statistics_and_joins_the_trace() {
    let child = Child::new(|| {
        let _gpu = Gpu::open();
        work();
        // SAFETY: Tuff promises that a forked child can make a new device, and the other threads hold no lock.
        let helper = unsafe { libc::fork() };
        work();
        if helper == 0 {
            std::process::exit(0);
        }
        let mut status = 1;
        // SAFETY: the process is our child.
        unsafe { libc::waitpid(helper, &mut status, 0) };
        assert_eq!(status, 0);
        helper.to_string().into_bytes()
    });
    for_each_file("out.json", |folder, variable| {
        let helper = String::from_utf8(child.run(&[variable]).result).unwrap();
        if variable.0 == "TUFF_STATS" {
            assert_eq!(listing(folder), ["out.json".to_owned(), format!("out.json.{helper}")]);
        }
        assert_eq!(processes_in(folder), 2);
    });
}

#[test]
fn processes_that_live_together_overwrite_nothing() {
    const FRAMES_EACH: usize = 10;
    let child = Child::new(|| {
        let (gpu, line) = (Gpu::open(), Line::to_parent());
        present_frames(&gpu, &gpu.headless_swapchain(8, 8), 0);
        line.nudge();
        line.await_nudge();
        Vec::new()
    });
    for_each_file("out.json", |folder, variable| {
        let frames = tempfile::tempdir().unwrap();
        let children =
            [(); 3].map(|()| child.start(&[variable, ("TUFF_FRAMES", frames.path().to_str().unwrap())]));
        children.iter().for_each(|child| child.line.await_nudge());
        children.iter().for_each(|child| child.line.nudge());
        children.into_iter().for_each(|child| _ = child.finish());
        assert_eq!((processes_in(folder), listing(frames.path()).len()), (3, 3 * FRAMES_EACH));
    });
}

#[test]
fn processes_in_turn_keep_their_files_if_the_name_has_the_process_id() {
    let child = Child::new(|| {
        work();
        format!("run-{}.json", std::process::id()).into_bytes()
    });
    for_each_file("run-%p.json", |folder, variable| {
        let mut names = [(); 2].map(|()| String::from_utf8(child.run(&[variable]).result).unwrap());
        names.sort();
        assert_eq!(listing(folder), names);
    });
}

#[test]
fn a_full_disk_leaves_whole_json_and_a_warning() {
    let child = Child::new(|| {
        let gpu = Gpu::open();
        let pass = gpu.canvas(8, 8);
        let job = gpu.record(|cmd| cmd.render(&pass, || {}));
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        setrlimit(Resource::Fsize, Rlimit { current: Some(100_000), maximum: Some(100_000) }).unwrap();
        (0..3000).for_each(|_| job.run());
        Vec::new()
    });
    for_each_file("out.json", |folder, variable| {
        let log = child.run(&[variable]).stderr;
        assert!(log.contains(variable.0), "{log}");
        assert_eq!(listing(folder), ["out.json"]);
    });
}
