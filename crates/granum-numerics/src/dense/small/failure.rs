//! What the numbers can do to a routine.
//!
//! A routine notes its first failure and goes on. Leaving early would only help matrices that are of no use, and would
//! cost all others their straight code.

use super::{Matrix, Workers};
use crate::dense::arithmetic::{is_noise, magnitude, reciprocal};
use crate::scalar::Scalar;
use granum::{Element, Number, Real, device};
use std::fmt;

/// Why a routine has no result, and where it found that out. Arrays can hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Element)]
pub struct Failure {
    /// What has happened.
    pub cause: Cause,
    /// The pivot, column or row that the cause describes, from 0.
    pub index: u32,
}

/// The kind of a [`Failure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Element)]
pub enum Cause {
    /// This pivot is zero, too small to have a reciprocal, or nothing but rounding error. A solve may be the first
    /// to see that.
    Singular,
    /// This pivot is negative, zero, or nothing but rounding error.
    NotPositiveDefinite,
    /// NaN or an infinity has turned up in this column of a matrix or of a solution.
    NotFinite,
    /// Entries off the diagonal remain in this row.
    NoConvergence,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let index = self.index;
        match self.cause {
            Cause::Singular => write!(f, "pivot {index} is zero to working precision, so the matrix is singular"),
            Cause::NotPositiveDefinite => write!(f, "pivot {index} shows that the matrix is not positive definite"),
            Cause::NotFinite => write!(f, "column {index} has NaN or an infinity, from the input or from an overflow"),
            Cause::NoConvergence => write!(f, "the iteration for eigenvalues has not converged in row {index}"),
        }
    }
}

impl std::error::Error for Failure {}

#[device]
pub(super) fn require(holds: bool, cause: Cause, index: usize) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure { cause, index: index as u32 }) }
}

/// What the search for a pivot compares. NaN wins, so that it is reported in its own column.
#[device]
pub(in crate::dense) fn pivot_size<T: Scalar>(value: T) -> T::Real {
    let size = magnitude(value);
    if size.is_nan() { T::Real::of(f64::INFINITY) } else { size }
}

/// `terms` is the sum of the magnitudes of what has been subtracted from the pivot.
#[device]
pub(in crate::dense) fn check_divisor<T: Scalar>(pivot: T, terms: T::Real, index: usize) -> Result<(), Failure> {
    let is_finite = pivot.has_finite_parts();
    let is_usable = is_finite & reciprocal(pivot).has_finite_parts() & !is_noise(pivot, terms);
    require(is_usable, if is_finite { Cause::Singular } else { Cause::NotFinite }, index)
}

/// Looks at the first `rows` rows.
#[device]
pub(super) fn check_finite<T: Scalar>(
    by: impl Workers,
    a: &(impl Matrix<Entry = T> + ?Sized),
    rows: usize,
) -> Result<(), Failure> {
    let mut outcome = Ok(());
    by.each(0..a.columns(), |j| {
        let mut is_finite = true;
        by.each(0..rows, |i| is_finite &= a.at(i, j).has_finite_parts());
        outcome = outcome.and(require(is_finite, Cause::NotFinite, j));
    });
    by.meet();
    outcome
}
