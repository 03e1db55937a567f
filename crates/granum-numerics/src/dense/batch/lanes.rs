//! LU with a matrix in the registers of each index, which on a CPU is a lane. Each is extended to the order `N`.

use super::report::{Report, SUCCESS, earlier, of_pivots, of_solve};
use crate::dense::arithmetic::{one, zero};
use crate::dense::small::{self, Unrolled, Workers};
use crate::scalar::Scalar;
use granum::{Result, device, prelude::*};
use std::array;

/// Matrix `m`, extended by the identity.
#[device]
fn padded<T: Scalar, const N: usize>(a: &View<T, 3>, m: usize) -> [[T; N]; N] {
    let n = a.extent(1);
    let beyond = |i: usize, j: usize| if i == j { one::<T>() } else { zero::<T>() };
    array::from_fn(|i| array::from_fn(|j| if i < n && j < n { a[[m, i, j]] } else { beyond(i, j) }))
}

pub(super) fn lu<T: Scalar, const N: usize>(
    q: &Queue,
    a: &mut View<T, 3>,
    pivots: &mut View<u32, 2>,
) -> Result<Report> {
    let [count, n, _] = a.shape();
    let factor = kernel!(|m: usize| {
        let mut matrix = padded::<T, N>(a, m);
        let mut rows = [0u32; N];
        let outcome = small::lu(Unrolled::<N>, &mut matrix, &mut rows);
        Unrolled::<N>.share_block(0..n, 0..n, |i, j| a[[m, i, j]] = matrix[i][j]);
        Unrolled::<N>.each(0..n, |i| pivots[[m, i]] = rows[i]);
        of_pivots(m, outcome)
    });
    q.parallel_reduce("batched lu", 0..count, MinLoc, factor)
}

pub(super) fn lu_solve<T: Scalar, const N: usize>(
    q: &Queue,
    b: &mut View<T, 3>,
    factors: &View<T, 3>,
    pivots: &View<u32, 2>,
) -> Result<Report> {
    let [count, n, sides] = b.shape();
    let solve = kernel!(|m: usize| {
        let matrix = padded::<T, N>(factors, m);
        let rows: [u32; N] = array::from_fn(|i| if i < n { pivots[[m, i]] } else { i as u32 });
        let mut report = SUCCESS;
        for side in 0..sides {
            let mut x: [T; N] = array::from_fn(|i| if i < n { b[[m, i, side]] } else { zero() });
            report = earlier(report, of_solve(m, small::lu_solve(Unrolled::<N>, &mut x, &matrix, &rows)));
            Unrolled::<N>.each(0..n, |i| b[[m, i, side]] = x[i]);
        }
        report
    });
    q.parallel_reduce("batched lu solve", 0..count, MinLoc, solve)
}
