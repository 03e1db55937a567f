//! Rows of different lengths.

use crate::array::{Array, Slice, SliceMut, View};
use crate::error::Result;
use crate::language::{Body, Element, Kernel};
use crate::pattern::{Loan, Owner};
use crate::queue::Queue;
use crate::reducer::Reducer;
use granum_macros::{DeviceType, device, kernel};
use std::ops::Range;

/// Rows of different lengths, one after another in one array.
///
/// ```
/// # use granum::{Ragged, prelude::*};
/// # let q = Queue::auto()?;
/// let mut triangle = Ragged::<usize>::zeros(&q, "triangle", 3, kernel!(|row| row + 1))?;
/// q.parallel_for("fill", 0..3, kernel!(|i| {
///     let mut row = triangle.row_mut(i);
///     (0..row.len()).for_each(|j| row[j] = 10 * i + j);
/// }))?;
/// assert_eq!(triangle.to_vecs()?, [vec![0], vec![10, 11], vec![20, 21, 22]]);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias = "StaticCrsGraph")]
#[derive(Debug, DeviceType)]
pub struct Ragged<T: Element> {
    offsets: Array<usize, 1>,
    values: Array<T, 1>,
}

/// Lengths that overflow must not add up to an array that fits.
#[derive(DeviceType)]
struct SaturatingSum;

#[device]
impl Reducer<usize> for SaturatingSum {
    const ROUNDS_F32: bool = false;

    fn identity(&self) -> usize {
        0
    }

    fn join(&self, a: usize, b: usize) -> usize {
        a.saturating_add(b)
    }
}

/// For the host.
impl<T: Element> Ragged<T> {
    /// Rows of zeroes, whose lengths the kernel gives. It waits for their sum.
    pub fn zeros(
        q: &Queue,
        label: &str,
        rows: usize,
        mut len: Kernel<usize, usize, impl Body<usize, usize>>,
    ) -> Result<Self> {
        let lengths = kernel!(|[row]: [usize; 1]| if row < rows { len.call(row) } else { 0 });
        let mut offsets = Array::from_fn(q, label, [rows.saturating_add(1)], lengths)?;
        q.scan_in_place(SaturatingSum, &mut offsets)?;
        Ok(Ragged { values: Array::zeros(q, label, [offsets.slice(rows).get()?])?, offsets })
    }

    /// A copy of these rows.
    pub fn from_rows(q: &Queue, label: &str, rows: &[impl AsRef<[T]>]) -> Result<Self> {
        let mut offsets = vec![0];
        let mut values = Vec::new();
        for row in rows {
            values.extend_from_slice(row.as_ref());
            offsets.push(values.len());
        }
        Ok(Ragged {
            offsets: Array::from_slice(q, label, [offsets.len()], &offsets)?,
            values: Array::from_slice(q, label, [values.len()], &values)?,
        })
    }

    /// A copy of the rows.
    pub fn to_vecs(&self) -> Result<Vec<Vec<T>>> {
        let values = self.values.to_vec()?;
        Ok(self.offsets.to_vec()?.windows(2).map(|ends| values[ends[0]..ends[1]].to_vec()).collect())
    }
}

/// For kernels. The host may call those that read no element.
#[device]
impl<T: Element> Ragged<T> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where each row begins among the [`values`](Self::values), and then where the last one ends.
    pub fn offsets(&self) -> &View<usize, 1> {
        &self.offsets
    }

    /// The elements of all rows.
    pub fn values(&self) -> &View<T, 1> {
        &self.values
    }

    /// As [`values`](Self::values), but mutably.
    pub fn values_mut(&mut self) -> &mut View<T, 1> {
        &mut self.values
    }

    /// The positions of a row among the values.
    pub fn range(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// The elements of a row.
    pub fn row(&self, row: usize) -> Slice<'_, T, 1> {
        self.values.slice(self.range(row))
    }

    /// As [`row`](Self::row), but mutably.
    pub fn row_mut(&mut self, row: usize) -> SliceMut<'_, T, 1> {
        let range = self.range(row);
        self.values.slice_mut(range)
    }
}

impl<T: Element> Owner for Ragged<T> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        self.offsets.allocations(visit);
        self.values.allocations(visit);
    }
}
