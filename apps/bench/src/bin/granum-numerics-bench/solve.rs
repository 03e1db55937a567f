//! Poisson's equation on a cube, with a right-hand side of ones, to a relative residual of 1e-8.

use crate::{Bench, Result, Workload};
use granum::prelude::*;
use granum_numerics::solve::{Method, Multigrid, Solver};
use granum_numerics::sparse::Csr;

pub const WORKLOADS: &[Workload] = &[("cg", cg), ("multigrid", multigrid)];

const TOLERANCE: f64 = 1e-8;

/// The columns of a row of the seven-point Laplacian, in order.
#[granum::device]
fn neighbours(row: usize, edge: usize) -> impl Iterator<Item = usize> {
    let steps = [edge * edge, edge, 1];
    let position = move |step: &usize| row / step % edge;
    let lower = steps.into_iter().filter(move |step| position(step) > 0).map(move |step| row - step);
    let upper = steps.into_iter().rev().filter(move |step| position(step) + 1 < edge).map(move |step| row + step);
    lower.chain([row]).chain(upper)
}

fn poisson(q: &Queue, edge: usize) -> granum::Result<Csr<f64>> {
    let rows = edge.pow(3);
    let entries = 7 * rows - 6 * edge * edge;
    let mut starts = Array::full(q, "starts", [rows + 1], entries as u32)?;
    let mut columns = Array::zeros(q, "columns", [entries])?;
    let mut values = Array::zeros(q, "values", [entries])?;
    let fill = kernel!(|row: usize, start: usize| {
        starts[row] = start as u32;
        for (k, column) in neighbours(row, edge).enumerate() {
            columns[start + k] = column as u32;
            values[start + k] = if column == row { 6.0 } else { -1.0 };
        }
    });
    q.parallel_scan("poisson", 0..rows, Sum, kernel!(|row: usize| neighbours(row, edge).count()), fill)?;
    Csr::from_parts(q, "poisson", [rows, rows], starts, columns, values)
}

/// Times solves from zero, and checks the last against the stencil. Gives the time and the iterations.
fn time_solves(bench: &Bench, mut solver: Solver<f64>, edge: usize) -> Result<(f64, usize)> {
    let q = &bench.q;
    let rows = edge.pow(3);
    let b = Array::full(q, "b", [rows], 1.0)?;
    let mut x = Array::zeros(q, "x", [rows])?;
    let mut iterations = 0;
    let median_us = bench.time(|| {
        x.fill(0.0)?;
        solver.solve(&mut x, &b, TOLERANCE).map(|reached| iterations = reached.iterations)
    })?;
    let square = kernel!(|row: usize| {
        (1.0 - 7.0 * x[row] + neighbours(row, edge).map(|column| x[column]).sum::<f64>()).powi(2)
    });
    let squares = q.parallel_reduce("residual", 0..rows, Sum, square)?;
    match (squares / rows as f64).sqrt() {
        residual if residual <= 1.01 * TOLERANCE => Ok((median_us, iterations)),
        residual => Err(format!("the residual is {residual:e}").into()),
    }
}

fn cg(bench: &Bench) -> Result<()> {
    for &edge in if bench.is_tiny { &[5][..] } else { &[32, 128] } {
        let a = poisson(&bench.q, edge)?;
        let (median_us, iterations) = time_solves(bench, Solver::new(&bench.q, Method::Cg, &a), edge)?;
        bench.report(&format!("cg_{edge}"), "granum", median_us)?;
        eprintln!("cg_{edge}: {iterations} iterations");
    }
    Ok(())
}

fn multigrid(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    for &edge in if bench.is_tiny { &[6][..] } else { &[32, 64, 128, 256] } {
        let a = poisson(q, edge)?;
        let before = q.pool().stats()?.in_use;
        let multigrid = Multigrid::new(q, &a)?;
        let bytes = (q.pool().stats()?.in_use - before) / a.rows();
        let levels = multigrid.levels();
        let solver = Solver::new(q, Method::Cg, &a).preconditioner(multigrid);
        let (median_us, iterations) = time_solves(bench, solver, edge)?;
        bench.report(&format!("multigrid_solve_{edge}"), "granum", median_us)?;
        bench.report(&format!("multigrid_setup_{edge}"), "granum", bench.time(|| Multigrid::new(q, &a).map(drop))?)?;
        eprintln!("multigrid_{edge}: {iterations} iterations, {bytes} bytes for each unknown, levels {levels:?}");
    }
    Ok(())
}
