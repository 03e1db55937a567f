//! The launch of a kernel that captures slices of the host's memory.
//!
//! The CPU reads them where they are. Any other device gets a copy that exists for this launch alone.

use crate::array::Array;
use crate::backend::Launch;
use crate::error::Result;
use crate::queue::Queue;
use crate::work::{Direction, Transfer};
use granum_ir::source::view_words;

impl Queue {
    /// Points the words of each slice at a copy, which must outlive the submission of the launch.
    ///
    /// # Safety
    /// The words must be those of the lowered job, and its slices borrowed.
    #[cold]
    pub(super) unsafe fn upload_slices(&self, launch: &mut Launch) -> Result<Vec<Array<u8, 1>>> {
        let kernel = launch.kernel;
        let label = format!("a slice that {} captures", launch.label);
        let mut copies = Vec::new();
        for &slice in kernel.uploads.iter().filter(|_| !self.is_host()) {
            let words = &mut launch.words[kernel.first_word(slice)..];
            let bytes = words[view_words::extent(0)] as usize * kernel.arrays[slice].element_size;
            let copy = Array::<u8, 1>::unwritten(self, &label, [bytes])?;
            let device = copy.raw.start as u64;
            let host = std::mem::replace(&mut words[view_words::ADDRESS], device);
            words[view_words::ORIGIN] = copy.raw.origin as u64;
            // SAFETY: both ends have this size, the copy is new, and the slice stays borrowed until the wait is over.
            unsafe { self.transfer(&label, Transfer { direction: Direction::Upload, device, host, bytes })? };
            self.event(false).and_then(|event| event.signal.wait()).inspect_err(|_| self.backend().drain())?;
            copies.push(copy);
        }
        Ok(copies)
    }
}
