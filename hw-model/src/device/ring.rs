//! The ring's memory and its two pointers.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use tuff_spec::ring::{ENTRY_WORDS, RING_ENTRIES};

/// A queue of encoded entries with one writer, kmd, and one reader, the command processor.
///
/// The pointers count entries and never wrap.
pub struct Ring {
    slots: Box<[[AtomicU64; ENTRY_WORDS]]>,
    read: AtomicU64,
    write: AtomicU64,
}

impl Default for Ring {
    fn default() -> Self {
        Self {
            slots: (0..RING_ENTRIES).map(|_| Default::default()).collect(),
            read: 0.into(),
            write: 0.into(),
        }
    }
}

impl Ring {
    pub fn read_pointer(&self) -> u64 {
        self.read.load(Acquire)
    }

    pub fn write_pointer(&self) -> u64 {
        self.write.load(Acquire)
    }

    /// Fills a slot at or beyond the write pointer. The GPU sees it after the next doorbell.
    pub fn write(&self, pointer: u64, words: [u64; ENTRY_WORDS]) {
        assert!(pointer - self.read_pointer() < RING_ENTRIES, "the ring is full");
        self.slot(pointer).iter().zip(words).for_each(|(slot, word)| slot.store(word, Relaxed));
    }

    pub(super) fn publish(&self, write_pointer: u64) {
        self.write.store(write_pointer, Release);
    }

    /// The next entry, and its pointer. It stays the next until [`Self::advance`].
    pub(super) fn peek(&self) -> Option<(u64, [u64; ENTRY_WORDS])> {
        let pointer = self.read_pointer();
        (pointer != self.write_pointer())
            .then(|| (pointer, self.slot(pointer).each_ref().map(|word| word.load(Relaxed))))
    }

    pub(super) fn advance(&self) {
        self.read.fetch_add(1, Release);
    }

    fn slot(&self, pointer: u64) -> &[AtomicU64; ENTRY_WORDS] {
        &self.slots[(pointer % RING_ENTRIES) as usize]
    }
}
