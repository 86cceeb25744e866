//! Decides which context has the GPU.
//!
//! The scheduler has no thread. It runs on whoever submits or signals, and in the interrupt handler. One
//! turn is in the ring at a time, so each choice is made as late as possible, and only a job whose fences have
//! signalled gets there.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tuff_hw_model::Fault;
use tuff_hw_model::command::Progress;
use tuff_hw_model::device::{Interrupt, Registers};
use tuff_uapi::{Error, Priority, Result};

use crate::fence::Waiters;
use crate::job::Job;
use crate::ring;
use crate::share::Share;

/// A job that waits for the host to write memory is retried after a pause that doubles between these.
const FIRST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

pub(crate) struct Scheduler {
    registers: Arc<Registers>,
    state: Mutex<State>,
    turn_ended: Condvar,
}

#[derive(Default)]
struct State {
    contexts: BTreeMap<u64, Context>,
    /// The context whose turn is in the ring.
    running: Option<u64>,
    /// See [`Share::charge`].
    floor: u128,
}

struct Context {
    waiters: Arc<Waiters>,
    jobs: VecDeque<Job>,
    share: Share,
    blocked: Option<Blocked>,
    /// It gets no further turn, and goes when the present one ends.
    closing: bool,
}

#[derive(Clone, Copy)]
struct Blocked {
    until: Instant,
    pause: Duration,
}

impl Scheduler {
    pub fn new(registers: Arc<Registers>) -> Self {
        Self { registers, state: Mutex::default(), turn_ended: Condvar::new() }
    }

    pub fn add_context(&self, id: u64, priority: Priority, waiters: Arc<Waiters>) {
        let share = Share::new(priority);
        let context = Context { waiters, jobs: VecDeque::new(), share, blocked: None, closing: false };
        self.state.lock().contexts.insert(id, context);
    }

    /// Discards the context's jobs, and returns once the GPU has left it.
    pub fn remove_context(&self, id: u64) {
        let mut state = self.state.lock();
        if let Some(context) = state.contexts.get_mut(&id) {
            context.closing = true;
        }
        self.turn_ended.wait_while(&mut state, |state| state.running == Some(id));
        state.contexts.remove(&id);
    }

    pub fn submit(&self, waiters: &Arc<Waiters>, id: u64, job: Job) -> Result<()> {
        let mut state = self.state.lock();
        let context = state.contexts.get_mut(&id).filter(|context| Arc::ptr_eq(&context.waiters, waiters));
        let context = context.ok_or(Error::InvalidArgument("the device has no such context"))?;
        waiters.status()?;
        tracing::debug!(
            target: "sched",
            "job {} queued on context {id}: {} bytes of packets, waits for {:?}, signals {:?}",
            job.number, job.buffers.iter().map(|buffer| u128::from(buffer.size)).sum::<u128>(), job.waits, job.signals
        );
        context.jobs.push_back(job);
        self.advance(&mut state);
        Ok(())
    }

    /// Starts what the host has made ready by signalling a fence.
    pub fn poll(&self) {
        self.advance(&mut self.state.lock());
    }

    pub fn interrupt(&self, interrupt: Interrupt) {
        let mut state = self.state.lock();
        if !matches!(interrupt, Interrupt::Alarm)
            && let Some(id) = state.running.take()
        {
            if let Interrupt::SliceEnded { result, time } = interrupt {
                state.end_slice(id, result, time);
            }
            self.turn_ended.notify_all();
        }
        self.advance(&mut state);
    }

    fn advance(&self, state: &mut State) {
        // One empty job may be what another waits for.
        while state.contexts.iter_mut().any(|(&id, context)| context.retire_empty_job(id)) {}
        if state.running.is_some() {
            return;
        }
        let now = Instant::now();
        let ready = state.contexts.iter_mut().filter(|(_, context)| context.is_ready(now));
        if let Some((&id, context)) = ready.min_by_key(|(_, context)| context.share.used()) {
            ring::write_turn(&self.registers, id, &mut context.jobs[0]);
            state.running = Some(id);
        } else if let Some(time) = state.contexts.values().filter_map(Context::retry_time).min() {
            self.registers.set_alarm(time);
        }
    }
}

impl State {
    fn end_slice(&mut self, id: u64, result: std::result::Result<Progress, Fault>, time: Duration) {
        let Some(context) = self.contexts.get_mut(&id) else { return };
        context.share.charge(time, &mut self.floor);
        let was_blocked = context.blocked.take();
        let number = context.jobs[0].number;
        match result {
            Ok(Progress::Done) => {
                tracing::debug!(target: "ring", "interrupt: context {id} ended its job in a slice of {time:.1?}");
                context.retire(id);
            }
            Ok(Progress::Preempted) => {
                tracing::debug!(target: "sched", "job {number} of context {id} preempted after {time:.1?}");
            }
            Ok(Progress::Blocked) => {
                let pause = was_blocked.map_or(FIRST_PAUSE, |blocked| (blocked.pause * 2).min(LONGEST_PAUSE));
                tracing::trace!(target: "sched", "job {number} of context {id} waits {pause:?} for an event");
                context.blocked = Some(Blocked { until: Instant::now() + pause, pause });
            }
            Err(fault) => {
                let guilty = context.waiters.clone();
                self.lose_device(&guilty, format!("submission {number}: {fault}"));
            }
        }
    }

    fn lose_device(&mut self, guilty: &Arc<Waiters>, reason: String) {
        tracing::error!(target: "sched", "device {} is lost: {reason}", guilty.device);
        for context in self.contexts.values_mut().filter(|context| Arc::ptr_eq(&context.waiters, guilty)) {
            context.jobs.clear();
            context.blocked = None;
        }
        guilty.lose(reason);
    }
}

impl Context {
    fn is_ready(&self, now: Instant) -> bool {
        !self.closing
            && self.jobs.front().is_some_and(Job::is_ready)
            && self.retry_time().is_none_or(|time| time <= now)
    }

    fn retry_time(&self) -> Option<Instant> {
        self.blocked.filter(|_| !self.closing).map(|blocked| blocked.until)
    }

    fn retire(&mut self, id: u64) {
        if let Some(job) = self.jobs.pop_front() {
            tracing::debug!(target: "sched", "job {} of context {id} retired", job.number);
            self.waiters.signal(&job.signals);
        }
    }

    /// A job without packets only passes fences on, which needs no GPU.
    fn retire_empty_job(&mut self, id: u64) -> bool {
        let is_due = self.jobs.front().is_some_and(|job| job.buffers.is_empty() && job.is_ready());
        if is_due {
            self.retire(id);
        }
        is_due
    }
}
