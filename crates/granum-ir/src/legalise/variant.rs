//! What tells the programs of one kernel apart.

use crate::ir::{ArrayId, Kernel, Traversal, TraversedView};
use crate::prove::Proof;
use crate::source::view_words;
use std::sync::Arc;

/// The values of a kernel's first selectors and bounds, where they are small. As constants they let a compiler unroll
/// loops, and keep local arrays in registers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SmallWords(pub [Option<u8>; 8]);

impl SmallWords {
    const LARGEST: u64 = 32;

    fn candidates(kernel: &Kernel) -> impl Iterator<Item = usize> {
        let Traversal { selectors, bounds, .. } = &kernel.analysis.traversal;
        selectors.iter().chain(bounds).copied()
    }

    pub fn of(kernel: &Kernel, words: &[u64]) -> SmallWords {
        let mut small = SmallWords::default();
        for (value, word) in small.0.iter_mut().zip(Self::candidates(kernel)) {
            *value = (words[word] <= Self::LARGEST).then_some(words[word] as u8);
        }
        small
    }

    pub(super) fn get(self, kernel: &Kernel, word: usize) -> Option<u64> {
        Self::candidates(kernel).zip(self.0).find(|&(candidate, _)| candidate == word)?.1.map(u64::from)
    }

    pub fn count(self) -> usize {
        self.0.iter().flatten().count()
    }
}

/// Everything that a program assumes about its launches.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Lets checks go that cannot fail.
    pub proof: Option<Arc<Proof>>,
    /// Whether all extents, element offsets and item numbers fit 31 bits.
    pub narrow: bool,
    /// Four bits for each of the first arrays: one more than an axis whose stride is 1, or zero.
    pub(super) unit_axes: u128,
    /// Two bits for each of the first arrays whose scalars may move together: 1 if its start and its strides, apart
    /// from that of the unit axis, are multiples of 8 bytes, and 2 if of 16.
    pub(super) alignments: u128,
    /// Whether some load is checked, and each array that is only read has an element to stand in for a bad one.
    pub(super) defers_checks: bool,
    pub small_words: SmallWords,
    pub(super) first_fastest: bool,
    /// Whether the items are numbered tile by tile.
    pub tiled: bool,
    /// Whether the fastest axis has items without an index, which align the warps.
    pub(super) padded: bool,
    /// The tiles of a group, if this is a chained scan.
    pub chain: Option<usize>,
    /// The indices that a thread takes at once.
    pub unroll: usize,
    /// Whether a block takes several parts of the work.
    pub looping: bool,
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
    /// Whether this is a reduction of a `bool` that may [end a loop](super::layout::state::PASSED).
    pub breaks: bool,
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

    /// In bytes.
    pub(super) fn alignment(&self, array: ArrayId) -> Option<u64> {
        let code = self.alignments.unbounded_shr(2 * array.index() as u32) & 3;
        (code > 0).then_some(4 << code)
    }

    /// A power of two that divides a word of the launch.
    pub(super) fn word_alignment(&self, kernel: &Kernel, word: usize) -> u64 {
        let of_view = |view: &TraversedView| {
            let bytes = self.alignment(view.array)?;
            let mut outer = (0..view.indices.len()).filter(|&axis| self.unit_axis(view.array) != Some(axis));
            match outer.any(|axis| view.stride(axis) == word) {
                true => Some((bytes >> kernel.arrays[view.array].element_size.trailing_zeros()).max(1)),
                false => (word == view.first_word + view_words::ADDRESS).then_some(bytes),
            }
        };
        kernel.analysis.traversal.views.iter().find_map(of_view).unwrap_or(1)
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
