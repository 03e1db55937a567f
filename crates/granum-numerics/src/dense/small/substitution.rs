//! Triangular systems.

use super::failure::{check_divisor, check_finite};
use super::matrix::assert_shape;
use super::{Failure, Matrix, MatrixMut, Workers};
use crate::dense::arithmetic::{multiply_add, reciprocal};
use crate::scalar::Scalar;
use granum::{Number, device};

/// The triangular matrix of a system.
#[derive(Clone, Copy, granum::DeviceType)]
pub(super) enum Form {
    Lower,
    UnitLower,
    Upper,
}

/// Solves in the first `n` rows of `b`, with the matrix whose entries `entry` gives.
#[device]
pub(super) fn substitute<T: Scalar>(
    by: impl Workers,
    b: &mut (impl MatrixMut<Entry = T> + ?Sized),
    n: usize,
    form: Form,
    entry: impl Fn(usize, usize) -> T,
) -> Result<(), Failure> {
    let columns = b.columns();
    let is_upper = matches!(form, Form::Upper);
    let mut outcome = Ok(());
    by.each(0..n, |step| {
        let k = if is_upper { n - 1 - step } else { step };
        if !matches!(form, Form::UnitLower) {
            let pivot = entry(k, k);
            // The lowest index wins, because a zero pivot has made NaN of those after it.
            let checked = check_divisor(pivot, T::Real::of(0.0), k);
            outcome = if is_upper { checked.and(outcome) } else { outcome.and(checked) };
            by.share(0..columns, |j| {
                let solved = b.at(k, j) * reciprocal(pivot);
                b.put(k, j, solved);
            });
        }
        by.share_block(if is_upper { 0..k } else { k + 1..n }, 0..columns, |i, j| {
            let rest = multiply_add(-entry(i, k), b.at(k, j), b.at(i, j));
            b.put(i, j, rest);
        });
    });
    outcome
}

/// Solves `l * x = b` with the lower triangle of `l`, and puts `x` in the place of `b`.
///
/// # Errors
/// If the diagonal has a zero, or the solution is not finite.
#[device]
pub fn solve_lower<T: Scalar>(
    by: impl Workers,
    b: &mut (impl MatrixMut<Entry = T> + ?Sized),
    l: &(impl Matrix<Entry = T> + ?Sized),
) -> Result<(), Failure> {
    let n = b.rows();
    assert_shape(l, n, n);
    substitute(by, b, n, Form::Lower, |i, j| l.at(i, j)).and(check_finite(by, b, n))
}

/// As [`solve_lower`], with the upper triangle of `u`.
#[device]
pub fn solve_upper<T: Scalar>(
    by: impl Workers,
    b: &mut (impl MatrixMut<Entry = T> + ?Sized),
    u: &(impl Matrix<Entry = T> + ?Sized),
) -> Result<(), Failure> {
    let n = b.rows();
    assert_shape(u, n, n);
    substitute(by, b, n, Form::Upper, |i, j| u.at(i, j)).and(check_finite(by, b, n))
}
