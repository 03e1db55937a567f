//! Products with triangular matrices, and with their inverses.
//!
//! Without a library, a triangle is halved until it is small. The rectangle between two halves is a general product,
//! and those have nearly all of the work.

use super::arithmetic::{conjugate_if, multiply_add, one, reciprocal, zero};
use super::matrix_vector::gemv;
use super::operand::{Operand, Side, Triangle, Triangular, axes, require_shape};
use super::{gemm_kernel, library, scal};
use crate::engine::Engine;
use crate::error::numerical;
use crate::scalar::Scalar;
use granum::{Result, prelude::*};

/// The largest triangle that is not halved.
const SMALL: usize = 16;

/// What happens to a matrix `b` beside a triangular matrix `t`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    /// `b = t * b`
    Multiply,
    /// `b = t⁻¹ * b`
    Solve,
}

/// `b = alpha * t * b`, or `b = alpha * b * t`.
///
/// # Errors
/// If the shapes do not fit, or the device's library fails.
pub fn trmm<T: Scalar>(
    q: &Queue,
    engine: Engine,
    b: &mut View<T, 2>,
    alpha: T,
    side: Side,
    t: Triangular<T>,
) -> Result<()> {
    apply(q, engine, Action::Multiply, b, alpha, side, t)
}

/// Solves `t * x = alpha * b`, or `x * t = alpha * b`, and puts `x` in the place of `b`.
///
/// # Errors
/// As [`trmm`], and if an entry on the diagonal has no finite reciprocal or is not finite itself. Then `b` is
/// unchanged.
pub fn trsm<T: Scalar>(
    q: &Queue,
    engine: Engine,
    b: &mut View<T, 2>,
    alpha: T,
    side: Side,
    t: Triangular<T>,
) -> Result<()> {
    apply(q, engine, Action::Solve, b, alpha, side, t)
}

/// Solves `t * x = b`, and puts `x` in the place of `b`.
///
/// # Errors
/// As [`trsm`].
pub fn trsv<T: Scalar>(q: &Queue, b: &mut View<T, 1>, t: Triangular<T>) -> Result<()> {
    let n = order(t)?;
    require_shape(b, [n], format_args!("a solve with {:?}", t.matrix.view().label()))?;
    let is_moderate = check_diagonal(q, t)?;
    let mut column = b.reshape([n, 1]);
    if n == 0 || (is_moderate && library::triangular(q, Action::Solve, &mut column, one(), t)?) {
        return Ok(());
    }
    let update: Update<T> = &|y, alpha, a, x| gemv(q, &mut y.slice_mut((.., 0)), alpha, a, &x.slice((.., 0)), one());
    halve(q, Action::Solve, &mut column, t, update)
}

fn order<T: Scalar>(t: Triangular<T>) -> Result<usize> {
    let [n, _] = t.matrix.shape();
    require_shape(&t.matrix.view(), [n, n], format_args!("a triangular matrix of {n} rows")).map(|()| n)
}

fn apply<T: Scalar>(
    q: &Queue,
    engine: Engine,
    action: Action,
    b: &mut View<T, 2>,
    alpha: T,
    side: Side,
    t: Triangular<T>,
) -> Result<()> {
    let n = order(t)?;
    let needed = if side == Side::Left { [n, b.extent(1)] } else { [b.extent(0), n] };
    require_shape(b, needed, format_args!("the triangular matrix {:?}", t.matrix.view().label()))?;
    let suits_library = action == Action::Multiply || check_diagonal(q, t)?;
    // `b * t` is the transpose of `tᵀ * bᵀ`.
    let t = if side == Side::Right { t.transposed() } else { t };
    let b: &mut View<T, 2> = &mut b.permute(axes(side == Side::Right));
    if b.is_empty() || alpha == zero() {
        return q.parallel_for("clear", b.indices(), kernel!(|at: [usize; 2]| b[at] = zero()));
    }
    if engine == Engine::Fastest && suits_library && library::triangular(q, action, b, alpha, t)? {
        return Ok(());
    }
    if alpha != one() {
        scal(q, b, alpha)?;
    }
    halve(q, action, b, t, &|c, alpha, a, b| gemm_kernel(q, c, alpha, a, b, one()))
}

