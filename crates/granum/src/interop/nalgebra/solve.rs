//! Determinants, inverses, and the LU and Cholesky factorisations of square matrices.

use super::unrolled::*;
use crate::language::Real;
use crate::language::standard::intrinsic::*;
use granum_macros::kernel_std;
use nalgebra::{Cholesky, Const, DimMin, LU, RealField, SMatrix};

/// How lowering holds an `LU`: both triangles in one matrix, and for each step the row that it took as its pivot.
type Factors<T, const N: usize> = (SMatrix<T, N, N>, [usize; N]);

/// Exchanges the row `step` with the row `pivot`, which is not above it. Only `step` is a constant, so this selects
/// among the entries and computes no address.
#[kernel_std]
fn exchanged<T: Real, const N: usize, const C: usize>(
    m: SMatrix<T, N, C>,
    step: usize,
    pivot: usize,
) -> SMatrix<T, N, C> {
    build(|row, column| {
        let own = at(&m, row, column);
        if row == step {
            folded::<T, N>(
                own,
                |chosen, other| if other > step && other == pivot { at(&m, other, column) } else { chosen },
            )
        } else if row > step && row == pivot {
            at(&m, step, column)
        } else {
            own
        }
    })
}

/// One step of Gauss's elimination. It leaves the multipliers below the diagonal.
#[kernel_std]
fn eliminated<T: Real, const N: usize>(m: SMatrix<T, N, N>, step: usize) -> SMatrix<T, N, N> {
    let reciprocal = T::ONE / at(&m, step, step);
    let multipliers: [T; N] = tabulate(|row| if row > step { at(&m, row, step) * reciprocal } else { T::ZERO });
    build(|row, column| {
        if row <= step || column < step {
            at(&m, row, column)
        } else if column == step {
            multipliers[row]
        } else {
            at(&m, row, column) - at(&m, step, column) * multipliers[row]
        }
    })
}

/// The pivot of each step is the first of the largest entries. A column of zeroes is passed over.
#[kernel_std]
fn factorised<T: Real, const N: usize>(matrix: SMatrix<T, N, N>) -> Factors<T, N> {
    let mut m = matrix;
    let pivots = tabulate(|step| {
        let (pivot, size) = folded::<_, N>((step, at(&m, step, step).abs()), |best, row| {
            let size = at(&m, row, step).abs();
            if row > step && size > best.1 { (row, size) } else { best }
        });
        if size != T::ZERO {
            m = eliminated(exchanged(m, step, pivot), step);
        } else if is_differentiated() && step + 1 < N {
            // The factors have no derivative here, and NaN says so.
            let column = folded::<_, N>(T::ZERO, |sum, row| sum + at(&m, row, step));
            m = build(
                |row, c| if row == step && c == step { carry(size, column * T::of(f64::NAN)) } else { at(&m, row, c) },
            );
        }
        pivot
    });
    (m, pivots)
}

#[kernel_std]
fn has_full_diagonal<T: Real, const N: usize>(m: &SMatrix<T, N, N>) -> bool {
    folded::<_, N>(true, |holds, k| holds & (at(m, k, k) != T::ZERO))
}

#[kernel_std]
fn diagonal_product<T: Real, const N: usize>(m: &SMatrix<T, N, N>) -> T {
    folded::<_, N>(T::ONE, |product, k| product * at(m, k, k))
}

/// One step of a substitution. It solves for the row `step`, and takes that out of the rows that are still open.
#[kernel_std]
fn substituted<T: Real, const N: usize, const C: usize>(
    triangle: &SMatrix<T, N, N>,
    b: SMatrix<T, N, C>,
    step: usize,
    solve: impl Fn(T) -> T,
    is_open: impl Fn(usize) -> bool,
) -> SMatrix<T, N, C> {
    let solved: [T; C] = tabulate(|column| solve(at(&b, step, column)));
    build(|row, column| {
        if row == step {
            solved[column]
        } else if is_open(row) {
            at(&b, row, column) - solved[column] * at(triangle, row, step)
        } else {
            at(&b, row, column)
        }
    })
}

