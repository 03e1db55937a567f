//! Copies with stores that pass the cache by, so that the target's old contents need not be read first.
//!
//! The system's `memcpy` does so too, but only if one call is larger than the cache, and ours are shared among threads.

use std::ptr::copy_nonoverlapping;

/// The shortest run that repays the fence.
pub(super) const LEAST: usize = 16 << 10;

/// # Safety
/// As for [`copy_nonoverlapping`], and there must be [`LEAST`] bytes.
#[cfg(target_arch = "x86_64")]
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
    const LINE: usize = 64;
    let head = to.addr().wrapping_neg() % LINE;
    let end = bytes - (bytes - head) % LINE;
    // SAFETY: the three parts make up the run, and the middle one is whole lines of the target, at least one. Assembly
    // may move padding, which an intrinsic may not. The fence orders its stores as ordinary ones are.
    unsafe {
        copy_nonoverlapping(from, to, head);
        std::arch::asm!(
            "2:",
            ".irp offset, 0, 16, 32, 48",
            "movdqu {value}, [{from} + {at} + \\offset]",
            "movntdq [{to} + {at} + \\offset], {value}",
            ".endr",
            "add {at}, 64",
            "cmp {at}, {end}",
            "jb 2b",
            "sfence",
            from = in(reg) from,
            to = in(reg) to,
            at = inout(reg) head => _,
            end = in(reg) end,
            value = out(xmm_reg) _,
            options(nostack),
        );
        copy_nonoverlapping(from.add(end), to.add(end), bytes - end);
    }
}

/// # Safety
/// As for [`copy_nonoverlapping`].
#[cfg(not(target_arch = "x86_64"))]
pub(super) unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: as the caller promises.
    unsafe { copy_nonoverlapping(from, to, bytes) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_with_any_alignment_is_copied_and_nothing_else() {
        let source: Vec<u8> = (0..LEAST + 200).map(|at| (at % 251) as u8).collect();
        for (start, extra) in (0..65).flat_map(|start| [0, 1, 63, 64].map(|extra| (start, extra))) {
            let mut target = vec![255; source.len()];
            let run = &source[3..][..LEAST + extra];
            let mut expected = target.clone();
            expected[start..][..run.len()].copy_from_slice(run);
            // SAFETY: the run fits.
            unsafe { copy(run.as_ptr(), target[start..].as_mut_ptr(), run.len()) };
            assert!(target == expected, "{} bytes at {start}", run.len());
        }
    }
}
