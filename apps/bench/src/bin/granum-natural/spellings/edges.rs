//! The five-point Laplacian on the whole grid, with neighbours that wrap around or stop at the edge.
//!
//! The plain kernel is that of the interior, so a ratio is the price of treating the edges in the same launch.

use granum::{Result, prelude::*};

use super::{
    At,
    laplace::{STEPS, STREAM, interior_reference, plain, reference},
    trial::{Grid, Trial, Verdicts},
};

/// The stencil, given the rows and the columns on either side of the cell.
#[granum::device]
fn laplacian(u: &View<f64, 2>, [i, j]: At, [up, down]: [usize; 2], [left, right]: [usize; 2]) -> f64 {
    u[[up, j]] + u[[down, j]] + u[[i, left]] + u[[i, right]] - 4.0 * u[[i, j]]
}

/// The index below `n` that is equivalent to `i`, which is at most `n` outside the range.
#[granum::device]
fn wrap(mut i: isize, n: isize) -> usize {
    if i < 0 {
        i += n;
    } else if i >= n {
        i -= n;
    }
    i as usize
}

pub fn periodic(grid: &Grid) -> Result<Verdicts> {
    let q = grid.queue();
    let n = grid.edge;
    let u = grid.input("u", STREAM)?;
    let plain = |label: &str, out: &mut Array<f64, 2>| plain(grid, label, &u, out);
    let mut trial = Trial::new(grid, &plain, interior_reference)?;
    let sides = |i: usize| [(i + n - 1) % n, (i + 1) % n];
    trial.expect(grid.whole(), |i, j| reference([i, j], sides(i), sides(j)));

    trial.spell("remainder", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                out[[i, j]] = laplacian(&u, [i, j], [(i + n - 1) % n, (i + 1) % n], [(j + n - 1) % n, (j + 1) % n]);
            }),
        )
    })?;
    trial.spell("rem_euclid", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                let mut sum = 0.0;
                for (di, dj) in STEPS {
                    let row = (i as i32 + di).rem_euclid(n as i32);
                    let column = (j as i32 + dj).rem_euclid(n as i32);
                    sum += u[[row as usize, column as usize]];
                }
                out[[i, j]] = sum - 4.0 * u[[i, j]];
            }),
        )
    })?;
    trial.spell("if", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                let up = if i == 0 { n - 1 } else { i - 1 };
                let down = if i == n - 1 { 0 } else { i + 1 };
                let left = if j == 0 { n - 1 } else { j - 1 };
                let right = if j == n - 1 { 0 } else { j + 1 };
                out[[i, j]] = laplacian(&u, [i, j], [up, down], [left, right]);
            }),
        )
    })?;
    trial.spell("wrap_helper", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                let sides = |i: usize| [wrap(i as isize - 1, n as isize), wrap(i as isize + 1, n as isize)];
                out[[i, j]] = laplacian(&u, [i, j], sides(i), sides(j));
            }),
        )
    })?;
    let flat = grid.flat_input("u", STREAM)?;
    trial.spell_into("flat_array", grid.flat_output()?, |label, out| {
        q.parallel_for(
            label,
            0..n * n,
            kernel!(|at| {
                let (i, j) = (at / n, at % n);
                let vertical = flat[(i + n - 1) % n * n + j] + flat[(i + 1) % n * n + j];
                let horizontal = flat[i * n + (j + n - 1) % n] + flat[i * n + (j + 1) % n];
                out[at] = vertical + horizontal - 4.0 * flat[at];
            }),
        )
    })?;
    Ok(trial.finish())
}

pub fn clamped(grid: &Grid) -> Result<Verdicts> {
    let q = grid.queue();
    let n = grid.edge;
    let u = grid.input("u", STREAM)?;
    let plain = |label: &str, out: &mut Array<f64, 2>| plain(grid, label, &u, out);
    let mut trial = Trial::new(grid, &plain, interior_reference)?;
    let sides = |i: usize| [i.saturating_sub(1), (i + 1).min(n - 1)];
    trial.expect(grid.whole(), |i, j| reference([i, j], sides(i), sides(j)));

    trial.spell("min_max", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                let rows = [i.max(1) - 1, (i + 1).min(n - 1)];
                let columns = [j.max(1) - 1, (j + 1).min(n - 1)];
                out[[i, j]] = laplacian(&u, [i, j], rows, columns);
            }),
        )
    })?;
    trial.spell("saturating_sub", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                let sides = |i: usize| [i.saturating_sub(1), (i + 1).min(n - 1)];
                out[[i, j]] = laplacian(&u, [i, j], sides(i), sides(j));
            }),
        )
    })?;
    trial.spell("clamp", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                let last = n as i32 - 1;
                let mut sum = 0.0;
                for (di, dj) in STEPS {
                    sum += u[[(i as i32 + di).clamp(0, last) as usize, (j as i32 + dj).clamp(0, last) as usize]];
                }
                out[[i, j]] = sum - 4.0 * u[[i, j]];
            }),
        )
    })?;
    trial.spell("if_value", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                let here = u[[i, j]];
                let up = if i > 0 { u[[i - 1, j]] } else { here };
                let down = if i + 1 < n { u[[i + 1, j]] } else { here };
                let left = if j > 0 { u[[i, j - 1]] } else { here };
                let right = if j + 1 < n { u[[i, j + 1]] } else { here };
                out[[i, j]] = up + down + left + right - 4.0 * here;
            }),
        )
    })?;
    trial.spell("skip_outside", |label, out| {
        q.parallel_for(
            label,
            grid.whole(),
            kernel!(|[i, j]| {
                let mut sum = 0.0;
                for (di, dj) in STEPS {
                    let row = i as i32 + di;
                    let column = j as i32 + dj;
                    if row >= 0 && row < n as i32 && column >= 0 && column < n as i32 {
                        sum += u[[row as usize, column as usize]] - u[[i, j]];
                    }
                }
                out[[i, j]] = sum;
            }),
        )
    })?;
    Ok(trial.finish())
}
