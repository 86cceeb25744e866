//! Structures and lists that the driver fills in.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use ash::vk;

use super::convert::{Count, not_null};
use super::input::find_in_chain;
use crate::error::Result;

/// An output structure with a `pNext` chain. Set its members one by one, so that the chain survives.
#[repr(transparent)]
pub struct Chained<T>(T);

impl<T> Deref for Chained<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Chained<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: vk::TaggedStructure> Chained<T> {
    /// The structure of type `X` in the chain.
    pub fn next<X: vk::TaggedStructure>(&mut self) -> Option<&mut X> {
        // SAFETY: this is the head of a valid, writable chain, and the structure that is found has the type of `X`.
        unsafe { find_in_chain(std::ptr::from_mut(self).cast(), X::STRUCTURE_TYPE).cast::<X>().as_mut() }
    }
}

impl Chained<vk::PipelineExecutableInternalRepresentationKHR<'_>> {
    /// Gives the size of `text`, or as much of it as fits, with a terminator. Says whether nothing was cut off.
    pub fn set_text(&mut self, text: &str) -> bool {
        let place = self.p_data.cast::<u8>();
        let room = if place.is_null() { usize::MAX } else { self.data_size };
        self.data_size = room.min(text.len() + 1);
        if let Some(length) = self.data_size.checked_sub(1).filter(|_| !place.is_null()) {
            // SAFETY: the application has given room for `data_size` bytes.
            unsafe {
                place.copy_from_nonoverlapping(text.as_ptr(), length);
                place.add(length).write(0);
            }
        }
        room > text.len()
    }
}

/// The count and array of Vulkan's two-call idiom.
pub struct Enumeration<'a, T, N = u32> {
    /// Null when the application asks only for the count.
    first: *mut T,
    /// A cell, since a command may have two arrays with one count.
    count: &'a Cell<N>,
}

impl<T, N: Count> Enumeration<'_, T, N> {
    /// # Safety
    /// `count` is null or valid, and `first` is null or has room for that many elements.
    pub(crate) unsafe fn new(first: *mut T, count: *mut N) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Enumeration { first, count: not_null(unsafe { count.cast::<Cell<N>>().as_ref() })? })
    }

    /// How many elements fit, unless only the count is asked for.
    pub fn capacity(&self) -> Option<usize> {
        (!self.first.is_null()).then(|| self.count.get().get())
    }
}

impl<T, N: Count + TryFrom<usize> + Default> Enumeration<'_, T, N> {
    /// Reports `items`, and returns `SUCCESS` or `INCOMPLETE`.
    pub fn fill(self, items: impl IntoIterator<Item = T>) -> vk::Result {
        // SAFETY: `write_each` gives only places inside the array.
        self.write_each(items, |place, item| unsafe { place.write(item) })
    }

    /// As [`Self::fill`], for elements whose `sType` and `pNext` the application has set.
    pub fn fill_chained<I>(
        self,
        items: impl IntoIterator<Item = I>,
        set: impl Fn(&mut Chained<T>, I),
    ) -> vk::Result
    where
        T: vk::TaggedStructure,
    {
        // SAFETY: as in `fill`, and `Chained` is transparent.
        self.write_each(items, |place, item| set(unsafe { &mut *place.cast() }, item))
    }

    /// As [`Self::fill_chained`], for two arrays that share their count. Either may be absent.
    pub fn fill_beside<U: vk::TaggedStructure, Items: Iterator>(
        self,
        other: Enumeration<U, N>,
        items: impl Fn() -> Items,
        set: impl Fn(&mut Chained<T>, Items::Item),
        set_other: impl Fn(&mut Chained<U>, Items::Item),
    ) -> vk::Result
    where
        T: vk::TaggedStructure,
    {
        match (self.capacity(), other.capacity()) {
            (_, None) => self.fill_chained(items(), set),
            (None, _) => other.fill_chained(items(), set_other),
            _ => {
                let _ = self.fill_chained(items(), set);
                other.fill_chained(items(), set_other)
            }
        }
    }

    fn write_each<I>(self, items: impl IntoIterator<Item = I>, write: impl Fn(*mut T, I)) -> vk::Result {
        let mut items = items.into_iter();
        let count = match self.capacity() {
            None => items.by_ref().count(),
            Some(capacity) => items.by_ref().take(capacity).fold(0, |index, item| {
                write(self.first.wrapping_add(index), item);
                index + 1
            }),
        };
        self.count.set(N::try_from(count).unwrap_or_default());
        if items.next().is_some() { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
    }
}
