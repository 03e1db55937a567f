//! Tridiagonal systems, by elimination with partial pivoting. Each index takes one system.

use super::report::{SUCCESS, conclude, earlier, of_pivots, of_solution, of_suspicion, review};
use crate::dense::arithmetic::{is_weak, largest_part, magnitude, multiply_add, reciprocal, zero};
use crate::dense::operand::{is_row_major, require_shape};
use crate::dense::small::{Cause, Failure, check_divisor, pivot_size};
use crate::scalar::Scalar;
use granum::{Result, device, prelude::*};

/// A right-hand side must exceed this many roundings of the terms that add up to it. They are only three, and the
/// solutions of long, healthy systems are large, so this is less than for a full matrix.
const ROUNDINGS: f64 = 8.0;

/// Solves each system `m`, and puts its solution in the place of `b[[m, ..]]`. Row `i` of a system is
///
/// ```text
/// below[i - 1] * x[i - 1] + diagonal[i] * x[i] + above[i] * x[i + 1] = b[i]
/// ```
///
/// so `below` and `above` have one column fewer than the others. Rows are exchanged as in LAPACK's `gtsv`, so a matrix
/// need not be diagonally dominant. To solve all with one matrix, `broadcast` it. This takes room for two copies of
/// `b`.
///
/// # Errors
/// If the shapes do not fit, a matrix is singular to working precision or not finite, or a solution is not finite.
pub fn tridiagonal_solve<T: Scalar>(
    q: &Queue,
    b: &mut View<T, 2>,
    below: &View<T, 2>,
    diagonal: &View<T, 2>,
    above: &View<T, 2>,
) -> Result<()> {
    let [count, n] = b.shape();
    let reason = format_args!("a tridiagonal solve with {:?}", b.label());
    require_shape(diagonal, [count, n], reason)?;
    require_shape(below, [count, n.saturating_sub(1)], reason)?;
    require_shape(above, [count, n.saturating_sub(1)], reason)?;
    if b.is_empty() {
        return Ok(());
    }
    // The two entries of each row of U beyond its diagonal, divided by that. Only an exchange makes the second
    // non-zero.
    let is_by_system = is_row_major(b) && q.device().limits().lanes.is_none();
    let layout = if is_by_system { row_major([count, n - 1]) } else { column_major([count, n - 1]) };
    let mut upper = Array::<[T; 2], 2>::zeros(q, "tridiagonal factors", layout)?;
    // A pivot inherits the rounding errors of all rows before it, which add up as in a random walk.
    let growth = T::Real::of((n as f64).sqrt());
    // What a review needs to know of a suspect system, and cannot find in its solution.
    let mut suspects = Array::<Option<(T::Real, bool)>, 1>::full(q, "suspects", [count], None)?;
    let solve = kernel!(|m: usize| {
        // What remains of the row that has not been a pivot: two entries and the right-hand side.
        let mut first = diagonal[[m, 0]];
        let mut second = if n > 1 { above[[m, 0]] } else { zero::<T>() };
        let mut side = b[[m, 0]];
        let mut subtracted = T::Real::of(0.0);
        let mut outcome = Ok(());
        let mut has_weak_pivot = false;
        let mut largest_side = largest_part(side);
        let mut largest_entry = largest_part(first).max(largest_part(second));
        for i in 0..n - 1 {
            let beyond = if i + 2 < n { above[[m, i + 1]] } else { zero::<T>() };
            let next = [below[[m, i]], diagonal[[m, i + 1]], beyond, b[[m, i + 1]]];
            largest_side = largest_side.max(largest_part(next[3]));
            largest_entry =
                largest_entry.max(largest_part(next[0]).max(largest_part(next[1])).max(largest_part(beyond)));
            let remainder = [first, second, zero::<T>(), side];
            let exchanges = pivot_size(next[0]) > pivot_size(first);
            let top = if exchanges { next } else { remainder };
            let bottom = if exchanges { remainder } else { next };
            let terms = if exchanges { T::Real::of(0.0) } else { growth * subtracted };
            outcome = outcome.and(check_divisor(top[0], terms, i));
            has_weak_pivot |= is_weak(top[0], terms);

            let inverse = reciprocal(top[0]);
            upper[[m, i]] = [top[1] * inverse, top[2] * inverse];
            b[[m, i]] = top[3] * inverse;
            let multiplier = -(bottom[0] * inverse);
            first = multiply_add(multiplier, top[1], bottom[1]);
            second = multiply_add(multiplier, top[2], bottom[2]);
            side = multiply_add(multiplier, top[3], bottom[3]);
            subtracted = magnitude(multiplier) * magnitude(top[1]);
        }
        outcome = outcome.and(check_divisor(first, growth * subtracted, n - 1));
        has_weak_pivot |= is_weak(first, growth * subtracted);

        let mut x = side * reciprocal(first);
        let mut after = zero::<T>();
        let mut is_finite = x.has_finite_parts();
        let mut largest_unknown = largest_part(x);
        b[[m, n - 1]] = x;
        for step in 1..n {
            let i = n - 1 - step;
            let [near, far] = upper[[m, i]];
            let solved = multiply_add(-near, x, multiply_add(-far, after, b[[m, i]]));
            after = x;
            x = solved;
            b[[m, i]] = x;
            is_finite &= x.has_finite_parts();
            largest_unknown = largest_unknown.max(largest_part(x));
        }

        // This bound spares nearly all systems a second pass over their matrix.
        let may_drown = T::Real::of(4.0 * ROUNDINGS * T::ROUNDING) * largest_entry * largest_unknown > largest_side;
        let is_suspect = is_finite & may_drown & outcome.is_ok();
        if is_suspect {
            suspects[m] = Some((largest_side, has_weak_pivot));
        }
        let failure = if outcome.is_ok() { of_solution(m, is_finite) } else { of_pivots(m, outcome) };
        earlier(failure, of_suspicion(count, is_suspect))
    });
    let report = q.parallel_reduce("tridiagonal solve", 0..count, MinLoc, solve)?;
    let judge = kernel!(|m: usize| match suspects[m] {
        Some((largest_side, has_weak_pivot)) if drowns(below, diagonal, above, b, m, largest_side, has_weak_pivot) => {
            of_pivots(m, Err(Failure { cause: Cause::Singular, index: (n - 1) as u32 }))
        }
        _ => SUCCESS,
    });
    conclude(review(q, report, count, judge)?, diagonal.label())
}

