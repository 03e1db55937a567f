//! Blocks of the host's memory.

use super::spare::Source;
use crate::error::Result;
use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// Two cache lines, because processors fetch them in pairs.
const ALIGNMENT: usize = 128;

/// From this size on the system's allocator is passed by.
pub(super) const LARGE: usize = 2 << 20;

pub(crate) struct HostMemory {
    start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: the block is plain bytes, and is reached only through raw pointers.
unsafe impl Send for HostMemory {}

impl HostMemory {
    pub fn new(bytes: usize, zeroed: bool) -> Option<HostMemory> {
        #[cfg(target_os = "linux")]
        if bytes >= LARGE {
            return Some(HostMemory { start: pages::map(bytes)?, bytes });
        }
        let layout = layout(bytes)?;
        // SAFETY: the layout is not empty.
        let start = unsafe { if zeroed { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } };
        Some(HostMemory { start: NonNull::new(start)?, bytes })
    }

    /// At least `bytes` in `block`, which is replaced if it is smaller.
    pub fn reserve(block: &mut Option<HostMemory>, bytes: usize) -> Option<*mut u8> {
        if block.as_ref().is_none_or(|block| block.bytes < bytes) {
            *block = None;
            *block = HostMemory::new(bytes, false);
        }
        block.as_ref().map(HostMemory::start)
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

/// The host's memory as a source of blocks.
pub(super) struct Heap {
    pub zeroed: bool,
}

impl Source for Heap {
    fn obtain(&self, bytes: usize) -> Result<Option<u64>> {
        Ok(HostMemory::new(bytes, self.zeroed).map(|block| std::mem::ManuallyDrop::new(block).start() as u64))
    }

    unsafe fn release(&self, address: u64, bytes: usize) {
        // SAFETY: `obtain` forgot a block of this address and size.
        drop(HostMemory { start: unsafe { NonNull::new_unchecked(address as *mut u8) }, bytes });
    }
}

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), ALIGNMENT).ok()
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        if self.bytes >= LARGE {
            // SAFETY: `new` mapped a block of this size.
            return unsafe { pages::unmap(self.start, self.bytes) };
        }
        // SAFETY: `new` allocated the block with this layout.
        unsafe { alloc::dealloc(self.start(), layout(self.bytes).expect("it was allocated")) };
    }
}

/// Large blocks come straight from the kernel. They are zero without being touched, so each page lands on the NUMA node
/// of the thread that first uses it.
#[cfg(target_os = "linux")]
mod pages {
    use libc::{MADV_HUGEPAGE, MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE};
    use std::ptr::{NonNull, null_mut};
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    /// Every page size is a multiple of this.
    const PAGE: usize = 4096;

    pub fn map(bytes: usize) -> Option<NonNull<u8>> {
        static BLOCKS: AtomicUsize = AtomicUsize::new(0);
        let mapped = bytes.checked_add(PAGE)?;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let base =
            unsafe { libc::mmap(null_mut(), mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) };
        if base == MAP_FAILED {
            return None;
        }
        // SAFETY: the advice is about the new mapping, and may be refused.
        unsafe { libc::madvise(base, mapped, MADV_HUGEPAGE) };
        // Arrays that start at one offset in their pages would compete for the same cache sets.
        let offset = BLOCKS.fetch_add(5 * super::ALIGNMENT, Relaxed) % PAGE;
        NonNull::new(base.cast::<u8>().wrapping_add(offset))
    }

    /// # Safety
    /// The block must come from `map` with this size, and not be used again.
    pub unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
        // SAFETY: this is the mapping that `map` made.
        unsafe { libc::munmap(start.as_ptr().map_addr(|address| address - address % PAGE).cast(), bytes + PAGE) };
    }
}
