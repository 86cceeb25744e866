//! What lies, or lay, at each GPU address.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tuff_spec::descriptor::Range;

/// This many freed allocations and destroyed resources are remembered.
const REMEMBERED: usize = 2048;
/// What lies further from an address has nothing to do with it.
const NEAR: u64 = 1 << 31;
/// kmd maps nothing below this.
const LOWEST_ADDRESS: u64 = 1 << 32;

#[derive(Default)]
pub struct AddressMap(Mutex<Places>);

#[derive(Default)]
struct Places {
    present: FxHashMap<u64, Region>,
    /// Oldest first.
    past: VecDeque<Region>,
    last_id: u64,
}

struct Region {
    range: Range,
    /// It is a memory allocation, and not a buffer or an image.
    is_memory: bool,
    title: String,
}

/// Keeps a place in the address map until it is dropped.
pub struct Landmark {
    address_map: Arc<AddressMap>,
    id: u64,
}

impl Region {
    fn end(&self) -> u64 {
        self.range.address + self.range.size
    }

    fn holds(&self, address: u64) -> bool {
        (self.range.address..self.end()).contains(&address)
    }

    fn distance(&self, address: u64) -> u64 {
        if self.holds(address) {
            0
        } else {
            address.abs_diff(self.end()).min(address.abs_diff(self.range.address)) + 1
        }
    }

    fn relate(&self, address: u64) -> String {
        let (start, end, title) = (self.range.address, self.end(), &self.title);
        match address {
            _ if address < start => format!("{} bytes before the start of {title}", start - address),
            _ if address < end => format!("{} bytes into {title}", address - start),
            _ => format!("{} bytes past the end of {title}", address - end),
        }
    }
}

impl AddressMap {
    pub fn mark_memory(self: &Arc<Self>, range: Range) -> Landmark {
        self.mark(Region { range, is_memory: true, title: format!("an allocation of {} bytes", range.size) })
    }

    pub fn mark_resource(self: &Arc<Self>, range: Range, title: &dyn Display) -> Landmark {
        self.mark(Region { range, is_memory: false, title: title.to_string() })
    }

    fn mark(self: &Arc<Self>, place: Region) -> Landmark {
        let Places { present, last_id, .. } = &mut *self.0.lock();
        *last_id += 1;
        present.insert(*last_id, place);
        Landmark { address_map: self.clone(), id: *last_id }
    }

    /// The ranges of all buffers and images.
    pub fn resources(&self) -> Vec<Range> {
        self.0.lock().present.values().filter(|place| !place.is_memory).map(|place| place.range).collect()
    }

    /// The smallest buffer or image that holds an address, or did.
    pub fn resource_at(&self, address: u64) -> Option<String> {
        let Places { present, past, .. } = &*self.0.lock();
        let holds = |place: &&Region| !place.is_memory && place.holds(address);
        let place = present
            .values()
            .filter(holds)
            .min_by_key(|place| place.range.size)
            .or_else(|| past.iter().rfind(holds));
        place.map(|place| place.title.clone())
    }

    /// Says where an access of `length` bytes that faulted lies.
    pub fn locate(&self, address: u64, length: u64) -> String {
        let Places { present, past, .. } = &*self.0.lock();
        let nearest = present
            .values()
            .filter(|place| place.distance(address) < NEAR)
            .min_by_key(|place| (place.distance(address), place.is_memory, place.range.size));
        let is_its_memory = |place: &&Region| place.is_memory && place.holds(address);
        if let Some(memory) = present.values().find(is_its_memory) {
            let excess = address.saturating_add(length).saturating_sub(memory.end());
            let start = nearest.unwrap_or(memory).relate(address);
            return format!("the access starts {start}, and runs {excess} bytes past the end of its memory");
        }
        if let Some(memory) = past.iter().rfind(is_its_memory) {
            let resource = present
                .values()
                .chain(past.iter().rev())
                .find(|place| !place.is_memory && place.holds(address));
            return format!(
                "the address is in memory freed earlier, {}",
                resource.unwrap_or(memory).relate(address)
            );
        }
        // Memory is often a little longer than the resource at its end, whose name says more.
        let resource_in = |memory: &Region| {
            let inside =
                present.values().filter(|place| !place.is_memory && memory.holds(place.range.address));
            inside.min_by_key(|place| (place.distance(address), place.range.size))
        };
        match nearest {
            _ if address < LOWEST_ADDRESS / 2 => {
                "the address is below all memory, as a null or truncated pointer is".into()
            }
            Some(place) => format!("the address is {}", resource_in(place).unwrap_or(place).relate(address)),
            None => "the address is far from all memory".into(),
        }
    }
}

impl Landmark {
    pub fn rename(&self, title: &dyn Display) {
        self.address_map.0.lock().present.entry(self.id).and_modify(|place| place.title = title.to_string());
    }
}

impl Drop for Landmark {
    fn drop(&mut self) {
        let Places { present, past, .. } = &mut *self.address_map.0.lock();
        if past.len() == REMEMBERED {
            past.pop_front();
        }
        past.extend(present.remove(&self.id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_related_to_what_is_nearest() {
        const BASE: u64 = 2 * LOWEST_ADDRESS;
        let address_map = Arc::new(AddressMap::default());
        let memory = address_map.mark_memory(Range { address: BASE, size: 1024 });
        let _first = address_map.mark_resource(Range { address: BASE, size: 100 }, &"A");
        let last = address_map.mark_resource(Range { address: BASE + 512, size: 500 }, &"B");
        for (address, length, text) in [
            (BASE + 1076, 4, "the address is 64 bytes past the end of B"),
            (BASE - 8, 4, "the address is 8 bytes before the start of A"),
            (
                BASE + 1000,
                32,
                "the access starts 488 bytes into B, and runs 8 bytes past the end of its memory",
            ),
            (16, 4, "the address is below all memory, as a null or truncated pointer is"),
            (u64::MAX, 4, "the address is far from all memory"),
        ] {
            assert_eq!(address_map.locate(address, length), text);
        }
        drop((last, memory));
        assert_eq!(
            address_map.locate(BASE + 520, 4),
            "the address is in memory freed earlier, 8 bytes into B"
        );
        assert_eq!(
            address_map.locate(BASE + 200, 4),
            "the address is in memory freed earlier, 200 bytes into an allocation of 1024 bytes"
        );
    }
}
