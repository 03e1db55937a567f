//! Transposes.

use super::Csr;
use super::pattern::Pattern;
use crate::scalar::Scalar;
use granum::{Result, prelude::*};

impl Pattern {
    /// Also gives the position that each entry had before.
    pub fn transposed(&self, q: &Queue, label: &str) -> Result<(Pattern, Array<u32, 1>)> {
        // Binning is stable, so the rows within a column ascend.
        let bins = q.bin(label, self.entries(), self.columns, kernel!(|entry| self.column(entry)))?;
        let origins = bins.order;
        let rows = self.row_indices(q, label)?;
        let column_indices =
            Array::from_fn(q, label, origins.shape(), kernel!(|[entry]| rows[origins[entry] as usize]))?;
        Ok((Pattern { row_starts: bins.offsets, column_indices, columns: self.rows(), fingerprint: None }, origins))
    }
}

impl<T: Scalar> Csr<T> {
    /// The transpose, as a new matrix. This waits.
    pub fn transposed(&self, q: &Queue) -> Result<Self> {
        self.mirrored(q, &format!("transpose of {}", self.label()), false)
    }

    /// The conjugate transpose, as a new matrix. This waits.
    pub fn adjoint(&self, q: &Queue) -> Result<Self> {
        self.mirrored(q, &format!("adjoint of {}", self.label()), true)
    }

    pub(super) fn mirrored(&self, q: &Queue, label: &str, conjugates: bool) -> Result<Self> {
        let (pattern, origins) = self.pattern.transposed(q, label)?;
        let values = &self.values;
        let moved = kernel!(|[entry]: [usize; 1]| {
            let value = values[origins[entry] as usize];
            if conjugates { value.conjugate() } else { value }
        });
        Self::new(q, label, pattern, Array::from_fn(q, label, origins.shape(), moved)?)
    }
}
