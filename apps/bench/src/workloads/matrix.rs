//! Matrix-vector products: a thread takes a row, and its lanes share the entries.

use std::ops::Range;

use granum::{Result, prelude::*};

use super::Bench;
use crate::{
    data::{checksum, input, output, value},
    reference,
    report::{Outcome, exact},
};

/// Teams for `rows` rows, and how many each takes: one per thread, where a team has 256 lanes in all.
fn row_teams(rows: usize, lanes: usize) -> (Teams, usize) {
    let span = 256 / lanes;
    (Teams::new(rows.div_ceil(span)).lanes(lanes), span)
}

pub fn team_gemv(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, [rows, columns]) = (&bench.q, bench.size.gemv);
    let a = Array::from_fn(q, "a", row_major([rows, columns]), kernel!(|[r, c]| value(1, r * columns + c) as f64))?;
    let x = input::<f64, 1>(q, "x", [columns], 2)?;
    let mut y = output::<f64, 1>(q, "y", [rows])?;
    let us = bench.time(|| {
        let (teams, span) = row_teams(rows, 32);
        q.parallel_for(
            "team_gemv",
            teams,
            kernel!(|team| {
                let begin = team.league_rank() * span;
                team.threads(begin..(begin + span).min(rows)).for_each(|r| {
                    y[r] = team.lanes(0..columns).sum(|c| a[[r, c]] * x[c]);
                });
            }),
        )
    })?;
    let bytes = 8 * (a.len() + rows + columns);
    Ok(Outcome::only(us, Some(bytes), exact(checksum(q, &y)?, reference::gemv([rows, columns]))))
}

pub fn spmv(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.spmv_edge);
    let rows = n.pow(3);
    let Csr { row_start, column, entry } = Csr::of_grid(q, n)?;
    let x = input::<f64, 1>(q, "x", [rows], 2)?;
    let mut y = output::<f64, 1>(q, "y", [rows])?;
    let us = bench.time(|| {
        let (teams, span) = row_teams(rows, 8);
        q.parallel_for(
            "spmv",
            teams,
            kernel!(|team| {
                let begin = team.league_rank() * span;
                team.threads(begin..(begin + span).min(rows)).for_each(|r| {
                    let entries = row_start[r] as usize..row_start[r + 1] as usize;
                    y[r] = team.lanes(entries).sum(|p| entry[p] * x[column[p] as usize]);
                });
            }),
        )
    })?;
    let bytes = 12 * entry.len() + 4 * (rows + 1) + 16 * rows;
    Ok(Outcome::only(us, Some(bytes), exact(checksum(q, &y)?, reference::spmv(n))))
}

/// A matrix in compressed sparse row form.
struct Csr {
    row_start: Array<i32, 1>,
    column: Array<i32, 1>,
    entry: Array<f64, 1>,
}

impl Csr {
    /// The matrix that couples each point of an `n` x `n` x `n` grid to the 3 x 3 x 3 block around it.
    fn of_grid(q: &Queue, n: usize) -> Result<Self> {
        let mut row_start = Array::<i32, 1>::zeros(q, "row_start", [n.pow(3) + 1])?;
        let mut column = Array::<i32, 1>::zeros(q, "column", [(3 * n - 2).pow(3)])?;
        q.parallel_scan(
            "grid matrix",
            0..n.pow(3),
            Sum,
            kernel!(|row| around(row / (n * n), n).len() * around(row / n % n, n).len() * around(row % n, n).len()),
            kernel!(|row, before| {
                let mut next: usize = before;
                for a in around(row / (n * n), n) {
                    for b in around(row / n % n, n) {
                        for c in around(row % n, n) {
                            column[next] = ((a * n + b) * n + c) as i32;
                            next += 1;
                        }
                    }
                }
                row_start[row + 1] = next as i32;
            }),
        )?;
        Ok(Self { entry: input(q, "entry", [column.len()], 1)?, row_start, column })
    }
}

/// The coordinates below `n` that are at most one step from `centre`.
#[granum::device]
fn around(centre: usize, n: usize) -> Range<usize> {
    centre.saturating_sub(1)..(centre + 2).min(n)
}
