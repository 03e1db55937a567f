//! The inverse of a matrix's diagonal, as a preconditioner.

use super::cycle::quotient;
use super::operator::{Operator, order_of};
use crate::error::{invalid, numerical};
use crate::scalar::Scalar;
use crate::sparse::Csr;
use granum::{Array, Graph, Loans, Queue, Result, View, kernel};

/// Divides by the diagonal. It costs almost nothing, and undoes a bad scaling of the rows.
#[derive(Debug)]
pub struct Jacobi<T: Scalar> {
    pub(super) inverse: Array<T, 1>,
}

impl<T: Scalar> Jacobi<T> {
    /// That of a matrix.
    ///
    /// # Errors
    /// If the matrix is not square, or as [`from_diagonal`](Self::from_diagonal).
    pub fn new(q: &Queue, a: &Csr<T>) -> Result<Self> {
        order_of(a)?;
        Self::checked(q, a.label(), &*a.diagonal(q)?)
    }

    /// That of an operator whose diagonal you know.
    ///
    /// # Errors
    /// If an element is zero or not finite.
    pub fn from_diagonal(q: &Queue, diagonal: &View<T, 1>) -> Result<Self> {
        Self::checked(q, diagonal.label(), diagonal)
    }

    fn checked(q: &Queue, label: &str, diagonal: &View<T, 1>) -> Result<Self> {
        let jacobi = Self::passing_over_zeroes(q, diagonal)?;
        let inverse = &jacobi.inverse;
        let is_unfit = kernel!(|row: usize| inverse[row] == T::from_f64(0.0) || !inverse[row].has_finite_parts());
        let Some(row) = q.find("Jacobi: check", 0..diagonal.len(), is_unfit)? else { return Ok(jacobi) };
        let problem = format!("the diagonal of {label:?} is {} in row {row}", diagonal.slice(row).get()?);
        Err(numerical(format!("{problem}, and a preconditioner cannot divide by that; mend the row, or use none")))
    }

    pub(super) fn passing_over_zeroes(q: &Queue, diagonal: &View<T, 1>) -> Result<Self> {
        let invert = kernel!(|[row]: [usize; 1]| quotient(T::from_f64(1.0), diagonal[row]));
        Ok(Jacobi { inverse: Array::from_fn(q, "inverse diagonal", diagonal.shape(), invert)? })
    }
}

/// Fails unless a preconditioner of this size can be applied to the vectors.
pub(super) fn check_vectors<T: Scalar>(size: usize, vectors: [&View<T, 1>; 2]) -> Result<()> {
    let Some(unfit) = vectors.into_iter().find(|vector| vector.len() != size) else { return Ok(()) };
    let problem = format!("{:?} has {} rows, and the preconditioner {size}", unfit.label(), unfit.len());
    Err(invalid(format!("{problem}; give them one size")))
}

impl<T: Scalar> Operator<T> for Jacobi<T> {
    fn size(&self) -> Result<usize> {
        Ok(self.inverse.len())
    }

    fn record(&mut self, graph: &mut Graph, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        check_vectors(self.inverse.len(), [y, x])?;
        graph.parallel_for("Jacobi", 0..x.len(), kernel!(|i: usize| y[i] = self.inverse[i] * x[i]))
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.add(&self.inverse);
    }
}
