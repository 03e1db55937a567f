//! Conversions to and from the matrices of `sprs`.

use super::Csr;
use super::pattern::check_size;
use crate::scalar::Scalar;
use granum::{Result, prelude::*};
use sprs::{CsMat, CsMatViewI, SpIndex};

/// These need the feature `sprs-0_11`.
impl<T: Scalar> Csr<T> {
    /// A copy of `matrix.view()`, which may have compressed rows or columns, and indices of any type.
    ///
    /// # Errors
    /// If a value is not finite, or a count needs more than 32 bits.
    pub fn from_sprs<I: SpIndex, P: SpIndex>(q: &Queue, label: &str, matrix: CsMatViewI<T, I, P>) -> Result<Self> {
        let shape = [matrix.rows(), matrix.cols()];
        let entries = matrix.nnz();
        check_size(label, shape, entries)?;
        let starts: Vec<u32> = matrix.proper_indptr().iter().map(|start| start.index() as u32).collect();
        let indices: Vec<u32> = matrix.indices().iter().map(|index| index.index() as u32).collect();
        // Compressed columns are the compressed rows of the transpose.
        let stored = Csr::from_parts(
            q,
            label,
            [matrix.outer_dims(), matrix.inner_dims()],
            Array::from_slice(q, label, [starts.len()], &starts)?,
            Array::from_slice(q, label, [entries], &indices)?,
            Array::from_slice(q, label, [entries], matrix.data())?,
        )?;
        if matrix.is_csr() { Ok(stored) } else { stored.mirrored(q, label, false) }
    }

    /// A copy in the host's memory, with compressed rows.
    pub fn to_sprs(&self) -> Result<CsMat<T>> {
        let widened = |indices: &View<u32, 1>| -> Result<Vec<usize>> {
            Ok(indices.to_vec()?.into_iter().map(|index| index as usize).collect())
        };
        let starts = widened(self.row_starts())?;
        let indices = widened(self.column_indices())?;
        Ok(CsMat::new((self.rows(), self.columns()), starts, indices, self.values().to_vec()?))
    }
}
