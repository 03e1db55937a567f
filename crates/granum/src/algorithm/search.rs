//! Finding and counting.

use crate::array::View;
use crate::error::Result;
use crate::language::{Body, Element, Integer, Kernel, Number};
use crate::policy::Policy;
use crate::queue::Queue;
use crate::reducer::{Min, Sum};
use granum_macros::{device, kernel};
use std::ops::Range;

/// These wait, and run the kernel for every index.
impl Queue {
    /// The number of indices for which the kernel holds.
    pub fn count<P: Policy>(
        &self,
        label: &str,
        policy: P,
        mut holds: Kernel<P::Index, bool, impl Body<P::Index, bool>>,
    ) -> Result<usize>
    where
        P::Index: Element,
    {
        self.parallel_reduce(label, policy, Sum, kernel!(|at| holds.call(at) as usize))
    }

    /// The lowest index for which the kernel holds.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let x = Array::from_slice(&q, "x", [4], &[1.0, f64::NAN, 2.0, f64::NAN])?;
    /// assert_eq!(q.find("bad", 0..4, kernel!(|i| x[i].is_nan()))?, Some(1));
    /// assert_eq!(q.count("bad", 0..4, kernel!(|i| x[i].is_nan()))?, 2);
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn find<I: Integer>(
        &self,
        label: &str,
        range: Range<I>,
        mut holds: Kernel<I, bool, impl Body<I, bool>>,
    ) -> Result<Option<I>> {
        let end = range.end;
        let lowest = self.parallel_reduce(label, range, Min, kernel!(|i| if holds.call(i) { i } else { end }))?;
        Ok((lowest < end).then_some(lowest))
    }
}

/// The first number of the range for which `is_before` does not hold, if it holds for a first part alone.
#[device]
pub(super) fn bisect(range: Range<usize>, mut is_before: impl FnMut(usize) -> bool) -> usize {
    let Range { mut start, mut end } = range;
    while start < end {
        let middle = start + (end - start) / 2;
        if is_before(middle) { start = middle + 1 } else { end = middle }
    }
    start
}

#[device]
impl<T: Element> View<T, 1> {
    /// The number of elements for which `holds` is true, in a kernel. They must all come before the others.
    pub fn partition_point(&self, mut holds: impl FnMut(T) -> bool) -> usize {
        bisect(0..self.len(), |i| holds(self[i]))
    }
}

#[device]
impl<T: Number> View<T, 1> {
    /// The first position of `key`, in a kernel, or else the position at which it belongs. The view must be in the
    /// order of [`Queue::sort`], in which -0 and +0 differ, and any NaN finds the first NaN.
    pub fn binary_search(&self, key: T) -> Result<usize, usize> {
        let bits = key.to_sort_bits();
        let at = self.partition_point(|element| element.to_sort_bits() < bits);
        if at < self.len() && self[at].to_sort_bits() == bits { Ok(at) } else { Err(at) }
    }
}
