//! The processor's mode for floats, which a program in another language may have changed.
//!
//! JAX, `-ffast-math` and Intel's compilers flush subnormal numbers to zero, and Fortran codes trap on NaN. The mode
//! belongs to a thread, and a new thread inherits it. So whatever computes a kernel's values first sets the mode that
//! Rust assumes.

/// While it exists, the thread rounds to nearest, keeps subnormal numbers, and traps nothing.
pub(crate) struct StandardFloats {
    /// The mode to go back to, if that is another.
    foreign: Option<u64>,
}

impl StandardFloats {
    #[inline]
    pub fn enter() -> StandardFloats {
        let mode = register::read();
        let standard = mode & !register::CONTROLS | register::STANDARD;
        if mode != standard {
            register::write(standard);
        }
        StandardFloats { foreign: (mode != standard).then_some(mode) }
    }
}

impl Drop for StandardFloats {
    #[inline]
    fn drop(&mut self) {
        self.foreign.into_iter().for_each(register::write);
    }
}

/// MXCSR, whose six lowest bits only record what has happened.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub const CONTROLS: u64 = 0xffc0;
    pub const STANDARD: u64 = 0x1f80;

    #[inline]
    pub fn read() -> u64 {
        let mut mode = 0u32;
        // SAFETY: the instruction writes these four bytes.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        mode.into()
    }

    pub fn write(mode: u64) {
        // SAFETY: the mode is Rust's own, or the one in which the caller was running.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &(mode as u32), options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const CONTROLS: u64 = u64::MAX;
    pub const STANDARD: u64 = 0;

    #[inline]
    pub fn read() -> u64 {
        let mode;
        // SAFETY: the instruction only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nomem, nostack, preserves_flags)) };
        mode
    }

    pub fn write(mode: u64) {
        // SAFETY: the mode is Rust's own, or the one in which the caller was running.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }
}

/// Other processors keep their mode.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const CONTROLS: u64 = 0;
    pub const STANDARD: u64 = 0;

    pub fn read() -> u64 {
        0
    }

    pub fn write(_: u64) {}
}
