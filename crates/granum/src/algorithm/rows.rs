//! Sorts each row of a [`Ragged`], in a way that suits its length.

use super::team::{exchange, network};
use super::{check_lengths, radix};
use crate::array::{Array, View};
use crate::container::Ragged;
use crate::error::Result;
use crate::language::{Element, Number};
use crate::pattern::Teams;
use crate::queue::Queue;
use crate::reducer::Max;
use crate::team::Team;
use granum_macros::{DeviceType, device, kernel};
use std::ops::Range;

/// In a row of up to this length, each key finds its place by looking at all others, which takes no branch.
const SHORT_ROW: usize = 128;
/// If the rows have this many keys on average, each short one keeps a team busy.
const TEAM_ROW: usize = 16;
/// The threads of such a team.
const TEAM: usize = 32;
/// A team sorts a row of up to this length in scratch.
const MEDIUM_ROW: usize = 2048;

/// Both wait for the length of the longest row, and need room for a copy of what they sort. If a row has over 2048
/// keys, they need another copy of the keys, and 32 bytes for each.
impl Queue {
    /// Sorts each row as [`sort`](Self::sort) does.
    #[doc(alias("segmented_sort", "DeviceSegmentedSort"))]
    pub fn sort_rows<K: Number>(&self, keys: &mut Ragged<K>) -> Result<()> {
        let mut nothing = Array::<(), 1>::unwritten(self, keys.values().label(), keys.values().shape())?;
        self.sort_rows_by_key(keys, &mut nothing)
    }

    /// Sorts each row as [`sort_by_key`](Self::sort_by_key) does. `values` has one element for each key of all rows.
    ///
    /// ```
    /// # use granum::{Ragged, prelude::*};
    /// # let q = Queue::auto()?;
    /// let mut columns = Ragged::from_rows(&q, "columns", &[vec![7, 2], vec![5, 1, 3]])?;
    /// let mut entries = Array::from_slice(&q, "entries", [5], &[0.7, 0.2, 0.5, 0.1, 0.3])?;
    /// q.sort_rows_by_key(&mut columns, &mut entries)?;
    /// assert_eq!(columns.to_vecs()?, [vec![2, 7], vec![1, 3, 5]]);
    /// assert_eq!(entries.to_vec()?, [0.2, 0.7, 0.1, 0.3, 0.5]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths differ.
    #[doc(alias = "sort_crs_matrix")]
    pub fn sort_rows_by_key<K: Number, V: Element>(&self, keys: &mut Ragged<K>, values: &mut View<V, 1>) -> Result<()> {
        check_lengths("sort", keys.values(), values)?;
        let longest =
            self.parallel_reduce("sort: longest row", 0..keys.rows(), Max, kernel!(|row| keys.range(row).len()))?;
        if longest < 2 {
            return Ok(());
        }
        let mut to_keys = Array::unwritten(self, keys.values().label(), values.shape())?;
        let mut to_values = Array::unwritten(self, values.label(), values.shape())?;
        let mut sort = RowSort { keys, values, to_keys: &mut to_keys, to_values: &mut to_values };
        if longest > MEDIUM_ROW {
            sort.all_rows(self)?;
        } else {
            sort.short_rows(self)?;
            if longest > SHORT_ROW {
                sort.medium_rows(self, longest)?;
            }
        }
        self.copy(keys.values_mut(), &to_keys).and_then(|()| self.copy(values, &to_values))
    }
}

#[derive(DeviceType)]
struct RowSort<'a, K: Number, V: Element> {
    keys: &'a Ragged<K>,
    values: &'a View<V, 1>,
    to_keys: &'a mut View<K, 1>,
    to_values: &'a mut View<V, 1>,
}

