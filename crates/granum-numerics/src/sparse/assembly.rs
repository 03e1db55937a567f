//! Makes a matrix of triplets: a row, a column and a value each.

use super::Csr;
use super::csr::{check_one_each, check_values};
use super::pattern::{Pattern, check_size};
use crate::error::invalid;
use crate::launcher::Launcher;
use crate::scalar::Scalar;
use granum::{Arrays, Result, device, prelude::*};

/// Which triplets make up each entry of a matrix. With it, [`Csr::refill`] takes new values in one pass.
#[derive(Debug, DeviceType)]
pub struct Assembly {
    /// The triplets, sorted stably by row and column.
    order: Array<u32, 1>,
    /// Where those of each entry begin in `order`, and then where the last ones end.
    starts: Array<u32, 1>,
    /// A hash of the entries' rows and columns.
    fingerprint: u64,
}

/// A number that sorts as the entries of a matrix do.
#[device]
fn key(row: u32, column: u32) -> u64 {
    (row as u64) << 32 | column as u64
}

#[device]
pub(super) fn row_of_key(key: u64) -> usize {
    (key >> 32) as usize
}

/// Numbers that sort as keys do, in as few bits as a matrix needs. That spares a sort some of its passes.
#[derive(Clone, Copy, DeviceType)]
pub(super) struct Places {
    column_bits: u32,
    end: u64,
}

impl Places {
    pub fn new([rows, columns]: [usize; 2]) -> Places {
        let column_bits = (columns as u64).next_power_of_two().ilog2();
        Places { column_bits, end: (rows as u64) << column_bits }
    }
}

#[device]
impl Places {
    pub fn of(self, row: u32, column: u32) -> u64 {
        (row as u64) << self.column_bits | column as u64
    }

    fn key(self, place: u64) -> u64 {
        let row = (place >> self.column_bits) as u32;
        key(row, (place ^ self.of(row, 0)) as u32)
    }
}

impl Assembly {
    /// What to lend a [`Graph`](granum::Graph) that has recorded a refill, beside the matrix and the values.
    pub fn arrays(&self) -> impl Arrays + '_ {
        (&self.order, &self.starts)
    }

    /// Takes the [place](Places::of) of each triplet, and also gives the [`key`] of each entry.
    pub(super) fn of_places(
        q: &Queue,
        label: &str,
        matrix: Places,
        mut places: Array<u64, 1>,
    ) -> Result<(Assembly, Array<u64, 1>)> {
        let triplets = places.len();
        let mut order = Array::from_fn(q, label, [triplets], kernel!(|[k]| k as u32))?;
        let descends = kernel!(|k: usize| places[k] < places[k - 1]);
        if q.parallel_reduce("sparse: check order", 1..triplets, Any, descends)? {
            q.sort_by_key_in(&mut places, &mut order, 0..matrix.end)?;
        }
        let numbers = Array::from_fn(q, label, [triplets + 1], kernel!(|[k]| k as u32))?;
        let begins_entry =
            kernel!(|k: u32| k == 0 || k as usize == triplets || places[k as usize] != places[k as usize - 1]);
        let starts = q.copy_if(label, &numbers, begins_entry)?;
        let distinct = Array::from_fn(
            q,
            label,
            [starts.len() - 1],
            kernel!(|[entry]| matrix.key(places[starts[entry] as usize])),
        )?;
        Ok((Assembly { order, starts, fingerprint: 0 }, distinct))
    }

    /// Checks the indices, and also gives the pattern.
    pub(super) fn of_indices(
        q: &Queue,
        label: &str,
        shape: [usize; 2],
        rows: &View<u32, 1>,
        columns: &View<u32, 1>,
    ) -> Result<(Assembly, Pattern)> {
        check_one_each(label, columns, rows)?;
        check_size(label, shape, rows.len())?;
        check_indices(q, label, shape[0], "rows", rows)?;
        check_indices(q, label, shape[1], "columns", columns)?;
        let matrix = Places::new(shape);
        let places = Array::from_fn(q, label, [rows.len()], kernel!(|[k]| matrix.of(rows[k], columns[k])))?;
        let (mut assembly, keys) = Assembly::of_places(q, label, matrix, places)?;
        let hash = kernel!(|entry: usize| Rng::new(0, [keys[entry], 0]).next_u64());
        assembly.fingerprint = q.parallel_reduce("sparse: fingerprint", 0..keys.len(), Sum, hash)?;
        let start = kernel!(|[row]: [usize; 1]| keys.partition_point(|key| row_of_key(key) < row) as u32);
        let pattern = Pattern {
            row_starts: Array::from_fn(q, label, [shape[0] + 1], start)?,
            column_indices: Array::from_fn(q, label, [keys.len()], kernel!(|[entry]| keys[entry] as u32))?,
            columns: shape[1],
            fingerprint: Some(assembly.fingerprint),
        };
        Ok((assembly, pattern))
    }

    pub(super) fn check<V: Element>(&self, pattern: &Pattern, values: &View<V, 1>) -> Result<()> {
        let label = pattern.label();
        if pattern.fingerprint != Some(self.fingerprint) {
            return Err(invalid(format!(
                "{label:?} was not assembled with the pattern of the assembly of {:?}; use the one that was made with it",
                self.order.label(),
            )));
        } else if values.len() != self.order.len() {
            return Err(invalid(format!(
                "{label:?} was made of {} triplets, and {:?} has {} elements; give one value for each",
                self.order.len(),
                values.label(),
                values.len(),
            )));
        }
        Ok(())
    }
}

