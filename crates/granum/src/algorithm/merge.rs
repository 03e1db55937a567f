//! The sort by comparisons. Each pass merges pairs of sorted runs, and threads share a pair by cutting its output.

use super::search::bisect;
use crate::{Array, Body, Element, Kernel, Queue, Result, View, kernel};

/// The elements that one index merges. A CPU's caches want long pieces, and a GPU wants many threads.
const CPU_PIECE: usize = 4096;
const GPU_PIECE: usize = 8;

impl Queue {
    /// Sorts stably, so that no element `is_less` than one before it. It does not wait, and needs room for two copies.
    ///
    /// [`sort_by_key`](Self::sort_by_key) is much faster where a number gives the order. If the kernel faults, nothing
    /// moves. If it is not a strict weak order, some elements may take the place of others.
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
        let (mut sorted, mut spare) = (Array::unwritten(self, label, [len])?, Array::unwritten(self, label, [len])?);
        merge(self, label, &mut sorted, values, 1, &mut is_less)?;
        for doublings in 1..len.next_power_of_two().ilog2() {
            merge(self, label, &mut spare, &sorted, 1 << doublings, &mut is_less)?;
            std::mem::swap(&mut sorted, &mut spare);
        }
        self.copy(values, &sorted)
    }
}

/// `from` has sorted runs of this width.
fn merge<T: Element>(
    q: &Queue,
    label: &str,
    to: &mut View<T, 1>,
    from: &View<T, 1>,
    width: usize,
    is_less: &mut Kernel<(T, T), bool, impl Body<(T, T), bool>>,
) -> Result<()> {
    let (len, piece) = (from.len(), (2 * width).min(if q.is_host() { CPU_PIECE } else { GPU_PIECE }));
    let kernel = kernel!(|number: usize| {
        let first = number * piece;
        let start = first & !(2 * width - 1);
        let (middle, end) = (len.min(start + width), len.min(start + 2 * width));
        // Where the left run stands, after the outputs before this piece. Of two equal elements, the left one goes
        // first.
        let mut left = bisect(start.max((first + middle).saturating_sub(end))..first.min(middle), |left| {
            !is_less.call((from[middle + (first - left) - 1], from[left]))
        });
        let mut right = middle + (first - left);
        for at in first..end.min(first + piece) {
            let takes_right = left == middle || right < end && is_less.call((from[right], from[left]));
            to[at] = from[if takes_right { right } else { left }];
            (left, right) = (left + !takes_right as usize, right + takes_right as usize);
        }
    });
    q.parallel_for(label, 0..len.div_ceil(piece), kernel)
}
