//! Loops of a fixed length, which lowering unrolls, and the matrices that they build. The native copy has none of them.
//!
//! Each closure gets its position as a constant, so a test of that costs nothing.

use super::types::MatrixParts;
use crate::language::Number;
use crate::language::standard::intrinsic::*;
use granum_macros::kernel_std;
use nalgebra::SMatrix;

/// Passes a value through `step` for each position below `K`.
#[kernel_std]
pub fn folded<A, const K: usize>(start: A, mut step: impl FnMut(A, usize) -> A) -> A {
    let mut value = start;
    tabulate::<(), K>(|position| value = step(value, position));
    value
}

#[kernel_std]
pub fn of_columns<T: Number, const R: usize, const C: usize>(columns: [[T; R]; C]) -> SMatrix<T, R, C> {
    recast(MatrixParts { data: (columns,) })
}

/// The matrix of what `entry` makes of each row and column. It goes down one column after another.
#[kernel_std]
pub fn build<T: Number, const R: usize, const C: usize>(mut entry: impl FnMut(usize, usize) -> T) -> SMatrix<T, R, C> {
    of_columns(tabulate(|column| tabulate(|row| entry(row, column))))
}

/// The entry in a row and a column.
#[kernel_std]
pub fn at<T: Number, const R: usize, const C: usize>(matrix: &SMatrix<T, R, C>, row: usize, column: usize) -> T {
    matrix.data.0[column][row]
}

/// Calls `visit` with each row and column, in the order of [`build`].
#[kernel_std]
pub fn each_position<const R: usize, const C: usize>(mut visit: impl FnMut(usize, usize)) {
    tabulate::<_, C>(|column| tabulate::<(), R>(|row| visit(row, column)));
}

/// The sum of `K` terms from the left, with no zero in front.
#[kernel_std]
#[inherit_overflow_checks]
pub fn sum_of<T: Number, const K: usize>(term: impl Fn(usize) -> T) -> T {
    folded::<T, K>(T::ZERO, |total, k| if k == 0 { term(k) } else { total + term(k) })
}

/// Adds `count` terms, at most `K`, to `start`, in the order of a long dot product. That sums the whole blocks of eight
/// in eight lanes, joins lanes that are four apart, and then adds the rest.
#[kernel_std]
#[inherit_overflow_checks]
pub fn sum_in_lanes<T: Number, const K: usize>(start: T, count: usize, term: impl Fn(usize) -> T) -> T {
    let in_blocks = count - count % 8;
    let lane = |lane: usize| {
        folded::<T, K>(T::ZERO, |total, k| if k < in_blocks && k % 8 == lane { total + term(k) } else { total })
    };
    let blocks = if in_blocks == 0 { start } else { folded::<T, 4>(start, |total, k| total + (lane(k) + lane(k + 4))) };
    folded::<T, K>(blocks, |total, k| if in_blocks <= k && k < count { total + term(k) } else { total })
}

/// The dot product of two columns. Those of two to four entries have an order of their own.
#[kernel_std]
#[inherit_overflow_checks]
pub fn column_dot<T: Number, const R: usize>(a: &[T; R], b: &[T; R]) -> T {
    let term = |k: usize| a[k] * b[k];
    if R == 2 || R == 3 {
        sum_of::<T, R>(term)
    } else if R == 4 {
        (term(0) + term(2)) + (term(1) + term(3))
    } else {
        sum_in_lanes::<T, R>(T::ZERO, R, term)
    }
}

#[kernel_std]
#[inherit_overflow_checks]
pub fn matrix_product<T: Number, const R: usize, const K: usize, const C: usize>(
    a: &SMatrix<T, R, K>,
    b: &SMatrix<T, K, C>,
) -> SMatrix<T, R, C> {
    build(|row, column| sum_of::<T, K>(|k| at(a, row, k) * at(b, k, column)))
}

#[kernel_std]
pub fn unit_matrix<T: Number, const R: usize, const C: usize>() -> SMatrix<T, R, C> {
    build(|row, column| if row == column { T::ONE } else { T::ZERO })
}
