//! The thread's floating-point mode, which the evaluator and all other Rust code take to be the default.

/// While it lives, the thread rounds to nearest, keeps denormals and traps nothing.
pub struct DefaultFloatMode {
    /// The mode to go back to, if it was another.
    other: Option<host::Word>,
}

impl DefaultFloatMode {
    #[inline]
    pub fn enter() -> Self {
        let other = Some(host::read()).filter(|word| word & host::CONTROL_BITS != host::DEFAULT);
        if other.is_some() {
            host::write(host::DEFAULT);
        }
        Self { other }
    }
}

impl Drop for DefaultFloatMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(word) = self.other {
            host::write(word);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod host {
    use std::arch::asm;

    pub type Word = u32;
    pub const CONTROL_BITS: Word = 0xffc0;
    pub const DEFAULT: Word = 0x1f80;

    #[inline]
    pub fn read() -> Word {
        let mut word = 0;
        // SAFETY: it writes only `word`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        word
    }

    #[inline]
    pub fn write(word: Word) {
        // SAFETY: this is the mode that Rust code assumes, or the caller's own, on the way back to it.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod host {
    use std::arch::asm;

    pub type Word = u64;
    pub const CONTROL_BITS: Word = Word::MAX;
    pub const DEFAULT: Word = 0;

    #[inline]
    pub fn read() -> Word {
        let word;
        // SAFETY: it only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack, preserves_flags)) };
        word
    }

    #[inline]
    pub fn write(word: Word) {
        // SAFETY: this is the mode that Rust code assumes, or the caller's own, on the way back to it.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod host {
    pub type Word = u8;
    pub const CONTROL_BITS: Word = Word::MAX;
    pub const DEFAULT: Word = 0;

    pub fn read() -> Word {
        DEFAULT
    }

    pub fn write(_: Word) {}
}
