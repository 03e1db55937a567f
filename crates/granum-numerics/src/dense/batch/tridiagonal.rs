//! Tridiagonal systems, by elimination with partial pivoting. Each index takes one system.

use super::report::{Report, SUCCESS, conclude, earlier, of_pivots, of_solution, of_suspicion, review};
use crate::dense::arithmetic::{is_weak, largest_part, magnitude, multiply_add, reciprocal, zero};
use crate::dense::operand::{is_row_major, require_shape};
use crate::dense::small::{Cause, Failure, check_divisor, pivot_size};
use crate::scalar::Scalar;
use granum::{Layout, Result, device, prelude::*};
use num_complex::Complex;

/// A right-hand side must exceed this many roundings of the terms that add up to it. They are only three, and the
/// solutions of long, healthy systems are large, so this is less than for a full matrix.
const ROUNDINGS: f64 = 8.0;
/// The terms of a second difference exceed its right-hand side by `n² / 2`. Up to this many times `n²`, a large solution
/// is due to the length of a system, and no sign that it is singular.
const LENGTH_FACTOR: f64 = 16.0;

/// The entries below, on and above the diagonal.
type Bands<'a, T> = (&'a View<T, 2>, &'a View<T, 2>, &'a View<T, 2>);

/// The systems that are too long for single precision.
struct Retries<T: Scalar> {
    /// A copy of all right-hand sides. It is empty if no system can be too long.
    sides: Array<T, 2>,
    systems: Vec<usize>,
}

impl<T: Scalar> Retries<T> {
    fn new(q: &Queue, b: &View<T, 2>) -> Result<Self> {
        let [count, n] = b.shape();
        let can_help = T::ROUNDING > f64::EPSILON && allowance::<T>(n) > 1.0 && q.device().limits().has_f64;
        let count = if can_help { count } else { 0 };
        Ok(Retries { sides: Array::zeros(q, "tridiagonal sides", layout_like(q, b, [count, n]))?, systems: Vec::new() })
    }

    /// Solves them again in the wider type `W`.
    fn solve<W: Scalar>(&self, q: &Queue, b: &mut View<T, 2>, (below, diagonal, above): Bands<T>) -> Result<Report> {
        let numbers = &self.systems;
        let systems = Array::from_slice(q, "tridiagonal retries", [numbers.len()], numbers)?;
        let widened = |narrow: &View<T, 2>| {
            let entry = kernel!(|[k, i]: [usize; 2]| converted::<T, W>(narrow[[systems[k], i]]));
            Array::from_fn(q, narrow.label(), [numbers.len(), narrow.extent(1)], entry)
        };
        let mut x = widened(&self.sides)?;
        let bands = (&*widened(below)?, &*widened(diagonal)?, &*widened(above)?);
        let mut none = Retries::new(q, &x)?;
        let (first, code) = eliminate(q, &mut x, bands, &mut none)?;
        let narrow = kernel!(|[k, i]: [usize; 2]| {
            let solved = converted::<W, T>(x[[k, i]]);
            b[[systems[k], i]] = solved;
            of_solution(systems[k], solved.has_finite_parts())
        });
        let overflow = q.parallel_reduce("tridiagonal results", x.indices(), MinLoc, narrow)?;
        Ok(numbers.get(first).map_or(overflow, |&system| overflow.min((system, code))))
    }
}

#[device]
fn converted<A: Scalar, B: Scalar>(value: A) -> B {
    B::from_parts(B::Real::of(value.re().to_f64()), B::Real::of(value.im().to_f64()))
}

/// How much larger a right-hand side that drowns by the length of its system would have to be, at most, not to drown.
fn allowance<T: Scalar>(n: usize) -> f64 {
    ROUNDINGS * T::ROUNDING * LENGTH_FACTOR * (n as f64).powi(2)
}