/// Whether the right-hand side of system `m` is lost in the rounding errors of the product with its solution `x`, for
/// another reason than rows of very different sizes. `small::lu_solve` asks the same.
#[device]
fn drowns<T: Scalar>(
    below: &View<T, 2>,
    diagonal: &View<T, 2>,
    above: &View<T, 2>,
    x: &View<T, 2>,
    m: usize,
    largest_side: T::Real,
    has_weak_pivot: bool,
) -> bool {
    let n = x.extent(1);
    let rounding = T::Real::of(T::ROUNDING);
    // In roundings, so that they do not overflow.
    let mut largest_terms = T::Real::of(0.0);
    let mut scaled_terms = T::Real::of(0.0);
    let mut scaled_side = T::Real::of(0.0);
    for i in 0..n {
        let mut size = T::Real::of(0.0);
        let mut terms = T::Real::of(0.0);
        let mut side = zero::<T>();
        let mut add = |entry: T, unknown: T| {
            size = size.max(largest_part(entry));
            terms = largest_part(entry).mul_add(rounding * largest_part(unknown), terms);
            side = multiply_add(entry, unknown, side);
        };
        add(diagonal[[m, i]], x[[m, i]]);
        if i > 0 {
            add(below[[m, i - 1]], x[[m, i - 1]]);
        }
        if i + 1 < n {
            add(above[[m, i]], x[[m, i + 1]]);
        }
        largest_terms = largest_terms.max(terms);
        scaled_terms = scaled_terms.max(terms / size);
        scaled_side = scaled_side.max(pivot_size(side) / size);
    }
    let is_only_scaling = !has_weak_pivot & (scaled_side * rounding.sqrt() >= scaled_terms);
    (largest_side < T::Real::of(ROUNDINGS) * largest_terms) & !is_only_scaling
}
