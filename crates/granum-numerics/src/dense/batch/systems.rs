//! LU and its solve, and the choice of a kernel for them.
//!
//! | Device | Order | A matrix goes to |
//! |---|---|---|
//! | A GPU with warps of 32 or more | Up to 32 | A part of a warp, with a row in each thread's registers |
//! | Any other | Up to 8 | An index, which on a CPU is a lane |
//! | Any | Larger | A team, which works on it in place |

use super::report::{conclude, of_pivots, of_solve};
use super::{lanes, warps};
use crate::dense::operand::require_shape;
use crate::dense::small::{self};
use crate::error::invalid;
use crate::scalar::Scalar;
use granum::{Result, prelude::*};

/// Calls a function of `warps` with the least capacity that holds the order. The steps are finest where a matrix has
/// just outgrown a smaller group of threads, and so leaves many idle.
macro_rules! in_warps {
    ($order:expr, $function:ident $arguments:tt) => {
        in_warps!($order, $function $arguments, 4 8 10 12 16 18 20 24)
    };
    ($order:expr, $function:ident $arguments:tt, $($capacity:literal)*) => {
        $(if $order <= $capacity { warps::$function::<T, $capacity> $arguments } else)* {
            warps::$function::<T, 32> $arguments
        }
    };
}

/// Factors each of the matrices `a[[m, .., ..]]` in place, as [`small::lu`] does, with its pivots in `pivots[[m, ..]]`.
///
/// # Errors
/// If the shapes do not fit, or a matrix is singular or not finite.
pub fn lu<T: Scalar>(q: &Queue, a: &mut View<T, 3>, pivots: &mut View<u32, 2>) -> Result<()> {
    let [count, n] = check_shapes(a, pivots)?;
    let report = if a.is_empty() {
        return Ok(());
    } else if warps::suit(q, n) {
        in_warps!(n, lu(q, a, pivots))?
    } else if n <= 4 {
        lanes::lu::<T, 4>(q, a, pivots)?
    } else if n <= 8 {
        lanes::lu::<T, 8>(q, a, pivots)?
    } else {
        let factor = kernel!(|team: Team| {
            let m = team.league_rank();
            of_pivots(m, small::lu(team, &mut a.slice_mut((m, .., ..)), &mut pivots.slice_mut((m, ..))))
        });
        q.parallel_reduce("batched lu", Teams::new(count), MinLoc, factor)?
    };
    conclude(report, a.label())
}

/// Solves each system with what [`lu`] has made of its matrix, and puts the solution in the place of `b`.
///
/// `b` has the shape `[systems, order, right-hand sides]`. For one vector each, pass `&mut b.reshape([systems, order,
/// 1])`. To solve all with one matrix, `broadcast` its factors and pivots.
///
/// # Errors
/// If the shapes do not fit or the pivots are not those of `lu`, and then `b` is unchanged. Or if a matrix is
/// singular to working precision, which `lu` does not always see, or a solution is not finite.
pub fn lu_solve<T: Scalar>(q: &Queue, b: &mut View<T, 3>, factors: &View<T, 3>, pivots: &View<u32, 2>) -> Result<()> {
    let [count, n] = check_shapes(factors, pivots)?;
    require_shape(b, [count, n, b.extent(2)], format_args!("a solve with {:?}", factors.label()))?;
    check_pivots(q, pivots)?;
    let report = if b.is_empty() {
        return Ok(());
    } else if warps::suit(q, n) {
        in_warps!(n, lu_solve(q, b, factors, pivots))?
    } else if n <= 4 {
        lanes::lu_solve::<T, 4>(q, b, factors, pivots)?
    } else if n <= 8 {
        lanes::lu_solve::<T, 8>(q, b, factors, pivots)?
    } else {
        let solve = kernel!(|team: Team| {
            let m = team.league_rank();
            let mut sides = b.slice_mut((m, .., ..));
            of_solve(m, small::lu_solve(team, &mut sides, &factors.slice((m, .., ..)), &pivots.slice((m, ..))))
        });
        q.parallel_reduce("batched lu solve", Teams::new(count), MinLoc, solve)?
    };
    conclude(report, factors.label())
}

/// Gives the number of matrices and their order.
fn check_shapes<T: Scalar>(a: &View<T, 3>, pivots: &View<u32, 2>) -> Result<[usize; 2]> {
    let [count, n, _] = a.shape();
    require_shape(a, [count, n, n], format_args!("a batch of square matrices"))?;
    require_shape(pivots, [count, n], format_args!("the batch {:?}", a.label()))?;
    Ok([count, n])
}

fn check_pivots(q: &Queue, pivots: &View<u32, 2>) -> Result<()> {
    let n = pivots.extent(1);
    let stray = kernel!(|[m, k]: [usize; 2]| {
        if (k..n).contains(&(pivots[[m, k]] as usize)) { usize::MAX } else { m * n + k }
    });
    let first = q.parallel_reduce("check pivots", pivots.indices(), Min, stray)?;
    if first == usize::MAX {
        return Ok(());
    }
    let m = first / n;
    let k = first % n;
    let row = pivots.slice((m, k..=k)).to_vec()?[0];
    let label = pivots.label();
    Err(invalid(format!("pivot {k} of matrix {m} in {label:?} is {row}, outside {k}..{n}; pass the pivots from `lu`")))
}
