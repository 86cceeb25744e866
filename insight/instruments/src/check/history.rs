//! What a device's commands have read and written since it was last known to be idle, and the barriers since.

use std::sync::Arc;

use tuff_records::Side;
use tuff_spec::check::SyncStage;
use tuff_spec::packet::Dependency;

use super::ranges::Ranges;

/// With this many entries in a list, its older half is forgotten.
const MOST_ENTRIES: usize = 4096;

/// The accesses of one site in one command.
pub struct Entry {
    pub bytes: Ranges,
    pub stage: SyncStage,
    pub is_write: bool,
    pub is_atomic: bool,
    pub queue: u64,
    /// The number of its render pass, or zero.
    pub pass: u64,
    /// Its `command` is empty, since many entries share one.
    pub side: Arc<Side>,
    pub command: Arc<str>,
}

struct Earlier {
    entry: Entry,
    /// The stages that barriers have put after it, and those that can see what it wrote.
    followers: u8,
    readers: u8,
    is_available: bool,
}

#[derive(Default)]
pub struct History {
    /// Reads, and then writes.
    lists: [Vec<Earlier>; 2],
    /// Gives queues and passes their numbers.
    pub serial: u64,
}

impl Earlier {
    /// What is missing between it and a later access to the same bytes.
    fn lacks(&self, later: &Entry) -> Option<&'static str> {
        let (own, stage) = (&self.entry, later.stage.bit());
        let attachments = [own, later].map(|entry| entry.stage == SyncStage::Attachments);
        // The order of draws in a pass, and of the layout transitions between passes, is not followed.
        let is_exempt = attachments == [true; 2] || attachments.contains(&true) && own.pass == later.pass;
        if is_exempt || own.is_atomic && later.is_atomic {
            None
        } else if own.queue != later.queue {
            Some("on another queue, with no semaphore between them")
        } else if self.followers & stage == 0 {
            Some("with no barrier that covers both")
        } else if own.is_write
            && !(if later.is_write { self.is_available } else { self.readers & stage != 0 })
        {
            Some("and the barriers between them lack the access masks or the range for it")
        } else {
            None
        }
    }
}

impl History {
    pub fn clear(&mut self) {
        self.lists = Default::default();
    }

    pub fn add_dependency(
        &mut self,
        queue: u64,
        &Dependency { before, after, writers, readers, range }: &Dependency,
    ) {
        let bytes = range.address..range.address.saturating_add(range.size);
        for earlier in self.lists.iter_mut().flatten().filter(|earlier| earlier.entry.queue == queue) {
            let stage = earlier.entry.stage.bit();
            if before & (stage | earlier.followers) == 0 {
                continue;
            }
            earlier.followers |= after;
            if earlier.entry.is_write && earlier.entry.bytes.first_in(&bytes).is_some() {
                earlier.is_available |= writers & stage != 0;
                earlier.readers |= if earlier.is_available { readers } else { 0 };
            }
        }
    }

    /// Adds a command's accesses. `tell` gets each hazard: the later and the earlier entry, an address, and what is missing.
    pub fn add(&mut self, entries: Vec<Entry>, tell: &mut dyn FnMut(&Entry, &Entry, u64, &'static str)) {
        for later in &entries {
            for earlier in self.lists[usize::from(!later.is_write)..].iter().flatten() {
                if let Some(lack) = earlier.lacks(later)
                    && let Some(address) = earlier.entry.bytes.first_shared(&later.bytes)
                {
                    tell(later, &earlier.entry, address, lack);
                }
            }
        }
        // Whatever follows a write need only be ordered against that.
        for later in entries.iter().filter(|later| later.is_write) {
            for list in &mut self.lists {
                list.retain_mut(|Earlier { entry, .. }| {
                    if entry.bytes.first_shared(&later.bytes).is_some() {
                        entry.bytes.remove(&later.bytes);
                    }
                    !entry.bytes.is_empty()
                });
            }
        }
        for entry in entries {
            let list = &mut self.lists[usize::from(entry.is_write)];
            if list.len() == MOST_ENTRIES {
                list.drain(..MOST_ENTRIES / 2);
            }
            list.push(Earlier { entry, followers: 0, readers: 0, is_available: false });
        }
    }
}
