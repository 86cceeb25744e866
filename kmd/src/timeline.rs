//! A device's timelines.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use tuff_hw_model::base::spawn_worker;
use tuff_uapi::{Error, Result, TimelineId};

use crate::account::Receipt;
use crate::board::{Board, DEVICE_CELLS, Slot};

pub(crate) struct Timeline {
    /// The index of its cell on the device's board, which a shared timeline leaves unused.
    pub id: u64,
    pub slot: Slot,
    /// Present if it is shared. Setting it ends the thread that watches the timeline.
    unwatch: Option<Arc<AtomicBool>>,
    free_ids: Arc<Mutex<FreeIds>>,
}

impl Timeline {
    pub fn is_shared(&self) -> bool {
        self.unwatch.is_some()
    }

    /// The caller notifies the device's board.
    pub fn raise(&self, value: u64) {
        self.slot.cell().value.fetch_max(value, SeqCst);
        if self.is_shared() {
            self.slot.board.header().changed.notify();
        }
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        self.free_ids.lock().returned.push(self.id);
        // The watcher is not joined, since it may be waiting for the scheduler's lock, which this thread may hold.
        if let Some(unwatch) = &self.unwatch {
            unwatch.store(true, SeqCst);
            self.slot.board.header().changed.notify_surely();
        }
    }
}

#[derive(Default)]
struct FreeIds {
    returned: Vec<u64>,
    first_unused: u64,
}

pub(crate) struct Timelines {
    board: Arc<Board>,
    named: Mutex<BTreeMap<u64, Arc<Timeline>>>,
    free_ids: Arc<Mutex<FreeIds>>,
}

impl Timelines {
    pub fn new(board: Arc<Board>) -> Self {
        Self { board, named: Mutex::default(), free_ids: Arc::default() }
    }

    pub fn count(&self) -> usize {
        self.named.lock().len()
    }

    pub fn get(&self, id: TimelineId) -> Result<Arc<Timeline>> {
        self.named.lock().get(&id.0).cloned().ok_or_else(no_such_timeline)
    }

    pub fn remove(&self, id: TimelineId) {
        self.named.lock().remove(&id.0);
    }

    pub fn create(&self, initial: u64) -> Result<TimelineId> {
        let id = self.take_id()?;
        let slot = Slot { board: self.board.clone(), index: id as usize };
        slot.cell().value.store(initial, SeqCst);
        slot.cell().promise.store(0, SeqCst);
        tracing::trace!(target: "fence", "timeline {id} made at {initial}");
        Ok(self.name(Timeline { id, slot, unwatch: None, free_ids: self.free_ids.clone() }))
    }

    /// Adds a timeline that others may signal, in any process. A thread passes their signals on to this device,
    /// and calls `on_signal`.
    pub fn adopt(
        &self,
        slot: Slot,
        on_signal: impl Fn() + Send + 'static,
        receipt: Receipt,
    ) -> Result<TimelineId> {
        let (id, unwatch) = (self.take_id()?, Arc::new(AtomicBool::new(false)));
        let timeline = Timeline {
            id,
            slot: slot.clone(),
            unwatch: Some(unwatch.clone()),
            free_ids: self.free_ids.clone(),
        };
        let (device_board, mut seen) = (self.board.clone(), slot.value());
        let watch = move || {
            let _receipt = receipt;
            while !unwatch.load(SeqCst) {
                let has_news = || (slot.value() != seen || unwatch.load(SeqCst)).then(|| slot.value());
                seen = slot.board.header().changed.wait(None, has_news).unwrap_or(seen);
                device_board.header().changed.notify();
                on_signal();
            }
        };
        spawn_worker("tuff-timeline".into(), watch)
            .map_err(|error| Error::Limit(format!("cannot start a thread for a shared timeline: {error}")))?;
        tracing::trace!(target: "fence", "timeline {id} is shared");
        Ok(self.name(timeline))
    }

    fn take_id(&self) -> Result<u64> {
        let mut free = self.free_ids.lock();
        if let Some(id) = free.returned.pop() {
            return Ok(id);
        }
        if free.first_unused == DEVICE_CELLS as u64 {
            return Err(Error::Limit(format!(
                "a device can have {DEVICE_CELLS} semaphores, fences and queues"
            )));
        }
        free.first_unused += 1;
        Ok(free.first_unused - 1)
    }

    fn name(&self, timeline: Timeline) -> TimelineId {
        let id = timeline.id;
        self.named.lock().insert(id, Arc::new(timeline));
        TimelineId(id)
    }
}

pub(crate) fn no_such_timeline() -> Error {
    Error::InvalidArgument("the device has no such timeline".into())
}
