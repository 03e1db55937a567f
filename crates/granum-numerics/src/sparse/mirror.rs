//! Copies of a pattern, for matrices whose values change.

use super::Csr;
use super::pattern::Pattern;
use crate::scalar::Scalar;
use granum::{Result, prelude::*};

impl<T: Scalar> Csr<T> {
    /// A matrix of zeros with the same pattern.
    pub(crate) fn zeros_like(&self, q: &Queue) -> Result<Self> {
        let label = self.label();
        let copy = |indices: &View<u32, 1>| {
            let mut copy = Array::zeros(q, label, indices.shape())?;
            copy.copy_from(indices).map(|()| copy)
        };
        let row_starts = copy(self.row_starts())?;
        let column_indices = copy(self.column_indices())?;
        let pattern = Pattern { row_starts, column_indices, ..self.pattern };
        Self::new(q, label, pattern, Array::zeros(q, label, [self.entries()])?)
    }
}

/// Gives the conjugate transpose of any matrix with one pattern, and transposes that only once.
pub(crate) struct Mirror<T: Scalar> {
    adjoint: Csr<T>,
    /// The position that each of its entries has in the matrix.
    origins: Array<u32, 1>,
}

impl<T: Scalar> Mirror<T> {
    pub fn new(q: &Queue, a: &Csr<T>) -> Result<Self> {
        let label = &format!("adjoint of {}", a.label());
        let (pattern, origins) = a.pattern.transposed(q, label)?;
        Ok(Mirror { adjoint: Csr::new(q, label, pattern, Array::zeros(q, label, origins.shape())?)?, origins })
    }

    /// That of the matrix with these values.
    pub fn of(&mut self, q: &Queue, values: &View<T, 1>) -> Result<&Csr<T>> {
        let origins = &self.origins;
        let mirrored = &mut self.adjoint.values;
        let gather = kernel!(|entry: usize| mirrored[entry] = values[origins[entry] as usize].conjugate());
        q.parallel_for("sparse: adjoint", 0..origins.len(), gather)?;
        Ok(&self.adjoint)
    }
}
