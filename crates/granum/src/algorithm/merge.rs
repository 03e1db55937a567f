//! The sort by comparisons. Each pass merges pairs of sorted runs, and threads share a pair by cutting its output.

use super::search::bisect;
use super::unordered::{Pair, anchor_at, ends, is_unordered, pair_with, wins_tie};
use crate::array::{Array, View};
use crate::error::Result;
use crate::language::{Body, Element, Kernel};
use crate::queue::Queue;
use crate::reducer::{Any, Min, MinLoc};
use granum_macros::kernel;

/// The elements that one index merges. A CPU's caches want long pieces, and a GPU wants many threads.
const CPU_PIECE: usize = 4096;
const GPU_PIECE: usize = 8;

impl Queue {
    /// Sorts stably, so that no element `is_less` than one before it. It waits, and needs room for two copies.
    ///
    /// [`sort_by_key`](Self::sort_by_key) is much faster where a number gives the order. If the kernel faults, nothing
    /// moves.
    ///
    /// Elements that the comparison cannot place, as `<` and `>` cannot place NaN, go last. If the NaNs are not in
    /// the elements but in keys that the comparison looks up, it takes two near neighbours that differ to tell them.
    /// Without those, or if the comparison is inconsistent in another way, the order is unspecified or the sort faults.
    /// No element is ever lost.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let mut pairs = Array::from_slice(&q, "pairs", [3], &[(2, 0.5), (1, 0.25), (2, 0.75)])?;
    /// q.sort_by("pairs", &mut pairs, kernel!(|a, b| a.0 < b.0 || a.0 == b.0 && a.1 > b.1))?;
    /// assert_eq!(pairs.to_vec()?, [(1, 0.25), (2, 0.75), (2, 0.5)]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn sort_by<T: Element>(
        &self,
        label: &str,
        values: &mut View<T, 1>,
        mut is_less: Kernel<(T, T), bool, impl Body<(T, T), bool>>,
    ) -> Result<()> {
        let len = values.len();
        if len < 2 {
            return Ok(());
        }
        let mut sorted = Array::unwritten(self, label, [len])?;
        let mut spare = Array::unwritten(self, label, [len])?;
        let mut merger = Merger::new(self, label, values, &mut is_less)?;
        merger.pass(&mut sorted, values, 1, &mut is_less)?;
        for doublings in 1..len.next_power_of_two().ilog2() {
            merger.pass(&mut spare, &sorted, 1 << doublings, &mut is_less)?;
            std::mem::swap(&mut sorted, &mut spare);
        }
        // After a fault, a copy that was queued and skipped would leave the values unreadable.
        self.fence()?;
        self.copy(values, &sorted)
    }
}

/// What the passes of one sort share.
struct Merger<'a, T: Element> {
    q: &'a Queue,
    label: &'a str,
    unsorted: &'a View<T, 1>,
    pair: Array<Pair, 0>,
    has_unordered: Array<bool, 0>,
    longest_piece: usize,
    /// For each piece of that length, where it began and ended in the left run.
    seams: Array<(usize, usize), 1>,
}

impl<'a, T: Element> Merger<'a, T> {
    fn new(
        q: &'a Queue,
        label: &'a str,
        unsorted: &'a View<T, 1>,
        is_less: &mut Kernel<(T, T), bool, impl Body<(T, T), bool>>,
    ) -> Result<Self> {
        let len = unsorted.len();
        let mut anchor = Array::<usize, 0>::unwritten(q, label, [])?;
        q.parallel_reduce_into(label, 0..len, Min, &mut anchor, kernel!(|at| anchor_at(unsorted, at)))?;
        let mut pair = Array::unwritten(q, label, [])?;
        let search = kernel!(|at: usize| pair_with(unsorted, at, anchor[[]], |a, b| is_less.call((a, b))));
        q.parallel_reduce_into(label, 0..len, MinLoc, &mut pair, search)?;
        let mut has_unordered = Array::unwritten(q, label, [])?;
        let test =
            kernel!(|at: usize| is_unordered(unsorted[at], ends(unsorted, pair[[]]), |a, b| is_less.call((a, b))));
        q.parallel_reduce_into(label, 0..len, Any, &mut has_unordered, test)?;
        let longest_piece = if q.is_host() { CPU_PIECE } else { GPU_PIECE };
        let seams = Array::unwritten(q, label, [len.div_ceil(longest_piece)])?;
        Ok(Merger { q, label, unsorted, pair, has_unordered, longest_piece, seams })
    }

    /// `from` has sorted runs of this width.
    fn pass(
        &mut self,
        to: &mut View<T, 1>,
        from: &View<T, 1>,
        width: usize,
        is_less: &mut Kernel<(T, T), bool, impl Body<(T, T), bool>>,
    ) -> Result<()> {
        let Merger { q, label, unsorted, ref pair, ref has_unordered, longest_piece, ref mut seams } = *self;
        let len = from.len();
        let piece = (2 * width).min(longest_piece);
        let merge = kernel!(|number: usize| {
            let breaks_ties = has_unordered[[]];
            let mut precedes = |a: T, b: T| {
                is_less.call((a, b))
                    || breaks_ties && wins_tie(a, b, ends(unsorted, pair[[]]), |a, b| is_less.call((a, b)))
            };
            let first = number * piece;
            let start = first & !(2 * width - 1);
            let middle = len.min(start + width);
            let end = len.min(start + 2 * width);
            // Where the left run stands, after the outputs before this piece. Of two equal elements, the left one goes
            // first.
            let cut = bisect(start.max((first + middle).saturating_sub(end))..first.min(middle), |left| {
                !precedes(from[middle + (first - left) - 1], from[left])
            });
            let mut left = cut;
            let mut right = middle + (first - left);
            for at in first..end.min(first + piece) {
                let takes_right = left == middle || right < end && precedes(from[right], from[left]);
                to[at] = from[if takes_right { right } else { left }];
                (left, right) = (left + !takes_right as usize, right + takes_right as usize);
            }
            if number < seams.len() {
                seams[number] = (cut, left);
            }
        });
        q.parallel_for(label, 0..len.div_ceil(piece), merge)?;
        if piece == 2 * width {
            return Ok(());
        }
        // A piece that began elsewhere than the one before it ended has left out some elements, and doubled others.
        let check = kernel!(|number: usize| assert!(
            (number * piece).is_multiple_of(2 * width) || seams[number - 1].1 == seams[number].0,
            "the comparison of the sort contradicts itself, so nothing was moved; make it a strict weak order"
        ));
        q.parallel_for(label, 1..seams.len(), check)
    }
}
