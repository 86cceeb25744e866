//! Chooses GPU addresses for buffer objects.

use std::collections::{BTreeMap, VecDeque};

use tuff_hw_model::memory::{ADDRESS_LIMIT, PAGE_SIZE};

/// Nothing lies below this, so a null or truncated pointer always faults.
const FIRST_ADDRESS: u64 = 1 << 32;
/// At least this much is unmapped after each buffer object.
const GUARD: u64 = PAGE_SIZE;

/// A freed range stays unmapped, so that its use faults, until this many more objects or bytes have been freed.
const QUARANTINED_OBJECTS: usize = 1024;
const QUARANTINED_BYTES: u64 = 16 << 30;

const _: () = assert!(PAGE_SIZE.is_multiple_of(tuff_uapi::GPU_ALIGNMENT));

/// First fit, which keeps the page table small.
pub(crate) struct Addresses {
    /// From the start of each free range to its end. No two ranges touch.
    free: BTreeMap<u64, u64>,
    /// Addresses and sizes, oldest first.
    quarantine: VecDeque<(u64, u64)>,
    quarantined_bytes: u64,
}

impl Default for Addresses {
    fn default() -> Self {
        Self {
            free: BTreeMap::from([(FIRST_ADDRESS, ADDRESS_LIMIT)]),
            quarantine: VecDeque::new(),
            quarantined_bytes: 0,
        }
    }
}

impl Addresses {
    pub fn allocate(&mut self, size: u64) -> Option<u64> {
        let needed = footprint(size.min(ADDRESS_LIMIT));
        let (&start, &end) = self.free.iter().find(|&(start, end)| end - start >= needed)?;
        self.free.remove(&start);
        if start + needed < end {
            self.free.insert(start + needed, end);
        }
        Some(start)
    }

    pub fn release(&mut self, address: u64, size: u64) {
        while (self.quarantine.len() >= QUARANTINED_OBJECTS || self.quarantined_bytes > QUARANTINED_BYTES)
            && let Some((address, size)) = self.quarantine.pop_front()
        {
            self.quarantined_bytes -= size;
            self.make_free(address, size);
        }
        self.quarantine.push_back((address, size));
        self.quarantined_bytes += size;
    }

    fn make_free(&mut self, address: u64, size: u64) {
        let end = address + footprint(size);
        let end = self.free.remove(&end).unwrap_or(end);
        let before = self.free.range(..address).next_back().filter(|&(_, &end)| end == address);
        self.free.insert(before.map_or(address, |(&start, _)| start), end);
    }
}

fn footprint(size: u64) -> u64 {
    size.next_multiple_of(PAGE_SIZE) + GUARD
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_are_apart_and_freed_ranges_join_again() {
        let mut addresses = Addresses::default();
        let sizes = [1, PAGE_SIZE, PAGE_SIZE + 1, 5 << 20];
        let starts = sizes.map(|size| addresses.allocate(size).unwrap());
        for index in 1..sizes.len() {
            assert!(starts[index] >= starts[index - 1] + sizes[index - 1] + GUARD);
        }
        for index in [1, 3, 0, 2] {
            addresses.make_free(starts[index], sizes[index]);
        }
        assert_eq!(addresses.free, Addresses::default().free);
    }

    #[test]
    fn a_freed_address_comes_back_only_after_many_others() {
        let mut addresses = Addresses::default();
        let mut cycle = || {
            let address = addresses.allocate(1).unwrap();
            addresses.release(address, 1);
            address
        };
        let first = cycle();
        assert_eq!((0..).position(|_| cycle() == first), Some(QUARANTINED_OBJECTS));
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        assert_eq!(Addresses::default().allocate(ADDRESS_LIMIT), None);
        assert_eq!(Addresses::default().allocate(u64::MAX), None);
    }
}