/// For an array that is walked along with `b`.
fn layout_like<T: Scalar>(q: &Queue, b: &View<T, 2>, shape: [usize; 2]) -> Layout<2> {
    if is_row_major(b) && q.device().limits().lanes.is_none() { row_major(shape) } else { column_major(shape) }
}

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
/// Poisson's equation on thousands of points is beyond single precision. Such a system is solved again in double
/// precision, if the device has that. For this, single precision takes a third copy of `b` beyond 256 unknowns.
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
    let bands = (below, diagonal, above);
    let mut retries = Retries::new(q, b)?;
    let mut report = eliminate(q, b, bands, &mut retries)?;
    if const { T::ROUNDING > f64::EPSILON } && !retries.systems.is_empty() {
        report = report.min(if const { T::IS_COMPLEX } {
            retries.solve::<Complex<f64>>(q, b, bands)?
        } else {
            retries.solve::<f64>(q, b, bands)?
        });
    }
    conclude(report, diagonal.label())
}

/// A system that is marked for a retry does not count as a failure.
fn eliminate<T: Scalar>(q: &Queue, b: &mut View<T, 2>, bands: Bands<T>, retries: &mut Retries<T>) -> Result<Report> {
    let (below, diagonal, above) = bands;
    let Retries { sides, systems } = retries;
    let [count, n] = b.shape();
    let may_retry = !sides.is_empty();
    // The two entries of each row of U beyond its diagonal, divided by that. Only an exchange makes the second
    // non-zero.
    let mut upper = Array::<[T; 2], 2>::zeros(q, "tridiagonal factors", layout_like(q, b, [count, n - 1]))?;
    // A pivot inherits the rounding errors of all rows before it, which add up as in a random walk.
    let growth = T::Real::of((n as f64).sqrt());
    // What a review needs to know of a suspect system, and cannot find in its solution.
    let mut suspects = Array::<Option<(T::Real, bool)>, 1>::full(q, "suspects", [count], None)?;
    let solve = kernel!(|m: usize| {
        // What remains of the row that has not been a pivot: two entries and the right-hand side.
        let mut first = diagonal[[m, 0]];
        let mut second = if n > 1 { above[[m, 0]] } else { zero::<T>() };
        let mut take_side = |i: usize, side: T| {
            if T::ROUNDING > f64::EPSILON && may_retry {
                sides[[m, i]] = side;
            }
            side
        };
        let mut side = take_side(0, b[[m, 0]]);
        let mut subtracted = T::Real::of(0.0);
        let mut outcome = Ok(());
        let mut has_weak_pivot = false;
        let mut largest_side = largest_part(side);
        let mut largest_entry = largest_part(first).max(largest_part(second));
        for i in 0..n - 1 {
            let beyond = if i + 2 < n { above[[m, i + 1]] } else { zero::<T>() };
            let next = [below[[m, i]], diagonal[[m, i + 1]], beyond, take_side(i + 1, b[[m, i + 1]])];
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
    if report == SUCCESS {
        return Ok(report);
    }
    let allowance = T::Real::of(allowance::<T>(n));
    let mut is_too_long = Array::zeros(q, "tridiagonal retries", [count])?;
    let judge = kernel!(|m: usize| {
        let Some((largest_side, has_weak_pivot)) = suspects[m] else { return SUCCESS };
        let would_drown = |side: T::Real| drowns(below, diagonal, above, b, m, side, has_weak_pivot);
        if !would_drown(largest_side) {
            SUCCESS
        } else if may_retry && !would_drown(allowance * largest_side) {
            is_too_long[m] = true;
            SUCCESS
        } else {
            of_pivots(m, Err(Failure { cause: Cause::Singular, index: (n - 1) as u32 }))
        }
    });
    let report = review(q, report, count, judge)?;
    systems.extend(is_too_long.to_vec()?.into_iter().enumerate().filter_map(|(m, is_long)| is_long.then_some(m)));
    Ok(report)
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
