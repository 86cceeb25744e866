//! State that a forked child must not take over from its parent.

use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

/// How many forks lie between this process and the one that loaded the library.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// A value that each process makes for itself. The parent's is never touched in a child, so its locks may have
/// been held at the fork, and its threads may be missing.
pub struct PerProcess<T: Sync + 'static>(AtomicPtr<(u32, T)>);

impl<T: Sync> PerProcess<T> {
    pub const fn unset() -> Self {
        PerProcess(AtomicPtr::new(std::ptr::null_mut()))
    }

    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        Self::if_own(self.0.load(Ordering::Acquire))
    }

    #[inline]
    fn if_own(entry: *mut (u32, T)) -> Option<&'static T> {
        // SAFETY: an entry is null or was leaked by `get_or_init`, and is never freed or changed.
        let (forks, value) = unsafe { entry.as_ref() }?;
        (*forks == FORKS.load(Ordering::Relaxed)).then_some(value)
    }

    /// Threads that race may each call `make`; one value is kept.
    pub fn get_or_init(&self, make: impl Fn() -> T) -> &'static T {
        extern "C" fn count_fork() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        static HOOK: Once = Once::new();
        loop {
            let old = self.0.load(Ordering::Acquire);
            if let Some(value) = Self::if_own(old) {
                return value;
            }
            // SAFETY: the handler only adds to an atomic, and the library is never unloaded.
            HOOK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count_fork)) });
            let new = Box::into_raw(Box::new((FORKS.load(Ordering::Relaxed), make())));
            if self.0.compare_exchange(old, new, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: the box was made just above, and nothing else has seen it.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}
