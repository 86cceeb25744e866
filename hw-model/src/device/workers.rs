//! A crew of workers, which stand for a GPU's shader cores.

use std::any::Any;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering::SeqCst};
use std::thread::JoinHandle;

use parking_lot::Mutex;

use super::EventCount;
use super::brake::Brake;
use super::thread::spawn_worker;
use crate::Fault;

type Job<'a> = &'a (dyn Fn(usize) + Sync);

// The gate is one word, so that a helper joins a job only while that very job is open.
const JOINED: u64 = OPEN - 1;
const OPEN: u64 = 1 << 16;
const GENERATION: u64 = OPEN << 1;

/// The thread that calls [`Workers::run`] is worker 0. The others, its helpers, live here.
pub struct Workers {
    board: Arc<Board>,
    helpers: Vec<JoinHandle<()>>,
    in_use: Mutex<()>,
    pub(super) brake: Arc<Brake>,
}

/// Where jobs are posted.
#[derive(Default)]
struct Board {
    /// The job's generation, whether it is [`OPEN`], and how many helpers have [`JOINED`] and not left.
    gate: AtomicU64,
    /// Points at a [`Job`] on the stack of [`Workers::run`].
    job: AtomicPtr<()>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
    stopping: AtomicBool,
    posted: EventCount,
    left: EventCount,
}

impl Workers {
    /// Starts `count - 1` threads.
    pub fn new(count: usize) -> io::Result<Self> {
        let mut workers = Self::alone();
        workers.grow_to(count)?;
        Ok(workers)
    }

    pub(super) fn alone() -> Self {
        Self { board: Arc::default(), helpers: Vec::new(), in_use: Mutex::new(()), brake: Arc::default() }
    }

    pub(super) fn grow_to(&mut self, count: usize) -> io::Result<()> {
        for index in self.count()..count.min(JOINED as usize) {
            let board = self.board.clone();
            self.helpers.push(spawn_worker(format!("tuff-gpu-{index}"), move || board.help(index))?);
        }
        Ok(())
    }

    /// Every loop that can run long calls this. It sleeps while other contexts have the GPU, and fails once
    /// the job is given up.
    #[inline]
    pub fn checkpoint(&self) -> Result<(), Fault> {
        self.brake.checkpoint()
    }

    /// Makes all workers fail at their next checkpoint, since the job has faulted.
    pub fn abort(&self) {
        self.brake.abort();
    }

    /// Says that a warp seems to wait for memory to change.
    pub fn note_spinning(&self) {
        self.brake.is_spinning.store(true, SeqCst);
    }

    pub fn count(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Calls `job(0)` at once, and `job(index)` on each other worker that gets there before that call
    /// returns; then waits for those. So a job must pull its work from a shared counter, and must not count
    /// on any helper. A panic on any worker is raised here, after all have left. Calls do not nest.
    pub fn run(&self, job: Job<'_>) {
        if self.helpers.is_empty() {
            return job(0);
        }
        let _in_use = self.in_use.try_lock().expect("the workers run one job at a time");
        let board = &*self.board;
        board.job.store((&raw const job).cast_mut().cast(), SeqCst);
        board.gate.fetch_add(GENERATION | OPEN, SeqCst);
        board.posted.notify();
        board.call(job, 0);
        board.gate.fetch_and(!OPEN, SeqCst);
        board.left.wait(None, || (board.gate.load(SeqCst) & JOINED == 0).then_some(()));
        if let Some(payload) = board.panic.lock().take() {
            panic::resume_unwind(payload);
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.board.stopping.store(true, SeqCst);
        self.board.posted.notify();
        for helper in self.helpers.drain(..) {
            // Helpers catch their jobs' panics.
            let _ = helper.join();
        }
    }
}

impl Board {
    fn help(&self, index: usize) {
        let mut seen = 0;
        while let Some(generation) = self.next_generation(seen) {
            seen = generation;
            let join = |gate: u64| (gate & OPEN != 0 && gate / GENERATION == generation).then_some(gate + 1);
            if self.gate.fetch_update(SeqCst, SeqCst, join).is_ok() {
                // SAFETY: `run` stored the pointer before it opened the gate, and stays until we have left.
                let job = unsafe { *self.job.load(SeqCst).cast::<Job<'_>>() };
                self.call(job, index);
                self.gate.fetch_sub(1, SeqCst);
                self.left.notify();
            }
        }
    }

    /// Waits for a job newer than `seen`; `None` when the pool stops.
    fn next_generation(&self, seen: u64) -> Option<u64> {
        let generation = || self.gate.load(SeqCst) / GENERATION;
        self.posted.wait(None, || (generation() != seen || self.stopping.load(SeqCst)).then_some(()));
        (!self.stopping.load(SeqCst)).then(generation)
    }

    fn call(&self, job: Job<'_>, index: usize) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| job(index))) {
            self.panic.lock().get_or_insert(payload);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::super::thread::panic_message;
    use super::*;

    #[test]
    fn all_work_is_done_once_before_run_returns() {
        let workers = Workers::new(4).unwrap();
        for items in 0..500 {
            let (next, sum, callers) = (AtomicU64::new(1), AtomicU64::new(0), AtomicU64::new(0));
            workers.run(&|index| {
                assert_eq!(callers.fetch_or(1 << index, SeqCst) >> index & 1, 0, "a worker came twice");
                while let Some(item) = Some(next.fetch_add(1, SeqCst)).filter(|&item| item <= items) {
                    sum.fetch_add(item, SeqCst);
                }
            });
            assert_eq!(sum.into_inner(), items * (items + 1) / 2);
        }
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller_and_the_pool_goes_on() {
        let workers = Workers::new(3).unwrap();
        let everyone = Barrier::new(3);
        let job = |index| {
            everyone.wait();
            assert!(index != 2, "worker 2 broke");
        };
        for _ in 0..2 {
            let payload = panic::catch_unwind(AssertUnwindSafe(|| workers.run(&job))).unwrap_err();
            assert_eq!(panic_message(&*payload), "worker 2 broke");
        }
    }
}
