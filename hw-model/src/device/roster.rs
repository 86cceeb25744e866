//! Says which crew has the ring, which are parked and which are spare.
//!
//! One thread at a time may read the ring and raise interrupts. While a slice runs, that right lies here, and goes
//! to whoever takes the slice out: its crew when the work stops, or the timer when the time is up.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tuff_spec::ring::{Entry, Operation};

use super::Interrupt;
use super::brake::Brake;

/// How far past its end a slice may run. Most work yields within this, which is cheaper than parking.
const GRACE: Duration = Duration::from_millis(2);
/// The timer stays armed this long after a slice, so that a stream of small jobs need not wake it for each.
const LINGER: Duration = Duration::from_millis(8);
/// A spare crew ends when the GPU has had no use for it for this long.
const SPARE_TIME: Duration = Duration::from_millis(500);

/// Its locks are the standard library's. Threads sleep on them for long, and `parking_lot` would list those in a
/// global table, which a forked child inherits without the threads.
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

/// Sleeps until the condition is notified or the time is up. `Duration::MAX` never is.
fn sleep<'a>(condition: &Condvar, state: MutexGuard<'a, State>, time: Duration) -> MutexGuard<'a, State> {
    condition.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner).0
}

/// The crews' side.
impl Roster {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts the clock, and gives the time at which the work should yield.
    pub fn begin_slice(&self, context: u64, brake: Arc<Brake>, microseconds: u64) -> Instant {
        let start = Instant::now();
        let deadline = start + Duration::from_micros(microseconds);
        brake.is_spinning.store(false, Relaxed);
        let mut state = self.lock();
        state.slice = Some(Slice { context, brake, start, limit: deadline + GRACE });
        state.slices_begun += 1;
        if mem::take(&mut state.is_timer_asleep) {
            self.slice_began.notify_one();
        }
        deadline
    }

    /// Takes the ring back, and gives the length of the slice. A parked crew first waits for its next turn.
    pub fn end_slice(&self, context: u64) -> Duration {
        let mut state = self.lock();
        loop {
            match state.slice.take_if(|slice| slice.context == context) {
                Some(slice) => return slice.start.elapsed(),
                None => state = sleep(&self.resumed, state, Duration::MAX),
            }
        }
    }

    /// If the entry is the turn of a parked crew, takes it with `consume` and gives that crew the ring.
    pub fn resume(&self, entry: Entry, consume: impl FnOnce()) -> bool {
        let (Operation::Run { microseconds, .. } | Operation::Abort { microseconds }) = entry.operation
        else {
            return false;
        };
        let Some(brake) = self.lock().parked.remove(&entry.context) else { return false };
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
        let (mut state, start) = (self.lock(), Instant::now());
        while !state.is_ring_offered && !state.is_disbanded {
            state = sleep(&self.ring_offered, state, SPARE_TIME);
            // With a crew parked, the timer may be counting on this one.
            if start.elapsed() >= SPARE_TIME && state.slice.is_none() && state.parked.is_empty() {
                break;
            }
        }
        state.spares -= 1;
        mem::take(&mut state.is_ring_offered)
    }

    pub fn count_spare(&self) {
        self.lock().spares += 1;
    }
}

/// The timer's side.
impl Roster {
    /// Waits for a slice to overrun, and counts its crew as parked. Gives its context and interrupt, or `None` when
    /// the GPU stops. `hire` is to add a spare crew; while it cannot, the slice goes on.
    pub fn await_overrun(&self, hire: impl Fn() -> bool) -> Option<(u64, Interrupt)> {
        let mut state = self.lock();
        let mut slices_seen = None;
        while !state.is_disbanded {
            match state.slice.as_ref().map(|slice| slice.limit) {
                Some(limit) if Instant::now() < limit => {
                    state = sleep(&self.slice_began, state, limit.saturating_duration_since(Instant::now()));
                }
                Some(_) if state.spares == 0 => {
                    drop(state);
                    state =
                        if hire() { self.lock() } else { sleep(&self.slice_began, self.lock(), SPARE_TIME) };
                }
                Some(_) => {
                    let Slice { context, brake, start, .. } = state.slice.take()?;
                    let is_spinning = brake.is_spinning.load(Relaxed);
                    state.parked.insert(context, brake);
                    return Some((context, Interrupt::Parked { time: start.elapsed(), is_spinning }));
                }
                None if slices_seen.replace(state.slices_begun) != Some(state.slices_begun) => {
                    state = sleep(&self.slice_began, state, LINGER);
                }
                None => {
                    state.is_timer_asleep = true;
                    state = sleep(&self.slice_began, state, Duration::MAX);
                    state.is_timer_asleep = false;
                }
            }
        }
        None
    }

    /// Makes the workers of a crew that counts as parked stop.
    pub fn apply_brake(&self, context: u64) {
        self.lock().parked.get(&context).inspect(|brake| brake.park());
    }

    /// Gives the ring to a spare crew.
    pub fn offer_ring(&self) {
        self.lock().is_ring_offered = true;
        self.ring_offered.notify_one();
    }
}

/// Hiring and disbanding.
impl Roster {
    /// Starts a spare crew's thread with `spawn`.
    pub fn enlist(&self, spawn: impl FnOnce() -> std::io::Result<JoinHandle<()>>) -> std::io::Result<()> {
        let mut state = self.lock();
        state.threads.retain(|thread| !thread.is_finished());
        state.threads.push(spawn()?);
        state.spares += 1;
        Ok(())
    }

    pub fn disband(&self) {
        self.lock().is_disbanded = true;
        self.slice_began.notify_all();
        self.ring_offered.notify_all();
    }

    pub fn take_threads(&self) -> Vec<JoinHandle<()>> {
        mem::take(&mut self.lock().threads)
    }
}
