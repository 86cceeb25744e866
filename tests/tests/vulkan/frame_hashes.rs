//! Frames have the hashes that are stored, however and wherever they are drawn. `make hashes` records them anew.

use std::process::Command;

use crate::common::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_tuff-bench");

/// Draws the scenes that are named, or all. Gives what the command logged.
fn assert_stored_hashes(mut command: Command, scenes: &[&str]) -> String {
    let output =
        command.arg("hashes").args(scenes).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [drawn, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let is_wanted = |line: &&str| scenes.is_empty() || scenes.iter().any(|scene| line.ends_with(scene));
    let stored: Vec<_> = include_str!("../../frame-hashes.txt").lines().filter(is_wanted).collect();
    assert!(output.status.success(), "{command:?}\n{log}");
    assert_eq!(
        drawn.lines().collect::<Vec<_>>(),
        stored,
        "{command:?}; if pixels were meant to change, run `make hashes`"
    );
    log
}

fn assert_stored_hashes_with(settings: &[(&str, &str)]) {
    let mut command = Driver::tuff().command(PROGRAM);
    command.envs(settings.iter().copied());
    assert_stored_hashes(command, &[]);
}

#[test]
fn with_any_threads_engine_and_mode() {
    assert_stored_hashes_with(&[("TUFF_THREADS", "1")]);
    assert_stored_hashes_with(&[("TUFF_THREADS", "7"), ("TUFF_RENDER", "immediate")]);
    assert_stored_hashes_with(&[("TUFF_THREADS", "3"), ("TUFF_EXEC", "interp")]);
}

#[test]
fn through_the_daemon() {
    assert_stored_hashes_with(&[Daemon::start(&[], &[]).variable()]);
}

#[cfg(target_arch = "x86_64")]
fn log_on_emulated(cpu: &str, scenes: &[&str]) -> String {
    let mut command = Driver::tuff().command("qemu-x86_64");
    command.env_remove("TUFF_EXEC").env_remove("TUFF_SOCKET").args(["-cpu", cpu, PROGRAM]);
    assert_stored_hashes(command, scenes)
}

#[cfg(target_arch = "x86_64")]
#[test]
fn on_an_intel_cpu() {
    let log = log_on_emulated("Haswell", &[]);
    assert!(!log.contains("interpreted"), "{log}");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn on_a_cpu_without_avx2() {
    // All would take minutes, interpreted under an emulator.
    let log = log_on_emulated("Nehalem", &["msaa", "ground", "matmul"]);
    assert_eq!(log.matches("shaders will be interpreted").count(), 1, "{log}");
}
