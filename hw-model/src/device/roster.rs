//! Says which crew has the ring, which are parked and which are spare.
//!
//! One thread at a time may read the ring and raise interrupts. While a slice runs, that right lies here, and goes
//! to whoever takes the slice out: its crew when the work stops, or the timer when the time is up.

use std::mem;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;
use tuff_spec::ring::{Entry, Operation};

use super::brake::Brake;

/// How far past its end a slice may run. Most work yields within this, which is cheaper than parking.
const GRACE: Duration = Duration::from_millis(2);
/// The timer stays armed this long after a slice, so that a stream of small jobs need not wake it for each.
const LINGER: Duration = Duration::from_millis(8);
/// A spare crew ends when the GPU has had no use for it for this long.
const SPARE_TIME: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Roster {
    state: Mutex<State>,
    slice_began: Condvar,
    resumed: Condvar,
    ring_offered: Condvar,
}

#[derive(Default)]
struct State {
    slice: Option<Slice>,
    slices_begun: u64,
    /// By context.
    parked: FxHashMap<u64, Arc<Brake>>,
    is_ring_offered: bool,
    spares: usize,
    is_timer_asleep: bool,
    is_disbanded: bool,
    threads: Vec<JoinHandle<()>>,
}

struct Slice {
    context: u64,
    brake: Arc<Brake>,
    start: Instant,
    limit: Instant,
}

/// The crews' side.
impl Roster {
    /// Starts the clock, and gives the time at which the work should yield.
    pub fn begin_slice(&self, context: u64, brake: Arc<Brake>, microseconds: u64) -> Instant {
        let start = Instant::now();
        let deadline = start + Duration::from_micros(microseconds);
        let mut state = self.state.lock();
        state.slice = Some(Slice { context, brake, start, limit: deadline + GRACE });
        state.slices_begun += 1;
        if state.is_timer_asleep {
            self.slice_began.notify_one();
        }
        deadline
    }

    /// Takes the ring back, and gives the length of the slice. A parked crew first waits for its next turn.
    pub fn end_slice(&self, context: u64) -> Duration {
        let mut state = self.state.lock();
        loop {
            match state.slice.take_if(|slice| slice.context == context) {
                Some(slice) => return slice.start.elapsed(),
                None => self.resumed.wait(&mut state),
            }
        }
    }

    /// If the entry is the turn of a parked crew, takes it with `consume` and gives that crew the ring.
    pub fn resume(&self, entry: Entry, consume: impl FnOnce()) -> bool {
        let (Operation::Run { microseconds, .. } | Operation::Abort { microseconds }) = entry.operation
        else {
            return false;
        };
        let Some(brake) = self.state.lock().parked.remove(&entry.context) else { return false };
        consume();
        if matches!(entry.operation, Operation::Abort { .. }) {
            brake.abort();
        }
        brake.unpark();
        self.begin_slice(entry.context, brake, microseconds);
        self.resumed.notify_all();
        true
    }

    /// Waits as a spare, having been counted as one. Gives `false` if the crew is to end.
    pub fn await_ring(&self) -> bool {
        let mut state = self.state.lock();
        while !state.is_ring_offered && !state.is_disbanded {
            let has_expired = self.ring_offered.wait_for(&mut state, SPARE_TIME).timed_out();
            // With a crew parked, the timer may be counting on this one.
            if has_expired && state.slice.is_none() && state.parked.is_empty() {
                break;
            }
        }
        state.spares -= 1;
        mem::take(&mut state.is_ring_offered)
    }

    pub fn count_spare(&self) {
        self.state.lock().spares += 1;
    }
}

/// The timer's side.
impl Roster {
    /// Waits for a slice to overrun, and counts its crew as parked. Gives its context and length, or `None` when
    /// the GPU stops. `hire` is to add a spare crew; while it cannot, the slice goes on.
    pub fn await_overrun(&self, hire: impl Fn() -> bool) -> Option<(u64, Duration)> {
        let mut state = self.state.lock();
        let mut slices_seen = None;
        while !state.is_disbanded {
            match state.slice.as_ref().map(|slice| slice.limit) {
                Some(limit) if Instant::now() < limit => _ = self.slice_began.wait_until(&mut state, limit),
                Some(_) if state.spares == 0 => {
                    if !parking_lot::MutexGuard::unlocked(&mut state, &hire) {
                        self.slice_began.wait_for(&mut state, SPARE_TIME);
                    }
                }
                Some(_) => {
                    let Slice { context, brake, start, .. } = state.slice.take()?;
                    state.parked.insert(context, brake);
                    return Some((context, start.elapsed()));
                }
                None if slices_seen.replace(state.slices_begun) != Some(state.slices_begun) => {
                    self.slice_began.wait_for(&mut state, LINGER);
                }
                None => {
                    state.is_timer_asleep = true;
                    self.slice_began.wait(&mut state);
                    state.is_timer_asleep = false;
                }
            }
        }
        None
    }

    /// Makes the workers of a crew that counts as parked stop.
    pub fn apply_brake(&self, context: u64) {
        self.state.lock().parked.get(&context).inspect(|brake| brake.park());
    }

    /// Gives the ring to a spare crew.
    pub fn offer_ring(&self) {
        self.state.lock().is_ring_offered = true;
        self.ring_offered.notify_one();
    }
}

/// Hiring and disbanding.
impl Roster {
    /// Starts a spare crew's thread with `spawn`.
    pub fn enlist(&self, spawn: impl FnOnce() -> std::io::Result<JoinHandle<()>>) -> std::io::Result<()> {
        let mut state = self.state.lock();
        state.threads.retain(|thread| !thread.is_finished());
        state.threads.push(spawn()?);
        state.spares += 1;
        Ok(())
    }

    pub fn disband(&self) {
        self.state.lock().is_disbanded = true;
        self.slice_began.notify_all();
        self.ring_offered.notify_all();
    }

    pub fn take_threads(&self) -> Vec<JoinHandle<()>> {
        mem::take(&mut self.state.lock().threads)
    }
}
