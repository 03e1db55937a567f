//! Keeps freed blocks of the host's memory for later requests of about their size.
//!
//! Mapping fresh pages, or pinning them, costs more than most kernels that then use them.

use crate::Result;
use crate::sync::lock;
use std::{collections::VecDeque, sync::Mutex};

/// Spare blocks never raise the total above the most that has been in use, or above this.
const LEAST_TOTAL: usize = 64 << 20;

/// Where blocks come from.
pub(crate) trait Source {
    /// `None` if there is no room.
    fn obtain(&self, bytes: usize) -> Result<Option<u64>>;

    /// # Safety
    /// The block must come from `obtain` with this size, and not be used again.
    unsafe fn release(&self, address: u64, bytes: usize);
}

/// Every call on one cache must give a source of the same memory.
pub(crate) struct Cache(Mutex<Blocks>);

struct Blocks {
    /// The address and the size of each, oldest first.
    spare: VecDeque<(u64, usize)>,
    spare_bytes: usize,
    lent_bytes: usize,
    most_lent: usize,
    ceiling: usize,
}

/// Rounds up by at most an eighth, and by little beside a block that takes much of the host's memory.
fn block_size(bytes: usize) -> usize {
    let bytes = bytes.max(4096);
    bytes.next_multiple_of((1 << (bytes.ilog2() - 3)).min(16 << 20))
}

impl Blocks {
    fn shrink_to(&mut self, total: usize, source: &impl Source) {
        while self.lent_bytes + self.spare_bytes > total
            && let Some((address, bytes)) = self.spare.pop_front()
        {
            self.spare_bytes -= bytes;
            // SAFETY: a spare block came from the source, and has no user.
            unsafe { source.release(address, bytes) };
        }
    }
}

impl Cache {
    pub const fn new() -> Cache {
        let spare = VecDeque::new();
        Cache(Mutex::new(Blocks { spare, spare_bytes: 0, lent_bytes: 0, most_lent: 0, ceiling: usize::MAX }))
    }

    /// A block of at least `bytes`, straight from the source if it must be `fresh`.
    pub fn take(&self, source: &impl Source, bytes: usize, fresh: bool) -> Result<Option<u64>> {
        let (mut blocks, bytes) = (lock(&self.0), block_size(bytes));
        let newest = blocks.spare.iter().rposition(|block| !fresh && block.1 == bytes);
        let address = if let Some((address, _)) = newest.and_then(|position| blocks.spare.remove(position)) {
            blocks.spare_bytes -= bytes;
            address
        } else {
            let total = blocks.most_lent.max(LEAST_TOTAL).min(blocks.ceiling);
            blocks.shrink_to(total.saturating_sub(bytes), source);
            let Some(address) = source.obtain(bytes)? else { return Ok(None) };
            address
        };
        blocks.lent_bytes += bytes;
        blocks.most_lent = blocks.most_lent.max(blocks.lent_bytes);
        Ok(Some(address))
    }

    /// # Safety
    /// The block must come from `take` with this size, and not be used again.
    pub unsafe fn give(&self, source: &impl Source, address: u64, bytes: usize) {
        let (blocks, bytes) = (&mut *lock(&self.0), block_size(bytes));
        blocks.spare.push_back((address, bytes));
        (blocks.lent_bytes, blocks.spare_bytes) = (blocks.lent_bytes - bytes, blocks.spare_bytes + bytes);
        blocks.shrink_to(blocks.ceiling, source);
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
