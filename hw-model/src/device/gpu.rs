//! The read side of the ring: runs slices and raises interrupts.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tuff_spec::ring::{ENTRY_WORDS, Entry, Operation};

use super::registers::HardwareContext;
use super::thread::{panic_message, spawn_worker};
use super::{Registers, Settings, Workers};
use crate::Fault;
use crate::command::{Environment, IndirectBuffer, Progress};

#[derive(Debug)]
pub enum Interrupt {
    /// A [`Operation::Run`] has ended, having kept the GPU for `time`.
    SliceEnded { result: Result<Progress, Fault>, time: Duration },
    /// A [`Operation::Notify`] was reached.
    Notified,
    /// The time given to [`Registers::set_alarm`] has come.
    Alarm,
}

/// A running GPU. Dropping it ends and joins every worker.
pub struct Gpu {
    registers: Arc<Registers>,
    first_worker: Option<JoinHandle<()>>,
}

impl Gpu {
    /// Starts the workers. `handler` runs on worker 0, and may write the ring.
    pub fn start(
        settings: &Settings,
        registers: Arc<Registers>,
        handler: Box<dyn Fn(Interrupt) + Send>,
    ) -> io::Result<Self> {
        let reader =
            RingReader { registers: registers.clone(), workers: Workers::new(settings.threads)?, handler };
        let first_worker = Some(spawn_worker(0, move || reader.serve())?);
        tracing::debug!(
            target: "hw",
            "GPU started: {} workers, {:?} engine, {:?} rendering",
            settings.threads, settings.engine, settings.render_mode
        );
        Ok(Self { registers, first_worker })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.registers.stopping.store(true, SeqCst);
        self.registers.doorbell.notify();
        if self.first_worker.take().is_some_and(|worker| worker.join().is_ok()) {
            tracing::debug!(target: "hw", "GPU stopped");
        }
    }
}

struct RingReader {
    registers: Arc<Registers>,
    workers: Workers,
    handler: Box<dyn Fn(Interrupt) + Send>,
}

impl RingReader {
    fn serve(&self) {
        while !self.registers.stopping.load(SeqCst) {
            let interrupt = match self.registers.ring.take() {
                Some((pointer, words)) => self.execute(pointer, words),
                None => self.idle(),
            };
            if let Some(interrupt) = interrupt {
                (self.handler)(interrupt);
            }
        }
    }

    /// Waits until a register changes or the alarm is due.
    fn idle(&self) -> Option<Interrupt> {
        let Registers { ring, doorbell, alarm, stopping, .. } = &*self.registers;
        let due = *alarm.lock();
        let changed =
            || ring.read_pointer() != ring.write_pointer() || stopping.load(SeqCst) || *alarm.lock() != due;
        if doorbell.wait(due, || changed().then_some(())).is_some() {
            return None;
        }
        *alarm.lock() = None;
        Some(Interrupt::Alarm)
    }

    fn execute(&self, pointer: u64, words: [u64; ENTRY_WORDS]) -> Option<Interrupt> {
        let decoded =
            Entry::decode(words).and_then(|entry| Some((entry, self.registers.context(entry.context)?)));
        let Some((entry, context)) = decoded else {
            let fault = Fault::Internal(format!("ring entry {pointer} is not valid: {words:x?}"));
            return Some(Interrupt::SliceEnded { result: Err(fault), time: Duration::ZERO });
        };
        tracing::trace!(target: "ring", "GPU reads entry {pointer}: context {}, {:?}", entry.context, entry.operation);
        let mut context = context.lock();
        match entry.operation {
            Operation::Load { address, size } => {
                context.loaded.push(IndirectBuffer { address, size });
                None
            }
            Operation::Notify => Some(Interrupt::Notified),
            Operation::Run { begin, microseconds } => {
                let start = Instant::now();
                let deadline = start + Duration::from_micros(microseconds);
                let result =
                    panic::catch_unwind(AssertUnwindSafe(|| self.run_slice(&mut context, begin, deadline)))
                        .unwrap_or_else(|payload| Err(Fault::Internal(panic_message(&*payload).to_owned())));
                Some(Interrupt::SliceEnded { result, time: start.elapsed() })
            }
        }
    }

    fn run_slice(
        &self,
        context: &mut HardwareContext,
        begin: bool,
        deadline: Instant,
    ) -> Result<Progress, Fault> {
        let HardwareContext { save_area, loaded, partition } = context;
        let _running = partition.space.enter();
        if begin {
            save_area.begin(loaded);
            loaded.clear();
        }
        save_area.run(&Environment {
            space: &partition.space,
            workers: &self.workers,
            shared: &partition.shared,
            deadline,
        })
    }
}
