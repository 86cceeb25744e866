//! Stops a pool's workers in the middle of their work.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

use super::{EventCount, Fault};

const PARK: u8 = 1;
const ABORT: u8 = 2;

/// What workers look at between pieces of work, and at the back edges of shaders' loops.
#[derive(Default)]
pub(crate) struct PreemptFlag {
    orders: AtomicU8,
    changed: EventCount,
    /// Since the slice began, a worker has found a warp waiting in a loop.
    pub is_spinning: AtomicBool,
}

impl PreemptFlag {
    /// Sleeps while the pool is parked, and fails if its job is to be given up.
    #[inline]
    pub fn checkpoint(&self) -> Result<(), Fault> {
        if self.orders.load(Ordering::Relaxed) == 0 { Ok(()) } else { self.obey() }
    }

    #[cold]
    fn obey(&self) -> Result<(), Fault> {
        let orders = || Some(self.orders.load(Ordering::SeqCst)).filter(|&orders| orders != PARK);
        if self.changed.wait(None, orders) == Some(0) { Ok(()) } else { Err(Fault::Aborted) }
    }

    pub fn park(&self) {
        self.orders.fetch_or(PARK, Ordering::SeqCst);
    }

    pub fn unpark(&self) {
        self.orders.fetch_and(!PARK, Ordering::SeqCst);
        self.changed.notify();
    }

    pub fn abort(&self) {
        self.orders.fetch_or(ABORT, Ordering::SeqCst);
        self.changed.notify();
    }

    /// Forgets the orders of the slice before.
    pub fn reset(&self) {
        self.orders.store(0, Ordering::SeqCst);
    }
}
