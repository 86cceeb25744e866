//! The hardware that a slice of work runs on.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::MutexGuard;

use super::{Core, Sm};
use crate::base::{Fault, Push, WorkerPool};
use crate::memory::SpaceGuard;
use tuff_instrument::Probes;

#[derive(Clone, Copy)]
pub struct ExecContext<'a> {
    pub space: &'a SpaceGuard<'a>,
    pub workers: &'a WorkerPool,
    pub sm: &'a Sm,
}

impl ExecContext<'_> {
    /// Has each worker repeat `step(worker)` until that gives `false`, or any of them faults. `wanted` is
    /// how many workers there is work for.
    pub fn drain(
        &self,
        wanted: usize,
        step: &(dyn Fn(usize) -> Result<bool, Fault> + Sync),
    ) -> Result<(), Fault> {
        let wanted = if self.sm.probes().contains(Probes::IN_ORDER) { 1 } else { wanted };
        let job = |worker| self.keeping_task(worker, || self.workers.repeat(&|| step(worker)));
        self.workers.try_run(wanted, &job)
    }

    /// Spreads `task(worker, item)` over the workers, for each item below `count`.
    pub fn spread(
        &self,
        count: usize,
        task: &(dyn Fn(usize, usize) -> Result<(), Fault> + Sync),
    ) -> Result<(), Fault> {
        let next = AtomicUsize::new(0);
        self.drain(count, &|worker| match next.fetch_add(1, Relaxed) {
            item if item < count => task(worker, item).map(|()| true),
            _ => Ok(false),
        })
    }
}

/// A worker, at work for one draw or dispatch.
#[derive(Clone, Copy)]
pub struct WorkerContext<'a> {
    pub exec: &'a ExecContext<'a>,
    pub worker: usize,
    pub push: &'a Push,
}

impl<'a> WorkerContext<'a> {
    pub fn core(self) -> MutexGuard<'a, Core> {
        self.exec.sm.core(self.worker)
    }
}
