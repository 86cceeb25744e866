//! Handles. Each is the address of an [`Obj`].

use std::fmt;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use super::allocator::Allocator;
use crate::error::Result;

/// What the loader expects in the first word of a dispatchable object.
const LOADER_MAGIC: usize = 0x01CD_C0DE;

/// A Rust type that stands behind one type of Vulkan handle.
pub trait Object: Send + Sync + Sized + 'static {
    type Handle: Handle + Copy;
    /// What messages call it.
    const NOUN: &str;
}

/// What all objects start with.
#[repr(C)]
pub struct Header {
    /// The loader overwrites this with its dispatch table.
    loader_word: AtomicUsize,
    pub(crate) allocator: Allocator,
    name: Mutex<Option<Box<str>>>,
    /// The application's values, each with the serial number of its slot.
    pub private_data: Mutex<Vec<(u64, u64)>>,
}

impl Header {
    pub fn set_name(&self, name: Option<&str>) {
        *self.name.lock() = name.filter(|name| !name.is_empty()).map(Box::from);
    }
}

/// An object that the application holds a handle to. It displays as its kind and debug name.
#[repr(C)]
pub struct Obj<T> {
    pub(crate) header: Header,
    value: T,
}

impl<T: Object> Obj<T> {
    pub fn handle(&self) -> T::Handle {
        T::Handle::from_raw(std::ptr::from_ref(self).expose_provenance() as u64)
    }

    pub fn name(&self) -> Option<Box<str>> {
        self.header.name.lock().clone()
    }

    /// Makes an object that this one owns, in memory from the same allocator.
    pub fn child<C: Object>(&self, value: C) -> Result<Owned<C>> {
        Owned::with_allocator(value, self.header.allocator)
    }

    /// # Safety
    /// `handle` is null, or names an object that lives for `'a`.
    pub(crate) unsafe fn from_handle<'a>(handle: T::Handle) -> Option<&'a Obj<T>> {
        // SAFETY: the caller's promise.
        unsafe { own_object::<T>(handle).map(|object| object.as_ref()) }
    }
}

/// Nothing for a null handle, or for a surface of a kind that only another driver has. For that, the loader passes
/// a structure of its own, which starts with a small number for the platform.
///
/// # Safety
/// `handle` is null, or the application's.
unsafe fn own_object<T: Object>(handle: T::Handle) -> Option<NonNull<Obj<T>>> {
    let object = address_of::<Obj<T>>(handle.as_raw())?;
    // SAFETY: both kinds of surface start with at least four bytes, which nothing writes.
    let is_foreign = T::Handle::TYPE == vk::ObjectType::SURFACE_KHR
        && unsafe { object.cast::<u32>().read() } != LOADER_MAGIC as u32;
    (!is_foreign).then_some(object)
}

pub(crate) fn address_of<T>(handle: u64) -> Option<NonNull<T>> {
    NonNull::new(std::ptr::with_exposed_provenance_mut(handle as usize))
}

impl<T> Deref for Obj<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Object> fmt::Display for Obj<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.header.name.lock() {
            Some(name) => write!(f, "{} {name:?}", T::NOUN),
            None => write!(f, "{} {:#x}", T::NOUN, self.handle().as_raw()),
        }
    }
}

/// The owner of an [`Obj`]: a `Box` that respects allocation callbacks.
pub struct Owned<T>(NonNull<Obj<T>>);

// SAFETY: it owns its object as a `Box` would, and objects are `Send` and `Sync`.
unsafe impl<T: Object> Send for Owned<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Object> Sync for Owned<T> {}

impl<T: Object> Owned<T> {
    /// Makes an object that is a part of another, such as a device's queue.
    pub fn new(value: T) -> Result<Owned<T>> {
        Owned::with_allocator(value, Allocator::System)
    }

    pub(crate) fn with_allocator(value: T, allocator: Allocator) -> Result<Owned<T>> {
        let scope = match T::Handle::TYPE {
            vk::ObjectType::INSTANCE => vk::SystemAllocationScope::INSTANCE,
            vk::ObjectType::DEVICE => vk::SystemAllocationScope::DEVICE,
            _ => vk::SystemAllocationScope::OBJECT,
        };
        let header = Header {
            loader_word: AtomicUsize::new(LOADER_MAGIC),
            allocator,
            name: Mutex::new(None),
            private_data: Mutex::default(),
        };
        allocator.place(Obj { header, value }, scope).map(Owned)
    }

    /// Passes the object to the application, which must destroy it.
    pub fn into_handle(self) -> T::Handle {
        let object = std::mem::ManuallyDrop::new(self);
        T::Handle::from_raw(object.0.as_ptr().expose_provenance() as u64)
    }

    /// # Safety
    /// `handle` is null, or came from [`Self::into_handle`] and is not used again.
    pub(crate) unsafe fn from_handle(handle: T::Handle) -> Option<Owned<T>> {
        // SAFETY: the caller's promise.
        unsafe { own_object(handle) }.map(Owned)
    }
}

impl<T> Deref for Owned<T> {
    type Target = Obj<T>;

    fn deref(&self) -> &Obj<T> {
        // SAFETY: the object lives as long as its owner.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the header records the allocator that placed the object, and this is its one owner.
        unsafe { self.header.allocator.release(self.0) }
    }
}

/// The body of every `vkDestroy*` command: objects release what they hold when they are dropped.
pub fn destroy<T>(object: Option<Owned<T>>) {
    drop(object);
}

/// Makes objects with the allocator that a command was given, or else with that of its parent.
#[derive(Clone, Copy)]
pub struct Factory(pub(crate) Allocator);

impl Factory {
    pub fn create<T: Object>(self, value: T) -> Result<T::Handle> {
        Ok(Owned::with_allocator(value, self.0)?.into_handle())
    }
}
