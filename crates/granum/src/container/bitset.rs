//! A set of indices, with a bit for each.

use crate::array::Array;
use crate::error::Result;
use crate::pattern::{Loan, Owner};
use crate::queue::Queue;
use crate::reducer::Sum;
use granum_macros::{DeviceType, device, kernel};

const WORD_BITS: usize = u32::BITS as usize;

/// A set of indices below a bound, which all threads of a kernel may change at once.
///
/// ```
/// # use granum::{Bitset, prelude::*};
/// # let q = Queue::auto()?;
/// let mut seen = Bitset::new(&q, "seen", 100)?;
/// let distinct = q.count("squares", 0..100usize, kernel!(|i| seen.insert(i * i % 10)))?;
/// assert_eq!((distinct, seen.to_vec()?), (6, vec![0, 1, 4, 5, 6, 9]));
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Debug, DeviceType)]
pub struct Bitset {
    words: Array<u32, 1>,
    capacity: usize,
}

/// For the host. They run on the queue that made the set.
impl Bitset {
    /// An empty set for the indices `0..capacity`.
    pub fn new(q: &Queue, label: &str, capacity: usize) -> Result<Bitset> {
        Ok(Bitset { words: Array::zeros(q, label, [capacity.div_ceil(WORD_BITS)])?, capacity })
    }

    /// Removes every index.
    pub fn clear(&mut self) -> Result<()> {
        self.words.fill(0)
    }

    /// The number of indices in the set. It waits.
    pub fn count(&self) -> Result<usize> {
        let ones = kernel!(|word: usize| self.words[word].count_ones() as usize);
        self.words.queue().parallel_reduce(self.words.label(), 0..self.words.len(), Sum, ones)
    }

    /// The indices in the set, in ascending order.
    pub fn to_vec(&self) -> Result<Vec<usize>> {
        let words = self.words.to_vec()?;
        Ok((0..self.capacity).filter(|index| words[index / WORD_BITS] >> (index % WORD_BITS) & 1 == 1).collect())
    }
}

/// For kernels. An index that is not below the capacity is a fault.
#[device]
impl Bitset {
    /// The bound on the indices. The host may ask too.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Adds an index atomically, and returns whether it was new.
    pub fn insert(&mut self, index: usize) -> bool {
        let bit = self.bit(index);
        self.words.atomic_or(index / WORD_BITS, bit) & bit == 0
    }

    /// Removes an index atomically, and returns whether it was there.
    pub fn remove(&mut self, index: usize) -> bool {
        let bit = self.bit(index);
        self.words.atomic_and(index / WORD_BITS, !bit) & bit != 0
    }

    /// Whether the index is in the set. In a kernel that also changes the set, this is a race.
    pub fn contains(&self, index: usize) -> bool {
        let bit = self.bit(index);
        self.words[index / WORD_BITS] & bit != 0
    }

    fn bit(&self, index: usize) -> u32 {
        assert!(
            index < self.capacity,
            "index {index} is out of bounds for a bitset whose capacity is {}",
            self.capacity
        );
        1 << (index % WORD_BITS)
    }
}

impl Owner for Bitset {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        self.words.allocations(visit);
    }

    fn parameters(&self) -> Vec<isize> {
        vec![self.capacity as isize]
    }
}