/// Fails if the diagonal cannot be divided by, and tells whether all of it is of moderate size. A library may square a
/// divisor, and gives zero or an infinity without a word if that leaves the range of numbers.
fn check_diagonal<T: Scalar>(q: &Queue, t: Triangular<T>) -> Result<bool> {
    // Both lose against the index of a bad entry.
    const MODERATE: usize = usize::MAX;
    const EXTREME: usize = usize::MAX - 1;
    if t.is_unit {
        return Ok(true);
    }
    let a = t.matrix.view();
    let bad = kernel!(|i: usize| {
        let entry = a[[i, i]];
        let square = entry.modulus_squared();
        let margin = T::Real::of(16.0);
        let size = if (margin * square).is_finite() & (margin / square).is_finite() { MODERATE } else { EXTREME };
        if entry.has_finite_parts() & reciprocal(entry).has_finite_parts() { size } else { i }
    });
    let i = q.parallel_reduce("check diagonal", 0..a.extent(0), Min, bad)?;
    if i >= EXTREME {
        return Ok(i == MODERATE);
    }
    let value = a.slice((i, i..=i)).to_vec()?[0];
    let label = a.label();
    Err(numerical(format!("the triangular matrix {label:?} has no inverse: entry {i} of its diagonal is {value}")))
}

/// `c += alpha * a * b`
type Update<'a, T> = &'a dyn for<'m> Fn(&mut View<T, 2>, T, Operand<'m, T>, &'m View<T, 2>) -> Result<()>;

fn halve<T: Scalar>(q: &Queue, action: Action, b: &mut View<T, 2>, t: Triangular<T>, update: Update<T>) -> Result<()> {
    let n = b.extent(0);
    if n <= SMALL {
        return substitute(q, action, b, t);
    }
    let middle = (n / 2).next_multiple_of(SMALL);
    let (top, bottom) = b.split_at_mut(0, middle);
    // The rows of the source depend on no others, and those of the target on all.
    let ((mut source, sources), (mut target, targets)) = match t.triangle {
        Triangle::Lower => ((top, 0..middle), (bottom, middle..n)),
        Triangle::Upper => ((bottom, middle..n), (top, 0..middle)),
    };
    let whole = t.matrix.view();
    let blocks = [[&sources, &sources], [&targets, &sources], [&targets, &targets]];
    let blocks = blocks.map(|ranges| whole.slice(ranges.map(Clone::clone)));
    let [first, between, second] =
        blocks.each_ref().map(|block| Operand::from(block).conjugated_if(t.matrix.is_conjugated));
    let [first, second] = [first, second].map(|matrix| Triangular { matrix, triangle: t.triangle, is_unit: t.is_unit });
    match action {
        Action::Solve => {
            halve(q, action, &mut source, first, update)?;
            update(&mut target, -one::<T>(), between, &source)?;
            halve(q, action, &mut target, second, update)
        }
        Action::Multiply => {
            halve(q, action, &mut target, second, update)?;
            update(&mut target, one(), between, &source)?;
            halve(q, action, &mut source, first, update)
        }
    }
}

/// Each index takes one column of `b`.
fn substitute<T: Scalar>(q: &Queue, action: Action, b: &mut View<T, 2>, t: Triangular<T>) -> Result<()> {
    let [n, columns] = b.shape();
    let a = t.matrix.view();
    let is_conjugated = t.matrix.is_conjugated;
    let is_unit = t.is_unit;
    let is_lower = t.triangle == Triangle::Lower;
    let solves = action == Action::Solve;
    let column = kernel!(|j: usize| {
        for step in 0..n {
            // A solve needs the new values of the other rows, and a product their old ones.
            let i = if is_lower == solves { step } else { n - 1 - step };
            let mut others = zero::<T>();
            for k in if is_lower { 0..i } else { i + 1..n } {
                others = multiply_add(conjugate_if(is_conjugated, a[[i, k]]), b[[k, j]], others);
            }
            let diagonal = if is_unit { one() } else { conjugate_if(is_conjugated, a[[i, i]]) };
            let old = b[[i, j]];
            b[[i, j]] =
                if solves { (old - others) * reciprocal(diagonal) } else { multiply_add(diagonal, old, others) };
        }
    });
    q.parallel_for("substitute", 0..columns, column)
}
