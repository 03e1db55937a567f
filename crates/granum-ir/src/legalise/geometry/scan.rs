//! The shapes of the two kinds of scan: a chain of tiles in one pass, and groups of threads in two.

use crate::ir::{Kernel, Reduction};
use crate::legalise::target::Target;

/// How many values a thread may take of a tile, best first, and the bytes of registers that they may have.
const VALUES: [usize; 2] = [16, 8];
const HELD_BYTES: usize = 128;
/// A longer scan takes two passes, whose memory does not grow with the range.
const MOST_TILES: u64 = 1 << 22;

/// The threads of a group, which read neighbouring indices: a warp, or the whole block where there are no warps.
pub(in crate::legalise) fn group_size(warp: usize, threads: usize) -> usize {
    if warp > 1 { warp } else { threads }
}

/// The entries of the table that the prefix of a group takes.
pub(in crate::legalise) fn prefix_parts(kernel: &Kernel) -> usize {
    if kernel.reduction.as_ref().is_some_and(Reduction::rounds_f32) { 2 } else { 1 }
}

/// The words of an entry of the table.
pub(in crate::legalise) fn entry_words(kernel: &Kernel) -> usize {
    kernel.body.results.iter().map(|value| value.ty.bytes().div_ceil(4)).sum()
}

/// The shape of a chained scan.
pub(super) struct Chain {
    /// What a thread takes of each tile.
    pub values: usize,
    pub tiles: u64,
    /// The tiles of a group. A block has a thread for each of two groups.
    pub group: usize,
}

impl Chain {
    /// The blocks that a processor runs at once, so that some load while others wait.
    pub const BLOCKS: usize = 4;

    /// Returns `None` unless this is a scan that can be chained, and has a tile for each processor.
    pub fn of(kernel: &Kernel, target: &Target, count: u64) -> Option<Chain> {
        let bytes = 4 * entry_words(kernel);
        let values = VALUES.into_iter().find(|values| (1..=HELD_BYTES).contains(&(values * bytes)))?;
        let tiles = count.div_ceil((values * target.threads()) as u64);
        let group = target.processors.next_power_of_two().min(target.threads() / 2);
        (kernel.output.is_some()
            && !kernel.analysis.has_loops
            && target.is_fair
            && (target.processors as u64 + 1..MOST_TILES).contains(&tiles))
        .then_some(Chain { values, tiles, group })
    }

    /// The table has an entry for the tickets, one for each tile, and a prefix for each group and the next.
    pub fn table_words(&self, kernel: &Kernel) -> u64 {
        let prefixes = self.tiles.div_ceil(self.group as u64) + 1;
        (1 + self.tiles + prefixes * prefix_parts(kernel) as u64) * entry_words(kernel) as u64
    }
}
