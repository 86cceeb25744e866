//! Tells a hung or spinning shader from a long job.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// Reading the thread's CPU time is a system call, so it is done at most this often.
const LOOK_INTERVAL: Duration = Duration::from_micros(250);
/// A warp that watches memory, and has got no further for this long, is taken to wait for someone else.
const SPIN_TIME: Duration = Duration::from_millis(100);
/// The spin time of a warp that does not watch memory. It is long, because such a warp is nearly always just busy.
const PLAIN_SPIN_TIME: Duration = Duration::from_secs(5);

/// Measures the CPU time that one run of a routine spends without a warp getting further.
#[derive(Default)]
pub struct Watchdog {
    last_look: Option<Instant>,
    /// The thread's CPU time at the first look since the last progress.
    stuck_since: Option<Duration>,
    stuck_for: Duration,
}

impl Watchdog {
    /// Gives the CPU time since a warp last got further, as far as it is known.
    pub fn look(&mut self, has_progressed: bool) -> Duration {
        if has_progressed {
            *self = Watchdog::default();
            return Duration::ZERO;
        }
        let now = Instant::now();
        if now - *self.last_look.get_or_insert(now) >= LOOK_INTERVAL {
            let cpu_time: Duration = clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default();
            self.stuck_for = cpu_time - *self.stuck_since.get_or_insert(cpu_time);
            self.last_look = Some(now);
        }
        self.stuck_for
    }
}

/// After this long a warp counts as spinning. That comes well before it counts as hung, so that the job which
/// would release it gets its turn.
pub fn spin_time(watches_memory: bool, hang_time: Option<Duration>) -> Duration {
    let usual = if watches_memory { SPIN_TIME } else { PLAIN_SPIN_TIME };
    hang_time.map_or(usual, |limit| usual.min(limit / 2))
}
