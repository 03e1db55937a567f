//! What tells the routines of one kernel apart, and how a launch's numbers decide that.

use super::schedule::append::buffer_bytes;
use crate::ir::{Append, ArrayId, Domain, Home, Kernel, NESTED, Traversal, TraversedView};
use crate::prove::Proof;
use crate::source::view_words::{self, distance};
use std::sync::Arc;

/// The most elements of a *record*: the innermost axes of an array, as the three components in `x[[i, d]]`. Their
/// extents and strides become constants, so that loops over them unroll and their loads merge.
const LARGEST_RECORD: u64 = 64;
/// The largest stride along the lanes that becomes a constant, where it is not that of a record.
const LARGEST_STEP: u64 = 4;
/// A word that chooses becomes a constant up to this value.
const LARGEST_SELECTOR: u64 = 3;
/// A thread's private copy of an array must stay in the cache to be worth filling and merging.
pub const LARGEST_COPY: u64 = 1 << 20;
/// A contended atomic takes as long as filling and merging this many bytes of a copy, or longer.
const BYTES_PER_ATOMIC: u64 = 16;
/// A larger copy repays itself if it saves many atomics, which wait for one miss of the cache after another. It is
/// priced against atomics that are not contended.
const LARGEST_BUSY_COPY: u64 = 8 << 20;
const BYTES_PER_QUIET_ATOMIC: u64 = 8;
/// The limit is higher if all copies together are smaller than a list that the kernel walks, such as one of neighbours.
const LARGEST_COPY_BESIDE_LIST: u64 = 32 << 20;

/// Everything that a routine assumes about its launches.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Lets checks go that cannot fail.
    pub proof: Option<Arc<Proof>>,
    /// Words that are known, each with its value.
    pub constants: Vec<(usize, u64)>,
    pub rank: usize,
    pub first_fastest: bool,
    pub team_size: usize,
    /// Whether one thread runs the whole launch, which makes atomics plain. It is set only if there are any.
    pub is_alone: bool,
    /// See [`Sharing`].
    pub has_short_rows: bool,
    pub unrolled_row: Option<Row>,
    /// The targets of `Scatter`s and of shared accumulations, of which each thread has a private copy.
    pub copied: Vec<ArrayId>,
}

/// How the threads divide a launch.
#[derive(Clone, Copy, PartialEq)]
pub struct Sharing {
    pub threads: usize,
    /// Whether a call gets so few indices in a row that most lanes would be idle.
    pub has_short_rows: bool,
    /// A fastest axis that is so short that each position runs all of it. The lanes then go along the next.
    pub unrolled_row: Option<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    /// The bits of the first index.
    pub lower: u64,
    pub extent: u64,
}

