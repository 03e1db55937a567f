//! A list that kernels append to.

use crate::array::{Array, Slice, SliceMut};
use crate::error::Result;
use crate::language::Element;
use crate::pattern::{Loan, Owner};
use crate::queue::Queue;
use granum_macros::{DeviceType, device};

/// A list of a fixed capacity, to which all threads of a kernel may append at once. The order varies from run to run.
///
/// ```
/// # use granum::{BoundedVec, prelude::*};
/// # let q = Queue::auto()?;
/// let mut hits = BoundedVec::new(&q, "hits", 4)?;
/// loop {
///     q.parallel_for("search", 0..100, kernel!(|i: u32| if i % 9 == 0 { _ = hits.push(i) }))?;
///     match hits.pushes()? {
///         needed if needed > hits.capacity() => hits = BoundedVec::new(&q, "hits", needed)?,
///         _ => break,
///     }
/// }
/// q.sort(&mut hits.as_mut_slice()?)?;
/// assert_eq!(hits.as_slice()?.to_vec()?[..3], [0, 9, 18]);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Debug, DeviceType)]
pub struct BoundedVec<T: Element> {
    items: Array<T, 1>,
    pushes: Array<usize, 0>,
}

/// For the host. They run on the queue that made the list.
impl<T: Element> BoundedVec<T> {
    /// An empty list.
    pub fn new(q: &Queue, label: &str, capacity: usize) -> Result<Self> {
        Ok(BoundedVec { items: Array::zeros(q, label, [capacity])?, pushes: Array::zeros(q, label, [])? })
    }

    /// Removes every item.
    pub fn clear(&mut self) -> Result<()> {
        // No item counts any more, so it does not matter whether a fault has left some unwritten.
        self.pushes.fill(0).map(|()| self.items.allocation().salvage())
    }

    /// How many items were pushed, those that found no room included. It waits.
    pub fn pushes(&self) -> Result<usize> {
        self.pushes.get()
    }

    /// The items that found room. It waits for their number.
    pub fn as_slice(&self) -> Result<Slice<'_, T, 1>> {
        Ok(self.items.slice(..self.pushes()?.min(self.capacity())))
    }

    /// As [`as_slice`](Self::as_slice), but mutably.
    pub fn as_mut_slice(&mut self) -> Result<SliceMut<'_, T, 1>> {
        let len = self.pushes()?.min(self.capacity());
        Ok(self.items.slice_mut(..len))
    }
}

/// For kernels.
#[device]
impl<T: Element> BoundedVec<T> {
    /// The most items. The host may ask too.
    pub fn capacity(&self) -> usize {
        self.items.len()
    }

    /// Appends an item atomically, and returns its position, or `None` if the list is full.
    pub fn push(&mut self, item: T) -> Option<usize> {
        let at = self.pushes.atomic_add([], 1);
        if at < self.items.len() {
            self.items[at] = item;
        }
        (at < self.items.len()).then_some(at)
    }
}

impl<T: Element> Owner for BoundedVec<T> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        self.items.allocations(visit);
        self.pushes.allocations(visit);
    }
}