#[kernel_std]
fn solved<T: Real, const N: usize, const C: usize>(
    factors: &Factors<T, N>,
    b: SMatrix<T, N, C>,
) -> Option<SMatrix<T, N, C>> {
    let (m, pivots) = factors;
    let permuted = folded::<_, N>(b, |b, step| exchanged(b, step, pivots[step]));
    let forward = folded::<_, N>(permuted, |b, step| substituted(m, b, step, |x| x, |row| row > step));
    let backward = folded::<_, N>(forward, |b, done| {
        let step = N - 1 - done;
        substituted(m, b, step, |x| x / at(m, step, step), |row| row < step)
    });
    has_full_diagonal(m).then_some(backward)
}

#[kernel_std]
fn determinant_of<T: Real, const N: usize>(factors: &Factors<T, N>) -> T {
    let is_odd = folded::<_, N>(false, |is_odd, step| is_odd ^ (factors.1[step] != step));
    let product = diagonal_product(&factors.0);
    if is_odd { -product } else { product }
}

/// The determinant of the entries in two rows and two columns.
#[kernel_std]
fn minor<T: Real, const N: usize>(m: &SMatrix<T, N, N>, rows: [usize; 2], columns: [usize; 2]) -> T {
    at(m, rows[0], columns[0]) * at(m, rows[1], columns[1]) - at(m, rows[1], columns[0]) * at(m, rows[0], columns[1])
}

/// The determinant of a matrix of up to three rows.
#[kernel_std]
fn small_determinant<T: Real, const N: usize>(m: &SMatrix<T, N, N>) -> T {
    if N < 2 {
        diagonal_product(m)
    } else if N == 2 {
        minor(m, [0, 1], [0, 1])
    } else {
        let term = |column: usize, others: [usize; 2]| at(m, 0, column) * minor(m, [1, 2], others);
        term(0, [1, 2]) - term(1, [0, 2]) + term(2, [0, 1])
    }
}

/// An entry of the adjugate of such a matrix. Negating a minor and exchanging its columns differ in the sign of a zero.
#[kernel_std]
fn small_adjugate<T: Real, const N: usize>(m: &SMatrix<T, N, N>, row: usize, column: usize) -> T {
    if N == 1 {
        T::ONE
    } else if N == 2 {
        if row == column { at(m, 1 - row, 1 - row) } else { -at(m, row, column) }
    } else if row == 1 && column == 0 {
        -minor(m, [1, 2], [0, 2])
    } else {
        let others = [[1, 2], [0, 2], [0, 1]];
        let [left, right] = others[row];
        minor(m, others[column], if (row + column) & 1 == 0 { [left, right] } else { [right, left] })
    }
}

/// An entry of the adjugate of a matrix of four rows, as six products of three entries.
#[kernel_std]
fn adjugate_of_four<T: Real, const N: usize>(m: &SMatrix<T, N, N>, row: usize, column: usize) -> T {
    let kept = |r: usize, c: usize| at(m, r + (r >= column) as usize, c + (c >= row) as usize);
    let term = |c: usize, (r1, c1): (usize, usize), (r2, c2): (usize, usize)| {
        let first = if (row + column) & 1 == 0 { kept(0, c) } else { -kept(0, c) };
        first * kept(r1, c1) * kept(r2, c2)
    };
    term(0, (1, 1), (2, 2)) - term(0, (2, 1), (1, 2)) - term(1, (1, 0), (2, 2))
        + term(1, (2, 0), (1, 2))
        + term(2, (1, 0), (2, 1))
        - term(2, (2, 0), (1, 1))
}

/// The lower triangle, with zeroes above it.
#[kernel_std]
fn cholesky_factor<T: Real, const N: usize>(matrix: SMatrix<T, N, N>) -> SMatrix<T, N, N> {
    folded::<_, N>(matrix, |m, step| {
        let reduced = |row: usize| {
            folded::<_, N>(
                at(&m, row, step),
                |rest, k| if k < step { rest - at(&m, step, k) * at(&m, row, k) } else { rest },
            )
        };
        let root = reduced(step).sqrt();
        build(|row, column| {
            if column != step {
                at(&m, row, column)
            } else if row < step {
                T::ZERO
            } else if row == step {
                root
            } else {
                reduced(row) / root
            }
        })
    })
}

