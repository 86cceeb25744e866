//! Tells a hung shader from a long job.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Reading the thread's clock is a system call, so only one poll in this many does it.
const POLLS_PER_LOOK: u32 = 64;

/// Measures the CPU time that one run of a routine spends on the same warp or workgroup.
#[derive(Default)]
pub struct Watchdog {
    polls: u32,
    /// The routine's progress when it was last seen to move, and the thread's time then.
    last_move: Option<(u32, Duration)>,
}

impl Watchdog {
    pub fn is_hung(&mut self, progress: u32, limit: Duration) -> bool {
        self.polls = self.polls.wrapping_add(1);
        if !self.polls.is_multiple_of(POLLS_PER_LOOK) {
            return false;
        }
        let now = clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default();
        match self.last_move {
            Some((seen, since)) if seen == progress => now - since > limit,
            _ => {
                self.last_move = Some((progress, now));
                false
            }
        }
    }
}
