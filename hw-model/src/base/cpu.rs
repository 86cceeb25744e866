//! What the fixed-function Rust code asks of the host's CPU. None of it changes a result.

/// Runs `work` as compiled for AVX2, if the CPU has that. It and all that it calls must be `#[inline(always)]`.
/// On AArch64 all code is compiled for NEON.
#[inline(always)]
pub fn with_best_instructions<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
        {
            // SAFETY: the CPU has the features.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}

pub const CACHE_LINE: u64 = 64;

/// Starts to bring a line into the cache. Any address will do.
#[inline(always)]
pub fn prefetch(_address: u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(_address as usize))
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags))
    }
}

/// As [`prefetch`], for a line that will be written, and that another core may have read.
#[inline(always)]
pub fn prefetch_for_writing(address: u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and a CPU without this one takes it for a no-op.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
    };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
    };
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    prefetch(address);
}
