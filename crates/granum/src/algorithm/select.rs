//! Picking and moving elements. A test runs once for each element, and the order of the elements is kept.

use super::launcher::Launcher;
use crate::array::{Array, View};
use crate::error::Result;
use crate::language::{Body, Element, Kernel, Number};
use crate::queue::Queue;
use crate::random::Rng;
use crate::reducer::Sum;
use granum_macros::kernel;

/// The outcome of a test for each index.
struct Marks {
    is_marked: Array<u8, 1>,
    count: usize,
}

impl Marks {
    fn new(q: &Queue, label: &str, len: usize, mut test: Kernel<usize, bool, impl Body<usize, bool>>) -> Result<Marks> {
        let mut is_marked = Array::unwritten(q, label, [len])?;
        let mark = kernel!(|i: usize| {
            let holds = test.call(i);
            is_marked[i] = holds as u8;
            holds as usize
        });
        let count = q.parallel_reduce(label, 0..len, Sum, mark)?;
        Ok(Marks { is_marked, count })
    }

    /// The marked elements, and after them the others if `len` has room for them.
    fn gather<T: Element>(&self, q: &Queue, label: &str, from: &View<T, 1>, len: usize) -> Result<Array<T, 1>> {
        let is_marked = &self.is_marked;
        let count = self.count;
        Array::filled(q, label, [len], |to| {
            let place = kernel!(|i: usize, before: usize| {
                let at = if is_marked[i] == 1 { before } else { count + (i - before) };
                if at < len {
                    to[at] = from[i];
                }
            });
            q.scan_without_total(label, from.len(), Sum, kernel!(|i| is_marked[i] as usize), place)
        })
    }
}

impl Queue {
    /// A new array of the elements for which `keep` holds, in their order. This waits for their number.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let x = Array::from_slice(&q, "x", [5], &[3, -1, 4, -1, 5])?;
    /// assert_eq!(q.copy_if("positive", &x, kernel!(|x| x > 0))?.to_vec()?, [3, 4, 5]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn copy_if<T: Element>(
        &self,
        label: &str,
        from: &View<T, 1>,
        mut keep: Kernel<T, bool, impl Body<T, bool>>,
    ) -> Result<Array<T, 1>> {
        let marks = Marks::new(self, label, from.len(), kernel!(|i| keep.call(from[i])))?;
        marks.gather(self, label, from, marks.count)
    }

    /// Moves the elements for which `is_first` holds in front of the others, and returns their number. Both groups keep
    /// their order. If the kernel faults, nothing moves.
    pub fn partition<T: Element>(
        &self,
        label: &str,
        values: &mut View<T, 1>,
        mut is_first: Kernel<T, bool, impl Body<T, bool>>,
    ) -> Result<usize> {
        let marks = Marks::new(self, label, values.len(), kernel!(|i| is_first.call(values[i])))?;
        let parted = marks.gather(self, label, values, values.len())?;
        self.copy(values, &parted).map(|()| marks.count)
    }

    /// A new array with the first of each run of equal numbers, as `dedup` leaves them. This waits for their number.
    pub fn unique<T: Number>(&self, label: &str, from: &View<T, 1>) -> Result<Array<T, 1>> {
        let marks = Marks::new(self, label, from.len(), kernel!(|i| super::runs::begins_run(from, i)))?;
        marks.gather(self, label, from, marks.count)
    }

    /// Reverses the order of the elements. It does not wait.
    pub fn reverse<T: Element>(&self, values: &mut View<T, 1>) -> Result<()> {
        reverse(self, values)
    }

    /// Puts the elements in a random order, which depends on the seed and on their number alone. It does not wait, and
    /// needs room for a copy and for 16 bytes an element.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let mut deck = Array::from_fn(&q, "deck", [52], kernel!(|[card]| card))?;
    /// q.shuffle(&mut deck, 7)?;
    /// assert!(!deck.to_vec()?.is_sorted());
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn shuffle<T: Element>(&self, values: &mut View<T, 1>, seed: u64) -> Result<()> {
        /// Keeps these streams apart from those that a program numbers from zero.
        const STREAM: u64 = u64::from_be_bytes(*b"shuffle ");
        let draw = kernel!(|[i]: [usize; 1]| Rng::new(seed, [STREAM, i as u64]).next_u64());
        self.sort_by_key(&mut *Array::from_fn(self, "shuffle", values.shape(), draw)?, values)
    }
}

pub(super) fn reverse<T: Element>(q: &impl Launcher, values: &mut View<T, 1>) -> Result<()> {
    let half = values.len() / 2;
    let last = values.len().div_ceil(2).saturating_sub(1);
    let (mut low, mut high) = values.split_at_mut(0, half);
    q.each("reverse", 0..half, kernel!(|i: usize| std::mem::swap(&mut low[i], &mut high[last - i])))
}
