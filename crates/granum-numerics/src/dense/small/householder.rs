//! QR by reflections, and least squares.

use super::drowning::{ROUNDINGS, check_sides};
use super::failure::{check_divisor, check_finite};
use super::matrix::assert_shape;
use super::substitution::{Form, substitute};
use super::{Failure, Matrix, MatrixMut, Workers};
use crate::dense::arithmetic::{divided, from_real, largest_part, magnitude, multiply_add, reciprocal, zero};
use crate::scalar::Scalar;
use granum::{Number, Real, device};

/// Factors `a`, which has at least as many rows as columns, into `Q * R`, as LAPACK's `geqrf` does.
///
/// `a` becomes `R`, with a vector `v` below each entry of the diagonal, whose leading 1 is left out. `Q` is the product
/// of the reflections `I - tau[k] * v * vᴴ`, and `tau` has an entry for each column.
///
/// # Errors
/// If `a` is not finite. Its columns may be dependent.
#[device]
pub fn qr<T: Scalar>(
    by: impl Workers,
    a: &mut (impl MatrixMut<Entry = T> + ?Sized),
    tau: &mut (impl MatrixMut<Entry = T> + ?Sized),
) -> Result<(), Failure> {
    let rows = a.rows();
    let columns = a.columns();
    assert_factors(a, tau);
    by.each(0..columns, |k| {
        // In units of the column's largest entry, no square overflows, and those that underflow do not matter.
        let mut largest = T::Real::of(0.0);
        by.each(k..rows, |i| largest = largest.max(largest_part(a.at(i, k))));
        let is_blank = largest == T::Real::of(0.0);
        let unit = if is_blank { T::Real::of(1.0) } else { largest };
        let mut squares = T::Real::of(0.0);
        by.each(k..rows, |i| squares += divided(a.at(i, k), unit).modulus_squared());

        // The sign of the new diagonal entry keeps `head - diagonal` from cancelling.
        let head = divided(a.at(k, k), unit);
        let diagonal = -squares.sqrt().copysign(head.re());
        let gap = head - from_real::<T>(diagonal);
        let weight = if is_blank { zero::<T>() } else { divided(-gap, diagonal) };
        let normalise = if is_blank { zero::<T>() } else { reciprocal(gap) };
        by.meet();
        by.share(k..rows, |i| {
            if i == k {
                a.put(k, k, from_real(diagonal * unit));
                tau.put(k, 0, weight);
            } else {
                let entry = divided(a.at(i, k), unit) * normalise;
                a.put(i, k, entry);
            }
        });
        by.share(k + 1..columns, |j| reflect(by, a, [k, j], weight.conjugate(), |a, i| a.at(i, k)));
    });
    check_finite(by, a, rows)
}

#[device]
fn assert_factors(a: &(impl Matrix + ?Sized), tau: &(impl Matrix + ?Sized)) {
    let rows = a.rows();
    let columns = a.columns();
    assert!(rows >= columns, "QR needs no more columns than rows, but has {rows} x {columns}; factor the transpose");
    assert_shape(tau, columns, 1);
}

/// Applies `I - weight * v * vᴴ` to column `j` of `b`, from row `k` down. `v` gets `b`, because it may be stored there.
#[device]
fn reflect<T: Scalar, M: MatrixMut<Entry = T> + ?Sized>(
    by: impl Workers,
    b: &mut M,
    [k, j]: [usize; 2],
    weight: T,
    v: impl Fn(&M, usize) -> T,
) {
    let rows = b.rows();
    let head = b.at(k, j);
    let mut overlap = head;
    by.each(k + 1..rows, |i| overlap = multiply_add(v(b, i).conjugate(), b.at(i, j), overlap));
    let amount = -(weight * overlap);
    b.put(k, j, head + amount);
    by.each(k + 1..rows, |i| {
        let entry = multiply_add(v(b, i), amount, b.at(i, j));
        b.put(i, j, entry);
    });
}

/// `b = Q * b`, with the square `Q` of [`qr`]. Applied to the identity, it gives `Q` itself.
#[device]
pub fn apply_q<T: Scalar>(
    by: impl Workers,
    b: &mut (impl MatrixMut<Entry = T> + ?Sized),
    factors: &(impl Matrix<Entry = T> + ?Sized),
    tau: &(impl Matrix<Entry = T> + ?Sized),
) {
    assert_factors(factors, tau);
    assert_shape(b, factors.rows(), b.columns());
    let n = factors.columns();
    by.share(0..b.columns(), |j| {
        by.each(0..n, |step| {
            let k = n - 1 - step;
            reflect(by, b, [k, j], tau.at(k, 0), |_, i| factors.at(i, k));
        });
    });
}

/// `b = Qᴴ * b`, with the square `Q` of [`qr`].
#[device]
pub fn apply_q_adjoint<T: Scalar>(
    by: impl Workers,
    b: &mut (impl MatrixMut<Entry = T> + ?Sized),
    factors: &(impl Matrix<Entry = T> + ?Sized),
    tau: &(impl Matrix<Entry = T> + ?Sized),
) {
    assert_factors(factors, tau);
    assert_shape(b, factors.rows(), b.columns());
    by.share(0..b.columns(), |j| {
        by.each(0..factors.columns(), |k| reflect(by, b, [k, j], tau.at(k, 0).conjugate(), |_, i| factors.at(i, k)));
    });
}

/// Finds the `x` for which `a * x - b` is least, with what [`qr`] has made of `a`.
///
/// `x` takes the first rows of `b`. In each column, the norm of the other rows is that of the residual.
///
/// # Errors
/// If a column of `a` depends on those before it, or the solution is not finite.
#[device]
pub fn least_squares<T: Scalar>(
    by: impl Workers,
    b: &mut (impl MatrixMut<Entry = T> + ?Sized),
    factors: &(impl Matrix<Entry = T> + ?Sized),
    tau: &(impl Matrix<Entry = T> + ?Sized),
) -> Result<(), Failure> {
    apply_q_adjoint(by, b, factors, tau);
    let rows = factors.rows();
    let n = factors.columns();
    // Each reflection has summed over all rows, and such errors grow as a random walk does.
    let growth = T::Real::of(rows as f64).sqrt();
    let mut outcome = Ok(());
    by.each(0..n, |k| {
        let mut terms = T::Real::of(0.0);
        by.each(0..k, |i| terms += magnitude(factors.at(i, k)));
        outcome = outcome.and(check_divisor(factors.at(k, k), growth * terms, k));
    });
    let backward = substitute(by, b, n, Form::Upper, |i, j| factors.at(i, j));
    let drowning = check_sides(by, b, n, growth * T::Real::of(ROUNDINGS * T::ROUNDING), |i, j| factors.at(i, j));
    outcome.and(backward).and(drowning).and(check_finite(by, b, rows))
}
