//! Points on timelines, and the host's waits for them.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tuff_uapi::{Error, Loss, LossHandler, Result, WaitMode};

use crate::board::{Board, Slot};
use crate::timeline::Timeline;

/// A point on a timeline.
pub(crate) struct Fence {
    pub timeline: Arc<Timeline>,
    pub value: u64,
}

impl Fence {
    pub fn is_reached(&self) -> bool {
        self.timeline.slot.value() >= self.value
    }
}

impl fmt::Debug for Fence {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "timeline {} at {}", self.timeline.id, self.value)
    }
}

/// Where a device's host threads learn that a fence was signalled or that the device is lost.
pub(crate) struct Waiters {
    pub board: Arc<Board>,
    loss: OnceLock<Loss>,
}

impl Waiters {
    pub fn new(board: Arc<Board>) -> Self {
        Self { board, loss: OnceLock::new() }
    }

    pub fn loss(&self) -> Option<&Loss> {
        self.loss.get()
    }

    /// Ends every wait, now and later. The first cause is kept.
    pub fn lose(&self, loss: Loss) {
        self.loss.get_or_init(|| loss);
        self.board.header().lost.store(1, SeqCst);
        self.board.header().changed.notify();
    }

    pub fn signal(&self, fences: &[Fence]) {
        for fence in fences {
            tracing::debug!(target: "fence", "signalled {fence:?}");
            fence.timeline.raise(fence.value);
        }
        if !fences.is_empty() {
            self.board.header().changed.notify();
        }
    }

    /// Whether the slots reached their values in time. It also ends, with `false`, when the device is lost.
    pub fn wait(&self, points: &[(Slot, u64)], mode: WaitMode, timeout: Duration) -> bool {
        let is_reached = |(slot, value): &(Slot, u64)| slot.value() >= *value;
        let header = self.board.header();
        let outcome = || match mode {
            _ if header.lost.load(SeqCst) != 0 => Some(false),
            WaitMode::All => points.iter().all(is_reached).then_some(true),
            WaitMode::Any => (points.is_empty() || points.iter().any(is_reached)).then_some(true),
        };
        outcome().or(timeout.is_zero().then_some(false)).unwrap_or_else(|| {
            let start = Instant::now();
            tracing::debug!(target: "fence", "host waits for {mode:?} of {} fence(s)", points.len());
            let outcome = header.changed.wait(start.checked_add(timeout), outcome);
            tracing::debug!(target: "fence", "host wakes after {:.1?}", start.elapsed());
            outcome.unwrap_or(false)
        })
    }
}

/// Tells a client of its device's loss, once.
pub(crate) struct LossNotifier {
    on_loss: LossHandler,
    has_told: AtomicBool,
}

impl LossNotifier {
    pub fn new(on_loss: LossHandler) -> Self {
        Self { on_loss, has_told: AtomicBool::new(false) }
    }

    pub fn status(&self, waiters: &Waiters) -> Result<()> {
        let Some(loss) = waiters.loss() else { return Ok(()) };
        if !self.has_told.swap(true, SeqCst) {
            (self.on_loss)(loss);
        }
        Err(Error::DeviceLost(loss.cause.clone()))
    }
}