impl Variant {
    /// Those that are gathered in a buffer.
    pub fn appends<'a>(&self, kernel: &'a Kernel) -> &'a [Append] {
        if self.is_alone { &[] } else { &kernel.analysis.appends }
    }

    /// What a thread needs for its buffer, or its copy of an array. That of accumulations is followed by its base.
    pub fn own_bytes(&self, kernel: &Kernel, array: ArrayId, words: &[u64]) -> Option<u64> {
        let parts = if kernel.analysis.treatments[array].accumulates { 2 } else { 1 };
        let buffer = || self.appends(kernel).iter().find(|append| append.counter.array == array).map(buffer_bytes);
        self.copied.contains(&array).then(|| parts * kernel.span(array, words)).or_else(buffer)
    }

    /// The words that [`of`](Self::of) reads.
    pub fn words(kernel: &Kernel) -> impl Iterator<Item = usize> {
        let Traversal { views, selectors, .. } = &kernel.analysis.traversal;
        let shapes = views.iter().flat_map(|view| view.extent(0)..view.stride(view.indices.len()));
        shapes.chain(selectors.iter().copied())
    }

    /// Without a proof it assumes at most that all arrays are contiguous, so that a kernel cannot come to have many.
    pub fn of(
        kernel: &Kernel,
        domain: &Domain,
        words: &[u64],
        proof: Option<Arc<Proof>>,
        Sharing { threads, has_short_rows, unrolled_row }: Sharing,
    ) -> Variant {
        let Traversal { views, selectors, scattered, has_atomics, .. } = &kernel.analysis.traversal;
        let first_fastest = domain.first_fastest == Some(true);
        let lanes = NESTED | 1 << lane_axis(domain.rank, first_fastest, unrolled_row);
        let mut known = Vec::new();
        for view in views.iter().filter(|_| proof.is_some()) {
            let mut axes: Vec<_> = (0..view.indices.len()).collect();
            axes.sort_by_key(|&axis| (distance(words[view.stride(axis)]), words[view.extent(axis)]));
            known.extend(axes.iter().map(|&axis| view.stride(axis)).filter(|&stride| words[stride] == 1));
            if let Some(count) = axes.iter().position(|&axis| view.indices[axis].all & lanes != 0) {
                let stride = view.stride(axes[count]);
                let record = &axes[..count];
                let is_small = |&axis: &usize| words[view.extent(axis)] <= LARGEST_RECORD;
                let largest = if record.is_empty() { LARGEST_STEP } else { LARGEST_RECORD };
                if distance(words[stride]) <= largest && record.iter().all(is_small) {
                    known.push(stride);
                    known.extend(record.iter().flat_map(|&axis| [view.extent(axis), view.stride(axis)]));
                }
            }
        }
        if proof.is_none() {
            let fastest = |view: &TraversedView| view.stride(if first_fastest { 0 } else { view.indices.len() - 1 });
            known.extend(views.iter().filter(|view| !view.indices.is_empty()).map(fastest));
            if known.iter().any(|&stride| words[stride] != 1) {
                known.clear();
            }
        } else {
            known.extend(selectors.iter().filter(|&&word| words[word] <= LARGEST_SELECTOR));
        }
        known.sort_unstable();
        known.dedup();
        let is_alone = threads == 1;
        let is_shared = |array: ArrayId| {
            kernel.analysis.treatments[array].accumulates && proof.as_ref().is_none_or(|p| p.is_shared(kernel, array))
        };
        let indices = domain.count().unwrap_or(u64::MAX);
        // Loops of unknown length are taken to walk half of the longest array that the kernel only reads.
        let inputs = kernel.views(words).filter(|(array, _)| !array.written).map(|(array, view)| {
            let len = view_words::axes(array.rank, view).fold(1, |len, (extent, _)| extent.saturating_mul(len));
            (len / 2, len.saturating_mul(array.element_size as u64))
        });
        let (trips, list_bytes) = inputs.max().unwrap_or_default();
        let repays_copies = |array: ArrayId| {
            let treatment = &kernel.analysis.treatments[array];
            let bytes = kernel.span(array, words);
            let all_bytes = bytes.saturating_mul(threads as u64);
            let updates = indices.saturating_mul(treatment.updates).max(trips.saturating_mul(treatment.looped_updates));
            let repaid = match bytes <= LARGEST_COPY {
                true => kernel.analysis.contributions(indices).saturating_mul(BYTES_PER_ATOMIC),
                false => updates.saturating_mul(BYTES_PER_QUIET_ATOMIC),
            };
            let is_beside_list = treatment.looped_updates > 0 && all_bytes <= list_bytes;
            let largest = if is_beside_list { LARGEST_COPY_BESIDE_LIST } else { LARGEST_BUSY_COPY };
            bytes <= largest && (1..=repaid).contains(&all_bytes)
        };
        let is_copied = |&array: &ArrayId| {
            let can_merge = kernel.analysis.treatments[array].merge.is_some() && is_shared(array);
            let is_captured = matches!(kernel.arrays[array].home, Home::Captured(_));
            let is_small_target = scattered.contains(&array) && kernel.span(array, words) <= LARGEST_COPY;
            !is_alone && (is_small_target || (can_merge && is_captured && repays_copies(array)))
        };
        Variant {
            is_alone: is_alone && (*has_atomics || kernel.arrays.ids().any(is_shared)),
            copied: kernel.arrays.ids().filter(is_copied).collect(),
            proof,
            constants: known.into_iter().map(|word| (word, words[word])).collect(),
            rank: domain.rank,
            first_fastest,
            team_size: domain.team_size.unwrap_or(1),
            has_short_rows,
            unrolled_row,
        }
    }
}

/// The axis of a launch that may get lanes.
pub fn lane_axis(rank: usize, first_fastest: bool, unrolled_row: Option<Row>) -> usize {
    let skipped = usize::from(unrolled_row.is_some());
    if first_fastest { skipped } else { rank - 1 - skipped }
}
