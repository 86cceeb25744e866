//! Seeded generators of whole programs and of scenes. `docs/testing.md` describes them.

mod programs;
mod scenes;
mod tools;

use std::ops::Range;

/// The seeds that `TEST_SEEDS=FIRST..END` names, or else the quick ones.
fn seeds(quick: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("TEST_SEEDS") else { return quick };
    let parse = |(first, end): (&str, &str)| Some(first.parse().ok()?..end.parse().ok()?);
    let seeds = text.split_once("..").and_then(parse).filter(|seeds| !seeds.is_empty());
    seeds.unwrap_or_else(|| panic!("TEST_SEEDS is {text:?}, and must be like 1000..2000"))
}

/// Checks the seeds in batches, on all cores, and fails with every complaint.
fn check_batches(seeds: Range<u64>, batch: u64, check: &(dyn Fn(Range<u64>) -> Vec<String> + Sync)) {
    let starts = std::sync::Mutex::new(seeds.clone().step_by(batch as usize));
    let work = || {
        let batches = std::iter::from_fn(|| starts.lock().unwrap().next());
        let complaints = batches.flat_map(|first| check(first..seeds.end.min(first + batch)));
        complaints.inspect(|complaint| eprintln!("{complaint}")).count()
    };
    let faults: usize = std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..std::thread::available_parallelism().unwrap().get()).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    });
    assert_eq!(faults, 0, "faults in the seeds {seeds:?}");
}

/// A few of the debug switches that leave the results alone, or all but a few.
fn random_switches(rng: &mut fastrand::Rng) -> String {
    use tuff_diag::debug::Switch;
    let share = [0.15, 0.15, 0.5, 0.9][rng.usize(..4)];
    let chosen = Switch::TABLE.iter().filter(|row| row.0 != Switch::Print && rng.f32() < share);
    chosen.map(|row| row.1).collect::<Vec<_>>().join(",")
}
