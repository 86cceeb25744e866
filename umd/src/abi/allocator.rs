//! Host memory for objects, from the application's allocation callbacks where it gave any.

use std::alloc::Layout;
use std::ffi::c_void;
use std::ptr::NonNull;

use ash::vk;

use crate::error::{Error, Result};

type Allocate =
    unsafe extern "system" fn(*mut c_void, usize, usize, vk::SystemAllocationScope) -> *mut c_void;
type Free = unsafe extern "system" fn(*mut c_void, *mut c_void);

#[derive(Clone, Copy, Default)]
pub enum Allocator {
    #[default]
    System,
    Application {
        user_data: *mut c_void,
        allocate: Allocate,
        free: Free,
    },
}

// SAFETY: `user_data` is only ever handed back to the application, on a thread that is calling the driver.
unsafe impl Send for Allocator {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocator {}

impl Allocator {
    /// # Safety
    /// `callbacks` is null or valid, and its functions stay callable while memory from them is in use.
    pub unsafe fn from_callbacks(callbacks: *const vk::AllocationCallbacks) -> Option<Allocator> {
        // SAFETY: the caller's promise.
        let callbacks = unsafe { callbacks.as_ref() }?;
        let (allocate, free) = (callbacks.pfn_allocation?, callbacks.pfn_free?);
        Some(Allocator::Application { user_data: callbacks.p_user_data, allocate, free })
    }

    /// Moves `value` to new memory.
    pub fn place<T>(self, value: T, scope: vk::SystemAllocationScope) -> Result<NonNull<T>> {
        const { assert!(size_of::<T>() != 0) };
        let layout = Layout::new::<T>();
        let memory = match self {
            // SAFETY: the size is not zero.
            Allocator::System => unsafe { std::alloc::alloc(layout) }.cast::<T>(),
            Allocator::Application { user_data, allocate, .. } => {
                // SAFETY: callable, by the promise made to `from_callbacks`.
                unsafe { allocate(user_data, layout.size(), layout.align(), scope) }.cast::<T>()
            }
        };
        let memory = NonNull::new(memory).ok_or_else(|| {
            Error::routine(vk::Result::ERROR_OUT_OF_HOST_MEMORY, "the allocator gave no memory")
        })?;
        // SAFETY: the memory is fresh and has the layout of `T`.
        unsafe { memory.write(value) };
        Ok(memory)
    }

    /// Drops a value and frees its memory.
    ///
    /// # Safety
    /// `value` came from [`Self::place`] of this allocator and is not used again.
    pub unsafe fn release<T>(self, value: NonNull<T>) {
        // SAFETY: the caller's promise.
        unsafe {
            value.drop_in_place();
            match self {
                Allocator::System => std::alloc::dealloc(value.as_ptr().cast(), Layout::new::<T>()),
                Allocator::Application { user_data, free, .. } => free(user_data, value.as_ptr().cast()),
            }
        }
    }
}
