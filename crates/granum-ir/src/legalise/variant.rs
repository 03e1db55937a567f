//! What tells the programs of one kernel apart.

use crate::ir::ArrayId;
use crate::prove::Proof;
use std::sync::Arc;

/// Everything that a program assumes about its launches.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Lets checks go that cannot fail.
    pub proof: Option<Arc<Proof>>,
    /// Whether all extents, element offsets and item numbers fit 31 bits.
    pub narrow: bool,
    /// Four bits for each of the first arrays: one more than an axis whose stride is 1, or zero.
    pub(super) unit_axes: u128,
    pub(super) first_fastest: bool,
    pub(super) tiled: bool,
    /// Whether the fastest axis has items without an index, which align the warps.
    pub(super) padded: bool,
    /// The tiles of a group, if this is a chained scan.
    pub chain: Option<usize>,
    /// The indices that a thread takes at once.
    pub unroll: usize,
    /// Whether a block takes several parts of the work.
    pub(super) looping: bool,
    /// Whether it takes so many that it must look for a fault in between.
    pub(super) is_long: bool,
    /// Whether this is a scan that would not end in any reasonable time.
    pub(super) is_endless_scan: bool,
    /// The threads of a team, or of a block if there are no teams.
    pub size: usize,
    pub lanes: usize,
    /// See [`Program::least_blocks`](crate::ir::Program::least_blocks).
    pub(super) least_blocks: usize,
    /// One bit for each of the first regions that is on the chip.
    pub(super) on_chip: u128,
    /// One bit for each of the first arrays of which each block has a private copy, in its region on the chip.
    pub(super) copied: u128,
}

impl Variant {
    pub(super) fn threads(&self) -> usize {
        self.size * self.lanes
    }

    /// An axis of a view whose stride is 1.
    pub(super) fn unit_axis(&self, array: ArrayId) -> Option<usize> {
        let code = self.unit_axes.unbounded_shr(4 * array.index() as u32) & 15;
        (code as usize).checked_sub(1)
    }

    pub(super) fn is_on_chip(&self, region: usize) -> bool {
        self.on_chip.unbounded_shr(region as u32) & 1 == 1
    }

    pub fn is_copied(&self, array: ArrayId) -> bool {
        self.copied.unbounded_shr(array.index() as u32) & 1 == 1
    }

    /// The axes of an index space, fastest first.
    pub(super) fn axes(&self, rank: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        let first_fastest = self.first_fastest;
        (0..rank).map(move |k| if first_fastest { k } else { rank - 1 - k })
    }
}
