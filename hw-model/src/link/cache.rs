//! A bounded cache that is keyed by content.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::base::Fault;

/// A cache holds up to twice this many bytes.
const GENERATION_BYTES: usize = 48 << 20;

/// Entries live in two generations. When the young one is full the old one is dropped, and use makes an entry
/// young again.
pub struct Cache<V> {
    generation_bytes: usize,
    state: Mutex<Generations<V>>,
}

type Map<V> = FxHashMap<Box<[u8]>, (Arc<V>, usize)>;

struct Generations<V> {
    young: Map<V>,
    young_bytes: usize,
    old: Map<V>,
}

/// Spells a key out, so that keys of any type compare exactly.
#[derive(Default)]
struct KeyBytes(SmallVec<[u8; 512]>);

impl Hasher for KeyBytes {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    fn write_u8(&mut self, byte: u8) {
        self.0.push(byte);
    }

    /// Enums hash their small discriminants with this.
    #[inline]
    fn write_isize(&mut self, value: isize) {
        match u8::try_from(value) {
            Ok(byte) if byte != u8::MAX => self.0.push(byte),
            _ => self.0.extend([u8::MAX].into_iter().chain(value.to_le_bytes())),
        }
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}

impl<V> Default for Cache<V> {
    fn default() -> Cache<V> {
        Cache::new(GENERATION_BYTES)
    }
}

impl<V> Cache<V> {
    fn new(generation_bytes: usize) -> Cache<V> {
        let state = Generations { young: Map::default(), young_bytes: 0, old: Map::default() };
        Cache { generation_bytes, state: Mutex::new(state) }
    }

    /// `make` gives the value and its size in bytes. It runs with the cache unlocked.
    pub fn get_or_make(
        &self,
        key: &impl Hash,
        make: &mut dyn FnMut() -> Result<(V, usize), Fault>,
    ) -> Result<Arc<V>, Fault> {
        let mut bytes = KeyBytes::default();
        key.hash(&mut bytes);
        let key = &bytes.0[..];
        let aged = {
            let mut state = self.state.lock();
            if let Some((value, _)) = state.young.get(key) {
                return Ok(value.clone());
            }
            state.old.remove(key)
        };
        let (value, size) = match aged {
            Some(entry) => entry,
            None => make().map(|(value, size)| (Arc::new(value), size + key.len()))?,
        };
        let mut state = self.state.lock();
        if state.young_bytes + size > self.generation_bytes {
            state.old = std::mem::take(&mut state.young);
            state.young_bytes = 0;
        }
        state.young_bytes += size;
        state.young.insert(key.into(), (value.clone(), size));
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_in_use_stay_and_the_rest_are_dropped() {
        let cache = Cache::new(1000);
        let mut made = Vec::new();
        for key in (1..100u32).flat_map(|key| [0, key]).chain([1]) {
            let mut make = || {
                made.push(key);
                Ok((key, 100))
            };
            assert_eq!(*cache.get_or_make(&key, &mut make).unwrap(), key);
        }
        assert_eq!(made, (0..100).chain([1]).collect::<Vec<_>>());
    }
}