#[kernel_std]
impl<T: Real + RealField, const N: usize> SolveTwins<T, N> for SMatrix<T, N, N> {
    fn determinant(&self) -> T
    where
        Const<N>: DimMin<Const<N>, Output = Const<N>>,
    {
        if N <= 3 { small_determinant(self) } else { determinant_of(&factorised(*self)) }
    }

    fn try_inverse(self) -> Option<Self> {
        if N <= 3 {
            let determinant = small_determinant(&self);
            (determinant != T::ZERO).then_some(build(|row, column| small_adjugate(&self, row, column) / determinant))
        } else if N == 4 {
            let adjugate: Self = build(|row, column| adjugate_of_four(&self, row, column));
            let determinant = sum_of::<T, N>(|k| at(&self, k, 0) * at(&adjugate, 0, k));
            (determinant != T::ZERO).then_some(adjugate.scale(T::ONE / determinant))
        } else {
            solved(&factorised(self), unit_matrix())
        }
    }

    fn lu(self) -> LU<T, Const<N>, Const<N>>
    where
        Const<N>: DimMin<Const<N>, Output = Const<N>>,
    {
        recast(factorised(self))
    }

    // Lowering holds a `Cholesky` as its factor. A step that fails leaves zero or NaN on the diagonal.
    fn cholesky(self) -> Option<Cholesky<T, Const<N>>> {
        let factor = cholesky_factor(self);
        folded::<_, N>(true, |holds, k| holds & (at(&factor, k, k) > T::ZERO)).then_some(recast(factor))
    }
}

#[kernel_std]
impl<T: Real + RealField, const N: usize> LuTwins<T, N> for LU<T, Const<N>, Const<N>>
where
    Const<N>: DimMin<Const<N>, Output = Const<N>>,
{
    // Without the feature `alloc` of `nalgebra`, rustc infers the wrong shape for `b`.
    #[native(self.solve::<Const<N>, Const<C>, _>(b))]
    fn solve<const C: usize>(&self, b: &SMatrix<T, N, C>) -> Option<SMatrix<T, N, C>> {
        solved(recast(self), *b)
    }

    fn try_inverse(&self) -> Option<SMatrix<T, N, N>> {
        solved(recast(self), unit_matrix())
    }

    fn determinant(&self) -> T {
        determinant_of::<T, N>(recast(self))
    }

    fn is_invertible(&self) -> bool {
        has_full_diagonal(&recast::<_, &Factors<T, N>>(self).0)
    }
}

#[kernel_std]
impl<T: Real + RealField, const N: usize> CholeskyTwins<T, N> for Cholesky<T, Const<N>> {
    fn l(&self) -> SMatrix<T, N, N> {
        *recast::<_, &SMatrix<T, N, N>>(self)
    }

    fn unpack(self) -> SMatrix<T, N, N> {
        recast(self)
    }

    fn solve<const C: usize>(&self, b: &SMatrix<T, N, C>) -> SMatrix<T, N, C> {
        let l = &self.l();
        let forward =
            folded::<_, N>(*b, |b, step| substituted(l, b, step, |x| x / at(l, step, step), |row| row > step));
        // The way back takes a dot product for each row.
        folded::<_, N>(forward, |b, done| {
            let step = N - 1 - done;
            build(|row, column| {
                if row != step {
                    return at(&b, row, column);
                }
                let known =
                    sum_in_lanes::<T, N>(T::ZERO, done, |k| at(l, row + 1 + k, row) * at(&b, row + 1 + k, column));
                (at(&b, row, column) - known) / at(l, row, row)
            })
        })
    }

    fn inverse(&self) -> SMatrix<T, N, N> {
        self.solve(&unit_matrix())
    }

    fn determinant(&self) -> T {
        let product = diagonal_product(&self.l());
        product * product
    }
}
