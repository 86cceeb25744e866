//! What descriptor pools and command pools share: they own their members, and make several at once or none.

use std::mem::MaybeUninit;

use ash::vk::Handle;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::abi::{Object, Owned};
use crate::error::Result;

pub struct Members<T>(Mutex<FxHashMap<u64, Owned<T>>>);

impl<T> Default for Members<T> {
    fn default() -> Self {
        Members(Mutex::default())
    }
}

impl<T: Object> Members<T> {
    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    /// Makes a member for each place in `out`. If one cannot be made, none is, and every handle is null.
    pub fn add(
        &self,
        out: &mut [MaybeUninit<T::Handle>],
        make: impl FnMut(usize) -> Result<Owned<T>>,
    ) -> Result {
        out.fill(MaybeUninit::new(T::Handle::from_raw(0)));
        let made: Vec<Owned<T>> = (0..out.len()).map(make).collect::<Result<_>>()?;
        let mut members = self.0.lock();
        for (place, member) in out.iter_mut().zip(made) {
            members.insert(place.write(member.handle()).as_raw(), member);
        }
        Ok(())
    }

    /// Destroys members. Null handles are passed over.
    pub fn remove(&self, handles: &[T::Handle]) {
        let mut members = self.0.lock();
        handles.iter().for_each(|handle| drop(members.remove(&handle.as_raw())));
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    pub fn for_each(&self, visit: impl Fn(&T)) {
        self.0.lock().values().for_each(|member| visit(member));
    }
}
