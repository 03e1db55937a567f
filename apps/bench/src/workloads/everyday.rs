//! Six kernels of kinds that applications have, each written in the first way that comes to mind.

use granum::{Result, prelude::*};

use super::Bench;
use crate::{
    data::{GRAIN, LATTICE, RELAXATION, checksum, coefficient, hash, input, output, position, value},
    reference::everyday as reference,
    report::{Outcome, exact},
};

pub fn conv2d(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.image_edge);
    let image = input::<f32, 2>(q, "image", [n + 4; 2], 1)?;
    let weights = Array::from_fn(q, "weights", [5, 5], kernel!(|[a, b]| (value(2, 5 * a + b) % 8) as f32))?;
    let mut blurred = output::<f32, 2>(q, "blurred", [n; 2])?;
    let us = bench.time(|| {
        let convolve = kernel!(|[i, j]: [usize; 2]| {
            let mut sum = 0.0;
            for a in 0..5 {
                for b in 0..5 {
                    sum += weights[[a, b]] * image[[i + a, j + b]];
                }
            }
            blurred[[i, j]] = sum;
        });
        q.parallel_for("conv2d", [0..n, 0..n], convolve)
    })?;
    Ok(Outcome::only(us, Some(4 * (image.len() + n * n)), exact(checksum(q, &blurred)?, reference::conv2d(n))))
}

pub fn lbm(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.lattice_edge);
    let old = input::<f64, 3>(q, "old", [n, n, 9], 1)?;
    let mut new = output::<f64, 3>(q, "new", [n, n, 9])?;
    let us = bench.time(|| {
        let step = kernel!(|[i, j]: [usize; 2]| {
            let rows = [if i == 0 { n - 1 } else { i - 1 }, i, if i == n - 1 { 0 } else { i + 1 }];
            let columns = [if j == 0 { n - 1 } else { j - 1 }, j, if j == n - 1 { 0 } else { j + 1 }];
            let (mut f, mut density, mut u, mut v) = ([0.0; 9], 0.0, 0.0, 0.0);
            for d in 0..9 {
                f[d] = old[[rows[d / 3], columns[d % 3], d]];
                density += f[d];
                u += LATTICE[d].0 * f[d];
                v += LATTICE[d].1 * f[d];
            }
            let (u, v) = (u / density, v / density);
            for d in 0..9 {
                let along = LATTICE[d].0 * u + LATTICE[d].1 * v;
                let balance =
                    LATTICE[d].2 * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
                new[[i, j, d]] = f[d] + RELAXATION * (balance - f[d]);
            }
        });
        q.parallel_for("lbm", [0..n, 0..n], step)
    })?;
    Ok(Outcome::only(us, Some(16 * old.len()), exact(rounded_checksum(q, &new)?, reference::lbm(n))))
}

#[expect(clippy::needless_range_loop, reason = "the loop reads another row of the matrix")]
pub fn solve4(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.systems);
    let matrices = Array::from_fn(q, "matrices", [n, 4, 4], kernel!(|[s, r, c]| coefficient(s, r, c)))?;
    let product = kernel!(|[s, r]: [usize; 2]| (0..4).map(|c| matrices[[s, r, c]] * value(2, 4 * s + c) as f64).sum());
    let sides = Array::<f64, 2>::from_fn(q, "sides", [n, 4], product)?;
    let mut solutions = output::<f64, 2>(q, "solutions", [n, 4])?;
    let us = bench.time(|| {
        let solve = kernel!(|s: usize| {
            let (mut a, mut x) = ([[0.0; 4]; 4], [0.0; 4]);
            for r in 0..4 {
                for c in 0..4 {
                    a[r][c] = matrices[[s, r, c]];
                }
                x[r] = sides[[s, r]];
            }
            for p in 0..4 {
                for r in p + 1..4 {
                    let factor = a[r][p] / a[p][p];
                    for c in p + 1..4 {
                        a[r][c] -= factor * a[p][c];
                    }
                    x[r] -= factor * x[p];
                }
            }
            for r in (0..4).rev() {
                for c in r + 1..4 {
                    x[r] -= a[r][c] * x[c];
                }
                x[r] /= a[r][r];
                solutions[[s, r]] = x[r];
            }
        });
        q.parallel_for("solve4", 0..n, solve)
    })?;
    Ok(Outcome::only(us, Some(192 * n), exact(rounded_checksum(q, &solutions)?, reference::solve4(n))))
}

