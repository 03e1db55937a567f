//! The matrix in compressed rows.

use super::pattern::Pattern;
use super::schedule::Schedule;
use crate::error::invalid;
use crate::scalar::Scalar;
use granum::{Arrays, Body, Kernel, Result, device, prelude::*};
use std::fmt::Debug;
use std::ops::Range;

/// A sparse matrix in compressed rows, which kernels can capture.
///
/// The columns of each row ascend, and none is there twice. The *pattern*, which is where the entries are, is fixed
/// when the matrix is made. Their values may change, and may be zero. Indices have 32 bits.
///
/// ```
/// # use granum::prelude::*;
/// # use granum_numerics::sparse::Csr;
/// # let q = Queue::auto()?;
/// let rows = Array::from_slice(&q, "rows", [3], &[1, 0, 1])?;
/// let columns = Array::from_slice(&q, "columns", [3], &[2, 0, 0])?;
/// let values = Array::from_slice(&q, "values", [3], &[0.5, -2.0, 4.0])?;
/// let a = Csr::<f64>::from_triplets(&q, "a", [2, 3], &rows, &columns, &values)?;
/// let row_norm = kernel!(|row| a.range(row).map(|entry| a.values()[entry].abs()).sum::<f64>());
/// assert_eq!(q.parallel_reduce("norm", 0..a.rows(), Max, row_norm)?, 4.5);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias("CrsMatrix", "csr_array"))]
#[derive(Debug, DeviceType)]
pub struct Csr<T: Scalar> {
    pub(super) pattern: Pattern,
    pub(super) values: Array<T, 1>,
    pub(super) schedule: Schedule,
}

/// For kernels. The host may call those that read no element.
#[device]
impl<T: Scalar> Csr<T> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.pattern.rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.pattern.columns
    }

    /// The positions of a row's entries among the [`column_indices`](Self::column_indices) and the
    /// [`values`](Self::values).
    pub fn range(&self, row: usize) -> Range<usize> {
        self.pattern.range(row)
    }

    /// Where each row begins, and then where the last one ends.
    pub fn row_starts(&self) -> &View<u32, 1> {
        &self.pattern.row_starts
    }

    /// The column of each entry.
    pub fn column_indices(&self) -> &View<u32, 1> {
        &self.pattern.column_indices
    }

    /// The value of each entry.
    pub fn values(&self) -> &View<T, 1> {
        &self.values
    }

    /// As [`values`](Self::values), but mutably.
    pub fn values_mut(&mut self) -> &mut View<T, 1> {
        &mut self.values
    }

    /// The position of an entry among the values, if the pattern has it.
    pub fn position(&self, row: usize, column: usize) -> Option<usize> {
        self.pattern.position(row, column)
    }

    /// The value of an entry, or zero outside the pattern. An index outside the matrix is a fault.
    pub fn get(&self, row: usize, column: usize) -> T {
        let columns = self.columns();
        assert!(column < columns, "column {column} is outside a matrix of {columns} columns");
        match self.position(row, column) {
            Some(entry) => self.values[entry],
            None => T::from_f64(0.0),
        }
    }

    /// Adds to an entry as `+=` does: no update is lost, and their order is open. Outside the pattern it is a fault.
    #[doc(alias("sumIntoValues", "MatSetValue"))]
    pub fn add(&mut self, row: usize, column: usize, value: T) {
        let entry = self.pattern.position_or_fault(row, column);
        self.values[entry] += value;
    }
}

impl<T: Scalar> Csr<T> {
    /// Takes over arrays that are in compressed rows already, and waits to check them.
    ///
    /// # Errors
    /// If a length is wrong, the starts do not rise from 0 to the number of entries, the columns of a row do not rise
    /// strictly or lie outside, or a value is not finite.
    pub fn from_parts(
        q: &Queue,
        label: &str,
        shape: [usize; 2],
        row_starts: Array<u32, 1>,
        column_indices: Array<u32, 1>,
        values: Array<T, 1>,
    ) -> Result<Self> {
        check_one_each(label, &values, &column_indices)?;
        let pattern = Pattern::new(q, label, shape, row_starts, column_indices)?;
        check_values(q, label, &values)?;
        Self::new(q, label, pattern, values)
    }

    pub(super) fn new(q: &Queue, label: &str, pattern: Pattern, values: Array<T, 1>) -> Result<Self> {
        Ok(Csr { schedule: Schedule::new(q, label, &pattern)?, pattern, values })
    }

    /// The row starts, the column indices and the values.
    pub fn into_parts(self) -> (Array<u32, 1>, Array<u32, 1>, Array<T, 1>) {
        (self.pattern.row_starts, self.pattern.column_indices, self.values)
    }

    /// The name in messages.
    pub fn label(&self) -> &str {
        self.pattern.label()
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.rows(), self.columns()]
    }

    /// The number of entries in the pattern.
    #[doc(alias = "nnz")]
    pub fn entries(&self) -> usize {
        self.values.len()
    }

    /// What to lend a [`Graph`](granum::Graph) whose launches read the matrix.
    pub fn arrays(&self) -> impl Arrays + '_ {
        (&self.pattern.row_starts, &self.pattern.column_indices, &self.values, &self.schedule.tiles)
    }

    /// What to lend a [`Graph`](granum::Graph) whose launches also change the values.
    pub fn arrays_mut(&mut self) -> impl Arrays + '_ {
        (&mut self.pattern.row_starts, &mut self.pattern.column_indices, &mut self.values, &mut self.schedule.tiles)
    }

    /// The main diagonal, with zeros where the pattern has no entry.
    pub fn diagonal(&self, q: &Queue) -> Result<Array<T, 1>> {
        let label = format!("diagonal of {}", self.label());
        Array::from_fn(q, &label, [self.rows().min(self.columns())], kernel!(|[row]| self.get(row, row)))
    }
}

/// A matrix needs as many `values` as `indices`.
pub(super) fn check_one_each<V: Element>(label: &str, values: &View<V, 1>, indices: &View<u32, 1>) -> Result<()> {
    if values.len() == indices.len() {
        return Ok(());
    }
    Err(invalid(format!(
        "{:?} has {} elements and {:?} has {}; give {label:?} one of each for every entry",
        values.label(),
        values.len(),
        indices.label(),
        indices.len(),
    )))
}

pub(super) fn check_values<T: Scalar>(q: &Queue, label: &str, values: &View<T, 1>) -> Result<()> {
    check_finite(q, label, values, kernel!(|k: usize| values[k].has_finite_parts()))
}

pub(super) fn check_finite<V: Element + Debug>(
    q: &Queue,
    label: &str,
    values: &View<V, 1>,
    mut is_finite: Kernel<usize, bool, impl Body<usize, bool>>,
) -> Result<()> {
    match q.find("sparse: check values", 0..values.len(), kernel!(|k: usize| !is_finite.call(k)))? {
        None => Ok(()),
        Some(k) => Err(invalid(format!(
            "element {k} of {:?} is {:?}; give {label:?} finite values",
            values.label(),
            values.slice(k).get()?
        ))),
    }
}
