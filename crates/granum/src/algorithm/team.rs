//! Algorithms that the threads of one team share.

use super::unordered::{anchor_at, ends, is_unordered, pair_with, wins_tie};
use crate::array::View;
use crate::language::{Element, Number};
use crate::reducer::{Min, MinLoc, Reducer};
use crate::team::{Nested, Team};
use granum_macros::device;

/// All threads of the team must call these together, once the elements are visible to all. A barrier follows.
#[device]
impl Team {
    /// Sorts as [`Queue::sort`](crate::Queue::sort) does.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let mut rows = Array::from_slice(&q, "rows", [2, 3], &[3, 1, 2, 9, 8, 7])?;
    /// let sort_row = kernel!(|team: Team| team.sort(&mut rows.slice_mut((team.league_rank(), ..))));
    /// q.parallel_for("rows", Teams::new(2), sort_row)?;
    /// assert_eq!(rows.to_vec()?, [1, 2, 3, 7, 8, 9]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    #[doc(alias = "sort_team")]
    pub fn sort<T: Number>(&self, keys: &mut View<T, 1>) {
        sort_by_network(self, keys, |a, b| a.to_sort_bits() < b.to_sort_bits());
    }

    /// Sorts the keys as [`sort`](Self::sort) does, and moves each value with its key. Equal keys may change places. It
    /// is a fault if the lengths differ.
    #[doc(alias = "sort_by_key_team")]
    #[track_caller]
    pub fn sort_by_key<K: Number, V: Element>(&self, keys: &mut View<K, 1>, values: &mut View<V, 1>) {
        let len = keys.len();
        let given = values.len();
        assert!(len == given, "cannot sort {len} keys with {given} values; slice them to one length");
        network(self, len, |low, high| {
            if keys[high].to_sort_bits() < keys[low].to_sort_bits() {
                exchange(keys, low, high);
                exchange(values, low, high);
            }
        });
    }

    /// Sorts so that no element `is_less` than one before it. Equal elements may change places. Those that the
    /// comparison cannot place go last, as in [`Queue::sort_by`](crate::Queue::sort_by).
    pub fn sort_by<T: Element>(&self, values: &mut View<T, 1>, is_less: impl Fn(T, T) -> bool) {
        let len = values.len();
        let anchor = self.threads(0..len).reduce(Min, |at| anchor_at(values, at));
        let pair = self.threads(0..len).reduce(MinLoc, |at| pair_with(values, at, anchor, &is_less));
        let has_unordered = self.threads(0..len).any(|at| is_unordered(values[at], ends(values, pair), &is_less));
        let ends = if has_unordered { Some(ends(values, pair)) } else { None };
        self.barrier();
        sort_by_network(self, values, |a, b| match ends {
            Some(ends) => is_less(a, b) || wins_tie(a, b, ends, &is_less),
            None => is_less(a, b),
        });
    }
}

#[device]
fn sort_by_network<T: Element>(team: &Team, values: &mut View<T, 1>, is_less: impl Fn(T, T) -> bool) {
    network(team, values.len(), |low, high| {
        if is_less(values[high], values[low]) {
            exchange(values, low, high);
        }
    });
}

#[device]
pub(super) fn exchange<T: Element>(values: &mut View<T, 1>, low: usize, high: usize) {
    let greater = values[low];
    values[low] = values[high];
    values[high] = greater;
}

/// A bitonic network whose comparisons all point one way, so that missing elements can count as the greatest. `order`
/// gets two positions, and must put the lesser element at the first.
#[device]
pub(super) fn network(team: &Team, len: usize, mut order: impl FnMut(usize, usize)) {
    let mut width = 1;
    while width < len {
        let mut distance = width;
        let mut flipped = 2 * width - 1;
        while distance > 0 {
            team.threads(0..len.next_power_of_two() / 2).for_each(|pair| {
                let low = pair + (pair & !(distance - 1));
                let high = low ^ flipped;
                if high < len {
                    order(low, high);
                }
            });
            distance /= 2;
            flipped = distance;
        }
        width *= 2;
    }
}

#[device]
impl Nested<usize> {
    /// Replaces each element of the range with the join of those before it, and returns the join of all.
    pub fn scan_in_place<T: Element>(self, reducer: impl Reducer<T>, values: &mut View<T, 1>) -> T {
        let old = values.alias();
        self.scan(reducer, |i| old[i], |i, before| values[i] = before)
    }
}
