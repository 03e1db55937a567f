//! BLAS 2, whose speed is that of reading the matrix once.

use super::arithmetic::{conjugate_if, multiply_add, zero};
use super::operand::{Operand, is_row_major, part, require_shape};
use super::tiles::Factors;
use crate::launcher::Launcher;
use crate::scalar::Scalar;
use granum::{Result, prelude::*};

/// A row of at least this many entries keeps a whole team busy.
const LONG_ROW: usize = 2048;
/// The columns that a thread adds up before it touches its partial sums again.
const COLUMNS_AT_ONCE: usize = 8;

/// `y = alpha * a * x + beta * y`. If `beta` is zero, `y` is not read.
///
/// # Errors
/// If the shapes do not fit.
pub fn gemv<'a, T: Scalar>(
    on: impl Launcher,
    y: &mut View<T, 1>,
    alpha: T,
    a: impl Into<Operand<'a, T>>,
    x: &View<T, 1>,
    beta: T,
) -> Result<()> {
    let a = a.into();
    let view = a.view();
    let [rows, columns] = view.shape();
    let reason = format_args!("a product with the {rows} x {columns} matrix {:?}", view.label());
    require_shape(x, [columns], reason)?;
    require_shape(y, [rows], reason)?;
    let factors = Factors::new(alpha, beta);
    let x = x.slice(..factors.terms(columns));
    if is_row_major(&view) {
        along_rows(on, y, factors, &view, a.is_conjugated, &x)
    } else {
        along_columns(on, y, factors, &view, a.is_conjugated, &x)
    }
}

fn along_rows<T: Scalar>(
    mut on: impl Launcher,
    y: &mut View<T, 1>,
    factors: Factors<T>,
    a: &View<T, 2>,
    is_conjugated: bool,
    x: &View<T, 1>,
) -> Result<()> {
    let rows = y.len();
    let columns = x.len();
    if columns >= LONG_ROW {
        let row_for_each_team = kernel!(|team: Team| {
            let i = team.league_rank();
            let sum = team.all(0..columns).reduce(T::SUM, |j| conjugate_if(is_conjugated, a[[i, j]]) * x[j]);
            if team.rank() == 0 {
                y[i] = factors.combine(sum, || y[i]);
            }
        });
        return on.parallel_for("gemv", Teams::new(rows), row_for_each_team);
    }
    let lanes = (columns / 4).next_power_of_two().min(32);
    let span = 256 / lanes;
    let row_for_each_thread = kernel!(|team: Team| {
        team.threads(part(team.league_rank(), span, rows)).for_each(|i| {
            let sum = team.lanes(0..columns).reduce(T::SUM, |j| conjugate_if(is_conjugated, a[[i, j]]) * x[j]);
            y[i] = factors.combine(sum, || y[i]);
        });
    });
    on.parallel_for("gemv", Teams::new(rows.div_ceil(span)).lanes(lanes), row_for_each_thread)
}

/// A team takes some rows. Its lanes run down the columns, which its threads divide.
fn along_columns<T: Scalar>(
    mut on: impl Launcher,
    y: &mut View<T, 1>,
    factors: Factors<T>,
    a: &View<T, 2>,
    is_conjugated: bool,
    x: &View<T, 1>,
) -> Result<()> {
    let rows = y.len();
    let columns = x.len();
    let limits = on.queue().device().limits();
    let (span, threads) = match limits.lanes {
        None => ((rows / 32).next_power_of_two().clamp(32, 1024), 1),
        // Narrow strips make enough teams of a matrix with few rows.
        Some(_) if columns >= 64 * COLUMNS_AT_ONCE => (8, 64),
        Some(_) if columns >= 8 * COLUMNS_AT_ONCE => (32, 8),
        Some(_) => (256, 1),
    };
    let strip = kernel!(|team: Team| {
        let mut partial = team.scratch::<T, 2>([threads, span]);
        let own = part(team.league_rank(), span, rows);
        let top = own.start;
        let height = own.end - top;
        team.threads(0..threads).for_each(|thread| {
            for group in (thread..columns.div_ceil(COLUMNS_AT_ONCE)).step_by(threads) {
                team.lanes(0..height).for_each(|i| {
                    let mut sum = partial[[thread, i]];
                    for j in part(group, COLUMNS_AT_ONCE, columns) {
                        sum = multiply_add(conjugate_if(is_conjugated, a[[top + i, j]]), x[j], sum);
                    }
                    partial[[thread, i]] = sum;
                });
            }
        });
        team.all(0..height).for_each(|i| {
            let sum = (0..threads).fold(zero::<T>(), |sum, thread| sum + partial[[thread, i]]);
            y[top + i] = factors.combine(sum, || y[top + i]);
        });
    });
    on.parallel_for("gemv", Teams::new(rows.div_ceil(span)).lanes(span.min(32)), strip)
}

/// `a = alpha * x * yᵀ + a`.
///
/// # Errors
/// If the shapes do not fit.
pub fn ger<T: Scalar>(on: impl Launcher, a: &mut View<T, 2>, alpha: T, x: &View<T, 1>, y: &View<T, 1>) -> Result<()> {
    rank_one(on, a, alpha, x, y, false)
}

/// `a = alpha * x * yᴴ + a`, and otherwise as [`ger`].
pub fn gerc<T: Scalar>(on: impl Launcher, a: &mut View<T, 2>, alpha: T, x: &View<T, 1>, y: &View<T, 1>) -> Result<()> {
    rank_one(on, a, alpha, x, y, true)
}

fn rank_one<T: Scalar>(
    mut on: impl Launcher,
    a: &mut View<T, 2>,
    alpha: T,
    x: &View<T, 1>,
    y: &View<T, 1>,
    is_conjugated: bool,
) -> Result<()> {
    require_shape(a, [x.len(), y.len()], format_args!("the outer product of {:?} and {:?}", x.label(), y.label()))?;
    let indices = a.indices();
    let update = kernel!(|[i, j]: [usize; 2]| {
        a[[i, j]] = multiply_add(x[i], alpha * conjugate_if(is_conjugated, y[j]), a[[i, j]]);
    });
    on.parallel_for("ger", indices, update)
}
