//! What kmd can read and write of the GPU.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Ring;
use tuff_spec::descriptor::Range;

use crate::base::{EventCount, Settings};
use crate::command;
use crate::link::Caches;
use crate::memory::AddressSpace;
use tuff_instrument::Factory;

/// The part of the GPU that belongs to one device: its memory, and the caches made from that.
pub struct Partition {
    pub space: AddressSpace,
    settings: Settings,
    caches: Arc<Caches>,
    factory: Factory,
    /// The units that no slice is using. A parked slice keeps its set, so the device's other queues get another.
    idle_units: Mutex<Vec<command::UnitSet>>,
}

impl Partition {
    /// `factory` makes the instruments that jobs ask for.
    pub fn new(settings: &Settings, factory: Factory) -> Self {
        Self {
            space: AddressSpace::default(),
            settings: *settings,
            caches: Caches::new(settings).into(),
            factory,
            idle_units: Mutex::default(),
        }
    }

    /// The memory that a job's packets name. Any thread may ask, at any time.
    pub fn footprint(&self, buffers: &[Range]) -> command::Footprint {
        command::Footprint::scan(&self.space, &self.caches.programs, buffers)
    }

    pub(super) fn with_units<T>(&self, work: impl FnOnce(&command::UnitSet) -> T) -> T {
        let exec = self.idle_units.lock().pop().unwrap_or_else(|| {
            command::UnitSet::with_caches(&self.settings, self.caches.clone(), self.factory)
        });
        let result = work(&exec);
        self.idle_units.lock().push(exec);
        result
    }
}

/// What the GPU keeps of a queue between slices.
pub(super) struct HardwareContext {
    pub save_area: command::Context,
    /// The indirect buffers of the job that begins next.
    pub loaded: Vec<Range>,
    pub partition: Arc<Partition>,
}

#[derive(Default)]
pub struct Registers {
    pub ring: Ring,
    pub(super) doorbell: EventCount,
    pub(super) alarm: Mutex<Option<Instant>>,
    pub(super) stopping: AtomicBool,
    contexts: Mutex<FxHashMap<u64, Arc<Mutex<HardwareContext>>>>,
}

impl Registers {
    /// Hands the GPU the ring's entries up to `write_pointer`.
    pub fn ring_doorbell(&self, write_pointer: u64) {
        self.ring.publish(write_pointer);
        self.doorbell.notify();
    }

    /// Asks for [`super::Interrupt::Alarm`] if the ring is empty at `time`. It replaces an earlier request.
    pub fn set_alarm(&self, time: Instant) {
        *self.alarm.lock() = Some(time);
        self.doorbell.notify();
    }

    /// Makes the hardware context that ring entries name by `id`.
    pub fn attach_context(&self, id: u64, partition: Arc<Partition>) {
        let context =
            HardwareContext { save_area: command::Context::default(), loaded: Vec::new(), partition };
        self.contexts.lock().insert(id, Arc::new(Mutex::new(context)));
    }

    /// Has `listener` hear of every later job of a context.
    pub fn listen_to_context(&self, id: u64, listener: command::Listener) {
        if let Some(context) = self.context(id) {
            context.lock().save_area.set_listener(listener);
        }
    }

    pub fn detach_context(&self, id: u64) {
        let context = self.contexts.lock().remove(&id);
        // Freeing its memory can be slow, so that happens outside the lock.
        drop(context);
    }

    pub(super) fn context(&self, id: u64) -> Option<Arc<Mutex<HardwareContext>>> {
        self.contexts.lock().get(&id).cloned()
    }
}