#[device]
impl<K: Number, V: Element> RowSort<'_, K, V> {
    fn put(&mut self, place: usize, origin: usize) {
        self.to_keys[place] = self.keys.values()[origin];
        if V::WORDS > 0 {
            self.to_values[place] = self.values[origin];
        }
    }

    /// Puts a key behind the lesser ones of its row, and the equal ones before it.
    fn put_by_rank(&mut self, row: Range<usize>, origin: usize) {
        let keys = self.keys.values().slice(row.clone());
        let own = origin - row.start;
        let bits = keys[own].to_sort_bits();
        let mut rank = 0u32;
        for other in 0..keys.len() {
            let others = keys[other].to_sort_bits();
            rank = rank.wrapping_add(u32::from((others < bits) | (others == bits) & (other < own)));
        }
        self.put(row.start + rank as usize, origin);
    }

    /// Does so for all keys of a row, if that is short.
    fn put_by_rank_together(&mut self, team: &Team, row: Range<usize>) {
        const STEP: usize = 4;
        // If the position fits below the key, no two are equal.
        let has_ties = K::SORT_BITS > u32::BITS;
        let len = if row.len() <= SHORT_ROW { row.len() } else { 0 };
        let mut bits = team.scratch::<[u64; STEP], 1>([SHORT_ROW / STEP]);
        team.threads(0..len.next_multiple_of(STEP)).for_each(|k| {
            let key = if k < len { self.keys.values()[row.start + k].to_sort_bits() } else { u64::MAX };
            bits[k / STEP][k % STEP] = if has_ties { key } else { key << u32::BITS | k as u64 };
        });
        team.threads(0..len).for_each(|own| {
            let key = bits[own / STEP][own % STEP];
            let mut rank = 0u32;
            for step in 0..len.div_ceil(STEP) {
                for (k, other) in bits[step].into_iter().enumerate() {
                    let wins_tie = has_ties & (other == key) & (STEP * step + k < own);
                    rank = rank.wrapping_add(u32::from((other < key) | wins_tie));
                }
            }
            self.put(row.start + rank as usize, row.start + own);
        });
    }
}

#[device]
fn row_of<K: Element>(keys: &Ragged<K>, position: usize) -> usize {
    keys.offsets().partition_point(|start| start <= position) - 1
}

impl<K: Number, V: Element> RowSort<'_, K, V> {
    /// A CPU goes through each row. A GPU gives each row a team, or each key a thread.
    fn short_rows(&mut self, q: &Queue) -> Result<()> {
        let label = "sort: short rows";
        let rows = self.keys.rows();
        let len = self.values.len();
        if q.is_host() {
            let kernel = kernel!(|row: usize| {
                let row = self.keys.range(row);
                if row.len() <= SHORT_ROW {
                    row.clone().for_each(|origin| self.put_by_rank(row.clone(), origin));
                }
            });
            return q.parallel_for(label, 0..rows, kernel);
        } else if len >= TEAM_ROW * rows {
            let kernel = kernel!(|team: Team| self.put_by_rank_together(&team, self.keys.range(team.league_rank())));
            return q.for_each_on_gpu(label, Teams::new(rows).size(TEAM), kernel);
        }
        let kernel = kernel!(|origin: usize| {
            let row = self.keys.range(row_of(self.keys, origin));
            if row.len() <= SHORT_ROW {
                self.put_by_rank(row, origin);
            }
        });
        q.for_each_on_gpu(label, 0..len, kernel)
    }

    fn medium_rows(&mut self, q: &Queue, longest: usize) -> Result<()> {
        let label = "sort: medium rows";
        let keys = self.keys;
        let all = Array::from_fn(q, label, [keys.rows()], kernel!(|[row]| row))?;
        let rows = q.copy_if(label, &all, kernel!(|row| keys.range(row).len() > SHORT_ROW))?;
        let kernel = kernel!(|team: Team| {
            let mut bits = team.scratch::<u64, 1>([longest]);
            let mut origins = team.scratch::<u16, 1>([longest]);
            let row = self.keys.range(rows[team.league_rank()]);
            team.threads(0..row.len()).for_each(|k| {
                bits[k] = self.keys.values()[row.start + k].to_sort_bits();
                origins[k] = k as u16;
            });
            network(&team, row.len(), |low, high| {
                if (bits[high], origins[high]) < (bits[low], origins[low]) {
                    exchange(&mut bits, low, high);
                    exchange(&mut origins, low, high);
                }
            });
            team.threads(0..row.len()).for_each(|k| self.put(row.start + k, row.start + origins[k] as usize));
        });
        q.parallel_for(label, Teams::new(rows.len()), kernel)
    }

    /// Sorts all keys together, and then sorts them stably by their rows.
    fn all_rows(&mut self, q: &Queue) -> Result<()> {
        let label = "sort: long rows";
        let keys = self.keys;
        let shape = self.values.shape();
        let mut origins = Array::from_fn(q, label, shape, kernel!(|[position]| position))?;
        q.copy(self.to_keys, keys.values())?;
        q.sort_by_key(self.to_keys, &mut origins)?;
        let mut rows = Array::from_fn(q, label, shape, kernel!(|at| row_of(keys, origins[at])))?;
        radix::sort_by_low_bits(q, &mut rows, &mut origins, keys.rows().next_power_of_two().ilog2())?;
        q.parallel_for(label, 0..origins.len(), kernel!(|place| self.put(place, origins[place])))
    }
}
