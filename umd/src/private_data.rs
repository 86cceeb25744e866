//! Private data: numbers that the application keeps with objects.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::abi::Header;
use crate::error::Result;

pub struct PrivateDataSlot {
    /// Never used again, so that a new slot does not see the values of a destroyed one.
    serial: u64,
}

impl PrivateDataSlot {
    pub fn new() -> Result<PrivateDataSlot> {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Ok(PrivateDataSlot { serial: SERIALS.fetch_add(1, Ordering::Relaxed) })
    }

    pub fn set(&self, object: &Header, value: u64) {
        let mut values = object.private_data.lock();
        values.retain(|&(slot, _)| slot != self.serial);
        values.push((self.serial, value));
    }

    pub fn get(&self, object: &Header) -> u64 {
        object
            .private_data
            .lock()
            .iter()
            .find(|&&(slot, _)| slot == self.serial)
            .map_or(0, |&(_, value)| value)
    }
}
