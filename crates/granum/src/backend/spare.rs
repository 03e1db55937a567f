//! Keeps freed blocks of memory for later requests of about their size.
//!
//! Mapping fresh pages, or pinning them, costs more than most kernels that then use them.

use crate::error::Result;
use crate::sync::lock;
use std::{collections::VecDeque, sync::Mutex};

/// Spare blocks never raise the total above the most that has been in use, or above this.
const LEAST_TOTAL: usize = 64 << 20;

/// Where blocks come from.
pub(crate) trait Source {
    /// `None` if there is no room.
    fn obtain(&self, bytes: usize) -> Result<Option<u64>>;

    /// The largest block that it promises. It may have larger ones.
    fn largest(&self) -> usize {
        usize::MAX
    }

    /// # Safety
    /// The block must come from `obtain` with this size, and not be used again.
    unsafe fn release(&self, address: u64, bytes: usize);
}

/// Every call on one cache must give a source of the same memory. A spare block keeps a note from its last user.
pub(crate) struct Cache<Note = ()>(Mutex<Blocks<Note>>);

struct Blocks<Note> {
    /// The address, the size and the note of each, oldest first.
    spare: VecDeque<(u64, usize, Note)>,
    spare_bytes: usize,
    lent_bytes: usize,
    most_lent: usize,
    ceiling: usize,
}

/// Rounds up by at most an eighth, by little beside a block that takes much of the host's memory, and never past the
/// largest block that the source promises.
fn block_size(source: &impl Source, bytes: usize) -> usize {
    let least = bytes.max(4096);
    let rounded = least.next_multiple_of((1 << (least.ilog2() - 3)).min(16 << 20));
    if bytes <= source.largest() { rounded.min(source.largest()) } else { rounded }
}

impl<Note> Blocks<Note> {
    fn shrink_to(&mut self, total: usize, source: &impl Source) {
        while self.lent_bytes + self.spare_bytes > total
            && let Some((address, bytes, _)) = self.spare.pop_front()
        {
            self.spare_bytes -= bytes;
            // SAFETY: a spare block came from the source, and has no user.
            unsafe { source.release(address, bytes) };
        }
    }
}

impl Cache {
    /// A block of at least `bytes`, straight from the source if it must be `fresh`.
    pub fn take(&self, source: &impl Source, bytes: usize, fresh: bool) -> Result<Option<u64>> {
        Ok(self.take_noted(source, bytes, fresh)?.map(|block| block.0))
    }

    /// # Safety
    /// The block must come from this cache with this size, and not be used again.
    pub unsafe fn give(&self, source: &impl Source, address: u64, bytes: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.give_noted(source, address, bytes, ()) }
    }
}

impl<Note> Cache<Note> {
    pub const fn new() -> Self {
        let spare = VecDeque::new();
        Cache(Mutex::new(Blocks { spare, spare_bytes: 0, lent_bytes: 0, most_lent: 0, ceiling: usize::MAX }))
    }

    /// As [`Cache::take`], with the block's note if it has been used.
    pub fn take_noted(&self, source: &impl Source, bytes: usize, fresh: bool) -> Result<Option<(u64, Option<Note>)>> {
        let bytes = block_size(source, bytes);
        let mut blocks = lock(&self.0);
        let newest = blocks.spare.iter().rposition(|block| !fresh && block.1 == bytes);
        let block = if let Some((address, _, note)) = newest.and_then(|position| blocks.spare.remove(position)) {
            blocks.spare_bytes -= bytes;
            (address, Some(note))
        } else {
            let total = blocks.most_lent.max(LEAST_TOTAL).min(blocks.ceiling);
            blocks.shrink_to(total.saturating_sub(bytes), source);
            let Some(address) = source.obtain(bytes)? else { return Ok(None) };
            (address, None)
        };
        blocks.lent_bytes += bytes;
        blocks.most_lent = blocks.most_lent.max(blocks.lent_bytes);
        Ok(Some(block))
    }

    /// # Safety
    /// As for [`Cache::give`].
    pub unsafe fn give_noted(&self, source: &impl Source, address: u64, bytes: usize, note: Note) {
        let bytes = block_size(source, bytes);
        let mut blocks = lock(&self.0);
        blocks.spare.push_back((address, bytes, note));
        blocks.lent_bytes -= bytes;
        blocks.spare_bytes += bytes;
        let ceiling = blocks.ceiling;
        blocks.shrink_to(ceiling, source);
    }

    pub fn trim(&self, source: &impl Source) {
        let mut blocks = lock(&self.0);
        blocks.shrink_to(0, source);
        blocks.most_lent = blocks.lent_bytes;
    }

    pub fn set_ceiling(&self, source: &impl Source, bytes: usize) {
        let mut blocks = lock(&self.0);
        blocks.ceiling = bytes;
        blocks.shrink_to(bytes, source);
    }

    pub fn spare_bytes(&self) -> usize {
        lock(&self.0).spare_bytes
    }

    pub fn total_bytes(&self) -> usize {
        let blocks = lock(&self.0);
        blocks.lent_bytes + blocks.spare_bytes
    }
}