#[device]
impl Assembly {
    /// Adds the triplets of an entry in the order in which they were given.
    pub(super) fn sum<T: Scalar>(&self, entry: usize, mut value: impl FnMut(usize) -> T) -> T {
        let first = self.starts[entry] as usize;
        let mut sum = value(self.order[first] as usize);
        for k in first + 1..self.starts[entry + 1] as usize {
            sum += value(self.order[k] as usize);
        }
        sum
    }
}

fn check_indices(q: &Queue, label: &str, count: usize, things: &str, indices: &View<u32, 1>) -> Result<()> {
    match q.find("sparse: check indices", 0..indices.len(), kernel!(|k: usize| indices[k] as usize >= count))? {
        None => Ok(()),
        Some(k) => Err(invalid(format!(
            "element {k} of {:?} is {}, and {label:?} has {count} {things}; count them from 0",
            indices.label(),
            indices.slice(k).get()?,
        ))),
    }
}

/// Triplets may come in any order. Those of one entry are added in the order in which they are given, so the result has
/// the same bits on every device.
impl<T: Scalar> Csr<T> {
    /// The matrix that has `values[k]` in the row `rows[k]` and the column `columns[k]`. This waits, and meanwhile
    /// needs up to 28 bytes for each triplet.
    ///
    /// # Errors
    /// If the lengths differ, an index lies outside, a value is not finite, or a count needs more than 32 bits.
    #[doc(alias("coo", "coo2crs"))]
    pub fn from_triplets(
        q: &Queue,
        label: &str,
        shape: [usize; 2],
        rows: &View<u32, 1>,
        columns: &View<u32, 1>,
        values: &View<T, 1>,
    ) -> Result<Self> {
        Ok(Self::assemble(q, label, shape, rows, columns, values)?.0)
    }

    /// As [`from_triplets`](Self::from_triplets), and also gives what [`refill`](Self::refill) needs.
    pub fn assemble(
        q: &Queue,
        label: &str,
        shape: [usize; 2],
        rows: &View<u32, 1>,
        columns: &View<u32, 1>,
        values: &View<T, 1>,
    ) -> Result<(Self, Assembly)> {
        check_one_each(label, values, rows)?;
        check_values(q, label, values)?;
        let (assembly, pattern) = Assembly::of_indices(q, label, shape, rows, columns)?;
        let zeros = Array::zeros(q, label, [pattern.entries()])?;
        let mut matrix = Self::new(q, label, pattern, zeros)?;
        matrix.refill(q, &assembly, values)?;
        // A sum of duplicates may have overflowed.
        check_values(q, label, &matrix.values)?;
        Ok((matrix, assembly))
    }

    /// Replaces the values with the sums of new triplets, which have the rows and columns of those that made the
    /// assembly. It does not wait, and so does not look for NaN.
    ///
    /// # Errors
    /// If the matrix was assembled with another pattern, or the number of values is not that of the assembly.
    #[doc(alias = "MatSetValuesCOO")]
    pub fn refill(&mut self, mut on: impl Launcher, assembly: &Assembly, values: &View<T, 1>) -> Result<()> {
        assembly.check(&self.pattern, values)?;
        let sums = &mut self.values;
        let entries = 0..sums.len();
        on.parallel_for("sparse: refill", entries, kernel!(|entry| sums[entry] = assembly.sum(entry, |k| values[k])))
    }
}