pub fn gather(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.gathered);
    let from = input::<f64, 1>(q, "from", [n], 1)?;
    let index = Array::from_fn(q, "index", [n], kernel!(|[i]| hash(2, i) % n as u32))?;
    let mut to = output::<f64, 1>(q, "to", [n])?;
    let us = bench.time(|| q.parallel_for("gather", 0..n, kernel!(|i| to[i] = from[index[i] as usize])))?;
    Ok(Outcome::only(us, Some(20 * n), exact(checksum(q, &to)?, reference::gather(n))))
}

pub fn column_sum(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, shape @ [rows, columns]) = (&bench.q, bench.size.table);
    let a = Array::from_fn(q, "a", row_major(shape), kernel!(|at| value(1, position(at, shape)) as f64))?;
    let mut sums = output::<f64, 1>(q, "sums", [columns])?;
    let us = bench
        .time(|| q.parallel_for("column_sum", 0..columns, kernel!(|j| sums[j] = (0..rows).map(|i| a[[i, j]]).sum())))?;
    Ok(Outcome::only(us, Some(8 * (a.len() + columns)), exact(checksum(q, &sums)?, reference::column_sum(shape))))
}

pub fn matmul(bench: &Bench) -> Result<Vec<Outcome>> {
    const TILE: usize = 32;
    let (q, n) = (&bench.q, bench.size.matrix_edge);
    let matrix =
        |label, stream| Array::from_fn(q, label, row_major([n, n]), kernel!(|[r, c]| value(stream, r * n + c) as f64));
    let (a, b, tiles) = (matrix("a", 1)?, matrix("b", 2)?, n.div_ceil(TILE));
    let mut product = Array::full(q, "product", row_major([n, n]), -1.0)?;
    let us = bench.time(|| {
        let multiply = kernel!(|team: Team| {
            let (top, left) = (team.league_rank() / tiles * TILE, team.league_rank() % tiles * TILE);
            let mut of_a = team.scratch::<f64, 2>([TILE, TILE]);
            let mut of_b = team.scratch::<f64, 2>([TILE, TILE]);
            let mut sums = team.scratch::<f64, 2>([TILE, TILE]);
            for step in (0..n).step_by(TILE) {
                team.threads(0..TILE).for_each(|r| {
                    team.lanes(0..TILE).for_each(|c| {
                        of_a[[r, c]] = if top + r < n && step + c < n { a[[top + r, step + c]] } else { 0.0 };
                        of_b[[r, c]] = if step + r < n && left + c < n { b[[step + r, left + c]] } else { 0.0 };
                    });
                });
                team.threads(0..TILE).for_each(|r| {
                    team.lanes(0..TILE).for_each(|c| {
                        let mut sum = 0.0;
                        for k in 0..TILE {
                            sum += of_a[[r, k]] * of_b[[k, c]];
                        }
                        sums[[r, c]] += sum;
                    });
                });
            }
            team.threads(0..TILE).for_each(|r| {
                team.lanes(0..TILE).for_each(|c| {
                    if top + r < n && left + c < n {
                        product[[top + r, left + c]] = sums[[r, c]];
                    }
                });
            });
        });
        q.parallel_for("matmul", Teams::new(tiles * tiles).lanes(TILE), multiply)
    })?;
    Ok(Outcome::only(us, None, exact(checksum(q, &product)?, reference::matmul(n))))
}

/// The checksum of the nearest multiples of one [`GRAIN`]th, which fused multiply-adds do not change.
fn rounded_checksum<const N: usize>(q: &Queue, array: &View<f64, N>) -> Result<u64> {
    checksum(q, &Array::from_fn(q, "rounded", array.shape(), kernel!(|at| (GRAIN * array[at]).round()))?)
}
