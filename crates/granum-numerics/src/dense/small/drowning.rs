//! Finds the singular matrices whose pivots look sound, by what they do to a solution.
//!
//! Earlier steps can magnify rounding, so that a pivot that should be zero seems to have digits. The solution is then so
//! large that the right-hand side *drowns* in the rounding errors of its product with the matrix. Scaling a column
//! changes neither of the two.

use super::failure::{pivot_size, require};
use super::{Cause, Failure, Matrix, Workers};
use crate::dense::arithmetic::{is_weak, largest_part, magnitude, multiply_add, zero};
use crate::scalar::Scalar;
use granum::{Number, Real, device};

/// A right-hand side must exceed this many roundings of the terms that add up to it.
pub(in crate::dense) const ROUNDINGS: f64 = 32.0;

/// Whether `u * x` is below `tolerance` times `|u| * |x|`, each in its largest row, for an upper triangular `u` whose
/// rows count in the given units. It never is if `x` is zero or not finite.
#[device]
fn drowns<T: Scalar>(
    by: impl Workers,
    n: usize,
    tolerance: T::Real,
    u: impl Fn(usize, usize) -> T,
    x: impl Fn(usize) -> T,
    in_units: impl Fn(usize, T::Real) -> T::Real,
) -> bool {
    let side = by.largest(0..n, |i| {
        let mut sum = zero::<T>();
        by.each(i..n, |j| sum = multiply_add(u(i, j), x(j), sum));
        pivot_size(in_units(i, pivot_size(sum)))
    });
    let noise = by.largest(0..n, |i| {
        let mut sum = T::Real::of(0.0);
        by.each(i..n, |j| sum = largest_part(u(i, j)).mul_add(tolerance * largest_part(x(j)), sum));
        in_units(i, sum)
    });
    side < noise
}

/// Fails if a column of `x` [`drowns`] its right-hand side.
#[device]
pub(super) fn check_sides<T: Scalar>(
    by: impl Workers,
    x: &(impl Matrix<Entry = T> + ?Sized),
    n: usize,
    tolerance: T::Real,
    u: impl Fn(usize, usize) -> T + Copy,
) -> Result<(), Failure> {
    let mut has_drowned = false;
    by.each(0..x.columns(), |side| has_drowned |= drowns(by, n, tolerance, u, |i| x.at(i, side), |_, value| value));
    check_drowning(by, has_drowned, n, u)
}

/// As [`drowns`], for the factors of LU. Elimination is not harmed by equations in very different units, so a
/// right-hand side that is healthy once all rows have the same size passes, unless a pivot has lost half of its digits.
#[device]
pub(in crate::dense) fn drowns_in_lu<T: Scalar>(
    by: impl Workers,
    n: usize,
    factors: impl Fn(usize, usize) -> T + Copy,
    x: impl Fn(usize) -> T + Copy,
) -> bool {
    let per_size_of_row = |i: usize, value: T::Real| {
        let mut size = T::Real::of(0.0);
        by.each(0..i, |j| size = size.max(largest_part(factors(i, j)) * largest_part(factors(j, j))));
        by.each(i..n, |j| size = size.max(largest_part(factors(i, j))));
        value / size
    };
    let rounding = T::Real::of(T::ROUNDING);
    if !drowns(by, n, T::Real::of(ROUNDINGS) * rounding, factors, x, |_, value| value) {
        return false;
    }
    let mut has_weak_pivot = false;
    by.each(0..n, |k| {
        let mut terms = T::Real::of(0.0);
        by.each(0..k, |j| terms = magnitude(factors(k, j)).mul_add(magnitude(factors(j, k)), terms));
        has_weak_pivot |= is_weak(factors(k, k), terms);
    });
    has_weak_pivot | drowns(by, n, rounding.sqrt(), factors, x, per_size_of_row)
}

/// Blames the pivot of `u` that is smallest beside its column.
#[device]
pub(in crate::dense) fn check_drowning<T: Scalar>(
    by: impl Workers,
    has_drowned: bool,
    n: usize,
    u: impl Fn(usize, usize) -> T,
) -> Result<(), Failure> {
    let mut weakest = 0;
    if has_drowned {
        let mut least = T::Real::of(f64::INFINITY);
        by.each(0..n, |k| {
            let mut column = T::Real::of(0.0);
            by.each(0..k + 1, |i| column = column.max(largest_part(u(i, k))));
            let share = largest_part(u(k, k)) / column;
            if share < least {
                weakest = k;
                least = share;
            }
        });
    }
    require(!has_drowned, Cause::Singular, weakest)
}
