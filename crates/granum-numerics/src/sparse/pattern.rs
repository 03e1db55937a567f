//! Where the entries of a matrix are, whatever they hold.

use crate::error::invalid;
use granum::{Result, device, prelude::*};
use std::ops::Range;

/// The most rows, columns or entries, since indices have 32 bits.
pub(super) const LIMIT: usize = u32::MAX as usize;

/// Compressed rows. The starts ascend from 0 to the number of entries, and the columns of a row ascend strictly.
#[derive(Debug, DeviceType)]
pub(super) struct Pattern {
    /// Its label is that of the matrix, because a device type cannot hold a string.
    pub row_starts: Array<u32, 1>,
    pub column_indices: Array<u32, 1>,
    pub columns: usize,
    /// That of the [`Assembly`](super::Assembly) which has made it.
    pub fingerprint: Option<u64>,
}

#[device]
impl Pattern {
    pub fn rows(&self) -> usize {
        self.row_starts.len() - 1
    }

    pub fn range(&self, row: usize) -> Range<usize> {
        self.row_starts[row] as usize..self.row_starts[row + 1] as usize
    }

    pub fn column(&self, entry: usize) -> usize {
        self.column_indices[entry] as usize
    }

    pub fn position(&self, row: usize, column: usize) -> Option<usize> {
        let range = self.range(row);
        let end = range.end;
        let entry = range.start + self.column_indices.slice(range).partition_point(|other| (other as usize) < column);
        if entry < end && self.column(entry) == column { Some(entry) } else { None }
    }

    pub fn position_or_fault(&self, row: usize, column: usize) -> usize {
        match self.position(row, column) {
            Some(entry) => entry,
            None => panic!("the pattern has no entry in row {row} and column {column}; assemble it with a zero there"),
        }
    }
}

impl Pattern {
    /// Checks all that the type promises.
    pub fn new(
        q: &Queue,
        label: &str,
        [rows, columns]: [usize; 2],
        row_starts: Array<u32, 1>,
        column_indices: Array<u32, 1>,
    ) -> Result<Pattern> {
        check_size(label, [rows, columns], column_indices.len())?;
        if row_starts.len() != rows + 1 {
            return Err(invalid(format!(
                "{label:?} has {rows} rows and {} row starts in {:?}; give one for each row, and then the \
                 number of entries",
                row_starts.len(),
                row_starts.label(),
            )));
        }
        let mut pattern = Pattern { row_starts, column_indices, columns, fingerprint: None };
        pattern.check_starts(q, label)?;
        pattern.check_columns(q, label)?;
        if pattern.label() != label {
            let starts = &pattern.row_starts;
            pattern.row_starts = Array::from_fn(q, label, starts.shape(), kernel!(|[row]| starts[row]))?;
        }
        Ok(pattern)
    }

    pub fn label(&self) -> &str {
        self.row_starts.label()
    }

    fn check_starts(&self, q: &Queue, label: &str) -> Result<()> {
        let starts = &self.row_starts;
        let rows = self.rows();
        let entries = self.entries();
        let is_wrong = kernel!(|row: usize| {
            let start = starts[row] as usize;
            let is_in_order = if row == 0 { start == 0 } else { start >= starts[row - 1] as usize };
            !is_in_order | (start > entries) | (row == rows) & (start != entries)
        });
        match q.find("sparse: check starts", 0..rows + 1, is_wrong)? {
            None => Ok(()),
            Some(row) => Err(invalid(format!(
                "element {row} of {:?} is {}; the row starts of {label:?} must rise from 0 to its {entries} entries",
                starts.label(),
                starts.slice(row).get()?,
            ))),
        }
    }

    fn check_columns(&self, q: &Queue, label: &str) -> Result<()> {
        let first_wrong = kernel!(|row: usize| {
            let mut least = 0;
            for entry in self.range(row) {
                let column = self.column(entry);
                if (column < least) | (column >= self.columns) {
                    return (entry as u64) << 32 | row as u64;
                }
                least = column + 1;
            }
            u64::MAX
        });
        let found = q.parallel_reduce("sparse: check columns", 0..self.rows(), Min, first_wrong)?;
        if found == u64::MAX {
            return Ok(());
        }
        let entry = (found >> 32) as usize;
        let row = found as u32;
        let column = self.column_indices.slice(entry).get()?;
        let place = format!("element {entry} of {:?}, in row {row}, is {column}", self.column_indices.label());
        Err(invalid(if column as usize >= self.columns {
            format!("{place}, and {label:?} has {} columns; count them from 0", self.columns)
        } else {
            format!("{place}, and the columns in a row of {label:?} must rise; `from_triplets` takes any order")
        }))
    }

    pub fn entries(&self) -> usize {
        self.column_indices.len()
    }

    /// The row of each entry.
    pub fn row_indices(&self, q: &Queue, label: &str) -> Result<Array<u32, 1>> {
        let mut indices = Array::zeros(q, label, [self.entries()])?;
        let fill = kernel!(|row: usize| {
            for entry in self.range(row) {
                indices[entry] = row as u32;
            }
        });
        q.parallel_for("sparse: rows of entries", 0..self.rows(), fill)?;
        Ok(indices)
    }
}

pub(super) fn check_size(label: &str, [rows, columns]: [usize; 2], entries: usize) -> Result<()> {
    if rows.max(columns).max(entries) <= LIMIT {
        return Ok(());
    }
    Err(invalid(format!(
        "{label:?} would have {rows} rows, {columns} columns and {entries} entries, and the limit of each is {LIMIT}; \
         divide it into several matrices"
    )))
}
