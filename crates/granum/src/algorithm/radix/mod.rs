//! The radix sort. For each byte of the keys, from the lowest, it counts the digits in each part of the keys, scans the
//! counts, and moves each part to its places. It needs nothing but a scan, so it runs on any device.

mod chunks;
mod tiles;

use super::launcher::Launcher;
use super::{check_lengths, scan};
use crate::array::View;
use crate::error::Result;
use crate::language::{Element, Number};
use crate::queue::Queue;
use crate::reducer::Sum;
use granum_macros::{device, kernel};
use std::ops::Range;
use {chunks::Chunks, tiles::Tiles};

const DIGITS: usize = 256;
const DIGIT_BITS: u32 = DIGITS.ilog2();
const MANY_KEYS: usize = 1 << 23;

#[device]
fn digit<K: Number>(key: K, shift: u32) -> usize {
    (key.to_sort_bits() >> shift) as u8 as usize
}

/// Keys and their values.
type Pairs<'a, K, V> = (&'a mut View<K, 1>, &'a mut View<V, 1>);

/// A way to cut the keys into parts. A table has an entry for each digit and part, and the part counts fastest.
trait Parts {
    fn new(len: usize) -> Self;

    fn parts(&self) -> usize;

    /// Fills the table with counts.
    fn count<K: Number>(
        &self,
        q: &impl Launcher,
        table: &mut View<usize, 1>,
        keys: &View<K, 1>,
        shift: u32,
    ) -> Result<()>;

    /// The table has the first place for each digit of each part.
    fn distribute<K: Number, V: Element>(
        &self,
        q: &impl Launcher,
        table: &View<usize, 1>,
        to: Pairs<K, V>,
        from: (&View<K, 1>, &View<V, 1>),
        shift: u32,
    ) -> Result<()>;
}

/// None waits. Each needs room for a copy of what it sorts, and changes nothing if there is none.
impl Queue {
    /// Sorts numbers in ascending order. -0 is below +0. Every NaN goes last, whatever its sign: all of them count as
    /// one key, and keep their bits and their order.
    pub fn sort<K: Number>(&self, keys: &mut View<K, 1>) -> Result<()> {
        sort(self, keys)
    }

    /// Sorts the keys as [`sort`](Self::sort) does, and moves each value with its key. Equal keys keep their order.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let mut depth = Array::from_slice(&q, "depth", [4], &[0.5, -2.0, 0.5, 0.25])?;
    /// let mut order = Array::from_fn(&q, "order", [4], kernel!(|[i]| i))?;
    /// q.sort_by_key(&mut depth, &mut order)?;
    /// assert_eq!(order.to_vec()?, [1, 3, 0, 2]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn sort_by_key<K: Number, V: Element>(&self, keys: &mut View<K, 1>, values: &mut View<V, 1>) -> Result<()> {
        sort_by_low_bits(self, keys, values, K::SORT_BITS)
    }

    /// As [`sort_by_key`](Self::sort_by_key), for integers that lie in a range. A sort takes a pass for each byte of its
    /// keys, and this one leaves out the high bytes that the whole range shares.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let mut cell = Array::from_slice(&q, "cell", [3], &[700usize, 2, 41])?;
    /// let mut mass = Array::from_slice(&q, "mass", [3], &[1.0, 2.0, 3.0])?;
    /// q.sort_by_key_in(&mut cell, &mut mass, 0..1000)?; // two passes, and not eight
    /// assert_eq!(mass.to_vec()?, [2.0, 3.0, 1.0]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths differ. A key outside the range is a fault.
    pub fn sort_by_key_in<K: Number + Ord, V: Element>(
        &self,
        keys: &mut View<K, 1>,
        values: &mut View<V, 1>,
        range: Range<K>,
    ) -> Result<()> {
        sort_in_range(self, keys, values, range)
    }
}

pub(super) fn sort<K: Number>(q: &impl Launcher, keys: &mut View<K, 1>) -> Result<()> {
    let mut nothing = q.temporary::<(), 1>(keys.label(), [keys.len()])?;
    sort_by_low_bits(q, keys, &mut nothing, K::SORT_BITS)
}

pub(super) fn sort_in_range<K: Number, V: Element>(
    q: &impl Launcher,
    keys: &mut View<K, 1>,
    values: &mut View<V, 1>,
    Range { start, end }: Range<K>,
) -> Result<()> {
    check_lengths("sort", keys, values)?;
    let check = kernel!(|i: usize| {
        let key = keys[i];
        assert!((start <= key) & (key < end), "key {i} is {key}, which is outside {start}..{end}; widen that range");
    });
    q.each("sort: check the range", 0..keys.len(), check)?;
    let differing = start.to_sort_bits() ^ end.to_sort_bits().saturating_sub(1);
    sort_by_low_bits(q, keys, values, K::SORT_BITS.min(u64::BITS - differing.leading_zeros()))
}

/// The keys must agree in their other bits.
pub(super) fn sort_by_low_bits<K: Number, V: Element>(
    q: &impl Launcher,
    keys: &mut View<K, 1>,
    values: &mut View<V, 1>,
    bits: u32,
) -> Result<()> {
    check_lengths("sort", keys, values)?;
    let queue = q.queue();
    // A larger tile writes longer runs. These keep a team's scratch near the 48 KiB that most GPUs have, or within
    // 64 KiB where a GPU has that and the keys give each of its processors a few tiles.
    if keys.len() < 2 {
        Ok(())
    } else if queue.is_host() || queue.backend().largest_team() < tiles::THREADS {
        sort_in::<Chunks, K, V>(q, (keys, values), bits)
    } else if const { size_of::<K>() > 4 } {
        sort_in::<Tiles<12>, K, V>(q, (keys, values), bits)
    } else if const { V::WORDS > 0 } {
        sort_in::<Tiles<16>, K, V>(q, (keys, values), bits)
    } else if keys.len() >= MANY_KEYS && queue.device().limits().fast_scratch >= Some(64 << 10) {
        sort_in::<Tiles<40>, K, V>(q, (keys, values), bits)
    } else {
        sort_in::<Tiles<24>, K, V>(q, (keys, values), bits)
    }
}

fn sort_in<P: Parts, K: Number, V: Element>(q: &impl Launcher, (keys, values): Pairs<K, V>, bits: u32) -> Result<()> {
    let len = keys.len();
    let passes = bits.div_ceil(DIGIT_BITS);
    let parts = P::new(len);
    let mut table = q.temporary("sort", [DIGITS * parts.parts()])?;
    let mut spare = (q.temporary(keys.label(), [len])?, q.temporary(values.label(), [len])?);
    let mut from = (keys, values);
    let mut to = (&mut *spare.0, &mut *spare.1);
    for shift in (0..passes).map(|pass| pass * DIGIT_BITS) {
        parts.count(q, &mut table, from.0, shift)?;
        scan::in_place(q, Sum, &mut table)?;
        parts.distribute(q, &table, (to.0, to.1), (from.0, from.1), shift)?;
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        q.assign(to.0, from.0).and_then(|()| q.assign(to.1, from.1))?;
    }
    Ok(())
}
