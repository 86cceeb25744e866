//! Charges what a core counts, and its time, to the draw that it works for.

use tuff_records::{Counts, Span, Task};

use super::ExecContext;
use crate::base::{Counter, Counters, timestamp};

/// A worker reports no more tasks than this for one flush.
const LISTED_TASKS: usize = 1 << 18;

/// A task, and the place in the pass's queue of the draw that pays for it.
pub type Charge = (Task, Option<u32>);

#[derive(Default)]
pub struct DrawCounters {
    charge: Charge,
    since: u64,
    /// By place in the queue.
    pub draws: Vec<Counts>,
    /// What no draw pays for.
    pub common: Counts,
    /// All that was charged, which queries have yet to see.
    pub charged: Counters,
    pub tasks: Vec<(Task, Span)>,
}

impl DrawCounters {
    /// Books `counters` and the time up to now, and goes on with `next`. Gives the charge that has ended.
    pub fn switch(&mut self, counters: &mut Counters, next: Charge) -> Charge {
        let (now, (task, draw)) = (timestamp(), self.charge);
        let span = Span { start: std::mem::replace(&mut self.since, now), end: now };
        let (elapsed, has_room) = (span.nanoseconds(), self.tasks.len() < LISTED_TASKS);
        match self.tasks.last_mut() {
            Some((last, earlier)) if *last == task && earlier.end == span.start => earlier.end = now,
            _ if task != Task::None && has_room => self.tasks.push((task, span)),
            _ => {}
        }
        match task {
            Task::None => {}
            Task::Geometry => counters[Counter::GeometryTime] += elapsed,
            Task::Tile(_) => counters[Counter::PixelTime] += elapsed,
            Task::Workgroups => counters[Counter::ComputeTime] += elapsed,
        }
        let account = match draw.map(|draw| draw as usize) {
            Some(draw) => {
                self.draws.resize(self.draws.len().max(draw + 1), Counts::default());
                &mut self.draws[draw]
            }
            None => &mut self.common,
        };
        *account += &counters.values;
        self.charged.absorb(counters);
        std::mem::replace(&mut self.charge, next)
    }
}

/// Each of these costs one branch while nobody watches. None may be called with the worker's core locked.
impl ExecContext<'_> {
    /// From here on, the worker's counts and time are those of the draw at this place in the pass's queue, or of no
    /// draw.
    #[inline]
    pub fn charge(&self, worker: usize, draw: Option<u32>) {
        if self.sm.is_watched() {
            self.switch(worker, &|(task, _)| (task, draw));
        }
    }

    #[inline]
    pub fn begin_task(&self, worker: usize, task: Task, draw: Option<u32>) {
        if self.sm.is_watched() {
            self.switch(worker, &|_| (task, draw));
        }
    }

    #[inline]
    pub fn begin_tile(&self, worker: usize, corner: [i32; 2]) {
        self.begin_task(worker, Task::Tile(corner), None);
        self.count(worker, Counter::Tiles, || 1);
    }

    /// Adds to a counter that no query needs. `amount` is only called while somebody watches.
    #[inline]
    pub fn count(&self, worker: usize, counter: Counter, amount: impl FnOnce() -> u64) {
        if self.sm.is_watched() {
            self.sm.core(worker).counters[counter] += amount();
        }
    }

    /// Runs `work`, and then takes up the task that the worker had before.
    #[inline]
    pub fn keeping_task<T>(&self, worker: usize, work: impl FnOnce() -> T) -> T {
        let before = self.sm.is_watched().then(|| self.switch(worker, &|_| Charge::default()));
        let result = work();
        before.inspect(|&before| _ = self.switch(worker, &|_| before));
        result
    }

    #[cold]
    fn switch(&self, worker: usize, next: &dyn Fn(Charge) -> Charge) -> Charge {
        let core = &mut *self.sm.core(worker);
        let next = next(core.draw_counters.charge);
        core.draw_counters.switch(&mut core.counters, next)
    }
}
