//! Solves `A x = 1` for a matrix in a Matrix Market file, and saves `x` for NumPy.
//!
//! Usage: `solve A.mtx x.npy`. If no method reaches a relative residual of 1e-8, it fails and writes nothing.

use granum::{Error, ErrorKind, NpyElement, Result, prelude::*};
use granum_numerics::solve::{Goal, Jacobi, Method, Multigrid, Progress, Solver};
use granum_numerics::sparse::{Csr, Field, MatrixMarket};
use granum_numerics::{Complex, Scalar};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

const TOLERANCE: f64 = 1e-8;
/// The most numbers in the basis of GMRES, when that is the last resort.
const LARGEST_BASIS: usize = 1 << 27;
const LONGEST_RESTART: usize = 2000;

#[derive(Clone, Copy, Debug)]
enum Preconditioner {
    Multigrid,
    Jacobi,
    None,
}

/// To rounding.
fn is_hermitian<T: Scalar>(q: &Queue, a: &Csr<T>) -> Result<bool> {
    let adjoint = a.adjoint(q)?;
    let rounding = T::Real::of(16.0 * T::ROUNDING);
    let has_same_start = kernel!(|row: usize| a.row_starts()[row] == adjoint.row_starts()[row]);
    let is_same = kernel!(|at: usize| {
        let difference = (a.values()[at] - adjoint.values()[at]).modulus();
        a.column_indices()[at] == adjoint.column_indices()[at] && difference <= rounding * a.values()[at].modulus()
    });
    Ok(q.parallel_reduce("rows", 0..a.rows(), All, has_same_start)?
        && q.parallel_reduce("entries", 0..a.entries(), All, is_same)?)
}

/// The cheapest first, each with its most iterations. Without restarts, GMRES solves any regular system that rounding
/// lets it.
fn attempts(rows: usize, is_hermitian: bool) -> Vec<(Method, Preconditioner, usize)> {
    let long = Method::Gmres { restart: (LARGEST_BASIS / rows.max(1)).clamp(30, LONGEST_RESTART) };
    let many = (10 * rows).clamp(1000, 50_000);
    let symmetric = [(Method::Cg, Preconditioner::Multigrid, 1000), (Method::Cg, Preconditioner::Jacobi, many)];
    let general = [
        (Method::Gmres { restart: 50 }, Preconditioner::Multigrid, 300),
        (Method::BiCgStab, Preconditioner::Jacobi, many.min(5000)),
        (long, Preconditioner::Jacobi, many.min(6000)),
        (long, Preconditioner::None, many.min(6000)),
    ];
    symmetric.into_iter().filter(|_| is_hermitian).chain(general).collect()
}

fn attempt<T: Scalar>(
    q: &Queue,
    a: &Csr<T>,
    x: &mut View<T, 1>,
    (method, preconditioner, iterations): (Method, Preconditioner, usize),
) -> Result<Progress> {
    eprintln!("{method}, preconditioner: {preconditioner:?}");
    let solver = Solver::new(q, method, a);
    let mut solver = match preconditioner {
        Preconditioner::Multigrid => solver.preconditioner(Multigrid::new(q, a)?),
        Preconditioner::Jacobi => solver.preconditioner(Jacobi::new(q, a)?),
        Preconditioner::None => solver,
    };
    let mut shown = Instant::now();
    let show = |now: Progress| {
        if now.iterations.is_power_of_two() || shown.elapsed() > Duration::from_secs(1) {
            eprintln!("  iteration {:5}: residual {:.2e}", now.iterations, now.residual);
            shown = Instant::now();
        }
    };
    let ones = Array::full(q, "ones", [a.rows()], T::from_f64(1.0))?;
    solver.solve(x, &ones, Goal::new(TOLERANCE).max_iterations(iterations).progress(show))
}

fn solve<T: Scalar + NpyElement>(file: MatrixMarket, matrix: &Path, output: &Path) -> Result<()> {
    let q = Queue::auto()?;
    let a = file.into_csr::<T>(&q)?;
    let rows = a.rows();
    eprintln!("{rows} x {} with {} entries, on {}", a.columns(), a.entries(), q.device());
    if rows != a.columns() {
        let problem = format!("{matrix:?} has {rows} rows and {} columns, and must be square", a.columns());
        return Err(Error::new(ErrorKind::InvalidInput, problem));
    }
    let is_empty = kernel!(|row: usize| a.range(row).all(|at| a.values()[at] == T::from_f64(0.0)));
    if let Some(row) = q.find("empty rows", 0..rows, is_empty)? {
        let problem = format!("row {row} of {matrix:?}, counting from 0, is zero, so there is no solution");
        return Err(Error::new(ErrorKind::Numerical, problem));
    }
    let mut x = Array::zeros(&q, "x", [rows])?;
    for plan in attempts(rows, is_hermitian(&q, &a)?) {
        match attempt(&q, &a, &mut x, plan) {
            Ok(Progress { iterations, residual, .. }) => {
                x.write_npy(output)?;
                println!(
                    "relative residual {residual:.2e} after {iterations} iterations of {}; wrote {output:?}",
                    plan.0
                );
                return Ok(());
            }
            Err(error) if error.kind() == ErrorKind::Numerical => eprintln!("  {error}"),
            Err(error) => return Err(error),
        }
    }
    let problem =
        format!("no method has converged to {TOLERANCE:e}; {matrix:?} may be singular, or need a direct solver");
    Err(Error::new(ErrorKind::Numerical, problem))
}

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [matrix, output] = &arguments[..] else {
        eprintln!("usage: solve A.mtx x.npy");
        return ExitCode::from(2);
    };
    if output.canonicalize().is_ok_and(|output| matrix.canonicalize().is_ok_and(|matrix| matrix == output)) {
        eprintln!("error: {output:?} is the matrix itself; name another file for the solution");
        return ExitCode::FAILURE;
    }
    let run = |file: MatrixMarket| match file.field() {
        Field::Complex => solve::<Complex<f64>>(file, matrix, output),
        _ => solve::<f64>(file, matrix, output),
    };
    MatrixMarket::open(matrix)
        .and_then(run)
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
