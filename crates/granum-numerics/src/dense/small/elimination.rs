//! LU and Cholesky.

use super::drowning::{ROUNDINGS, check_drowning, check_sides, drowns_in_lu};
use super::failure::{check_divisor, check_finite, pivot_size, require};
use super::matrix::{assert_shape, exchange};
use super::substitution::{Form, substitute};
use super::{Cause, Failure, Matrix, MatrixMut, Workers};
use crate::dense::arithmetic::{from_real, is_noise, magnitude, multiply_add, reciprocal};
use crate::scalar::Scalar;
use granum::{Number, Real, device};

/// Factors the square matrix `a` with partial pivoting, as LAPACK's `getrf` does.
///
/// `a` becomes `U`, with `L` below it, whose diagonal of ones is left out. Step `k` has exchanged the rows `k` and
/// `pivots[k]`, which count from 0.
///
/// # Errors
/// If `a` is singular, or is not finite.
#[device]
pub fn lu<T: Scalar>(
    by: impl Workers,
    a: &mut (impl MatrixMut<Entry = T> + ?Sized),
    pivots: &mut (impl MatrixMut<Entry = u32> + ?Sized),
) -> Result<(), Failure> {
    let n = a.rows();
    assert_shape(a, n, n);
    assert_shape(pivots, n, 1);
    let mut outcome = Ok(());
    by.each(0..n, |k| {
        let mut chosen = k;
        let mut largest = pivot_size(a.at(k, k));
        by.each(k + 1..n, |i| {
            let size = pivot_size(a.at(i, k));
            if size > largest {
                chosen = i;
                largest = size;
            }
        });
        by.meet();
        by.share(k..k + 1, |_| pivots.put(k, 0, chosen as u32));
        by.pick(k + 1..n, chosen, |i| by.share(0..n, |j| exchange(a, [k, j], [i, j])));

        // NaN or an infinity anywhere spreads down its column, and so becomes a pivot in the end.
        let pivot = a.at(k, k);
        let mut terms = T::Real::of(0.0);
        by.each(0..k, |j| terms = magnitude(a.at(k, j)).mul_add(magnitude(a.at(j, k)), terms));
        outcome = outcome.and(check_divisor(pivot, terms, k));

        let inverse = reciprocal(pivot);
        by.share(k + 1..n, |i| {
            let multiplier = a.at(i, k) * inverse;
            a.put(i, k, multiplier);
        });
        by.share_block(k + 1..n, k + 1..n, |i, j| {
            let rest = multiply_add(-a.at(i, k), a.at(k, j), a.at(i, j));
            a.put(i, j, rest);
        });
    });
    outcome
}

/// Solves `a * x = b` with what [`lu`] has made of `a`, and puts `x` in the place of `b`.
///
/// # Errors
/// If the matrix is singular to working precision, which [`lu`] does not always see, or the solution is not finite.
#[device]
pub fn lu_solve<T: Scalar>(
    by: impl Workers,
    b: &mut (impl MatrixMut<Entry = T> + ?Sized),
    factors: &(impl Matrix<Entry = T> + ?Sized),
    pivots: &(impl Matrix<Entry = u32> + ?Sized),
) -> Result<(), Failure> {
    let n = b.rows();
    let columns = b.columns();
    assert_shape(factors, n, n);
    assert_shape(pivots, n, 1);
    by.each(0..n, |k| {
        let chosen = pivots.at(k, 0) as usize;
        assert!(k <= chosen && chosen < n, "pivot {k} of {n} cannot be row {chosen}; pass the pivots from `lu`");
        by.pick(k + 1..n, chosen, |i| by.share(0..columns, |j| exchange(b, [k, j], [i, j])));
    });
    let forward = substitute(by, b, n, Form::UnitLower, |i, j| factors.at(i, j));
    let backward = substitute(by, b, n, Form::Upper, |i, j| factors.at(i, j));
    let mut has_drowned = false;
    by.each(0..columns, |side| has_drowned |= drowns_in_lu(by, n, |i, j| factors.at(i, j), |i| b.at(i, side)));
    let drowning = check_drowning(by, has_drowned, n, |i, j| factors.at(i, j));
    forward.and(backward).and(drowning).and(check_finite(by, b, n))
}

/// Factors a symmetric or Hermitian matrix into `L * Lᴴ`. It reads the lower triangle of `a`, and puts `L` there.
///
/// # Errors
/// If `a` is not positive definite, or is not finite.
#[device]
pub fn cholesky<T: Scalar>(by: impl Workers, a: &mut (impl MatrixMut<Entry = T> + ?Sized)) -> Result<(), Failure> {
    let n = a.rows();
    assert_shape(a, n, n);
    let mut outcome = Ok(());
    by.each(0..n, |k| {
        let mut squares = T::Real::of(0.0);
        by.each(0..k, |j| squares += a.at(k, j).modulus_squared());
        let pivot = a.at(k, k).re() - squares;
        let is_positive = (pivot > T::Real::of(0.0)) & !is_noise(pivot, squares);
        outcome = outcome.and(require(pivot.is_finite(), Cause::NotFinite, k));
        outcome = outcome.and(require(is_positive, Cause::NotPositiveDefinite, k));
        let root = pivot.sqrt();
        by.meet();
        by.share(k..n, |i| {
            if i == k {
                a.put(k, k, from_real(root));
            } else {
                let mut rest = a.at(i, k);
                by.each(0..k, |j| rest = multiply_add(-a.at(i, j), a.at(k, j).conjugate(), rest));
                a.put(i, k, rest.scaled(root.recip()));
            }
        });
    });
    outcome
}

/// Solves `a * x = b` with what [`cholesky`] has made of `a`, and puts `x` in the place of `b`.
///
/// # Errors
/// If the matrix is singular to working precision, which [`cholesky`] does not always see, or the solution is not finite.
#[device]
pub fn cholesky_solve<T: Scalar>(
    by: impl Workers,
    b: &mut (impl MatrixMut<Entry = T> + ?Sized),
    factor: &(impl Matrix<Entry = T> + ?Sized),
) -> Result<(), Failure> {
    let n = b.rows();
    assert_shape(factor, n, n);
    let forward = substitute(by, b, n, Form::Lower, |i, j| factor.at(i, j));
    let upper = |i: usize, j: usize| factor.at(j, i).conjugate();
    let backward = substitute(by, b, n, Form::Upper, upper);
    // The factor is a root of the matrix, so its noise is the root of the matrix's.
    let tolerance = (T::Real::of(ROUNDINGS * T::ROUNDING) * T::Real::of(n as f64).sqrt()).sqrt();
    let drowning = check_sides(by, b, n, tolerance, upper);
    forward.and(backward).and(drowning).and(check_finite(by, b, n))
}
