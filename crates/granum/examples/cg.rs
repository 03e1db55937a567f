//! Conjugate gradients for Poisson's equation on a square, with the matrix in compressed rows. The scalars stay on the
//! device, so an iteration is a graph that never waits.
//!
//! Usage: `cg [EDGE]`. It checks the residual, and the solution against the one that it started from.

use granum::{Graph, Ragged, Result, prelude::*};

const TOLERANCE: f64 = 1e-10;

/// Each entry is a column and a value.
type Matrix = Ragged<(u32, f64)>;

/// The row of a point, with `None` for each neighbour that is beyond the edge.
#[granum::device]
fn stencil(row: usize, edge: usize) -> [Option<(usize, f64)>; 5] {
    let (i, j) = (row / edge, row % edge);
    [
        (i > 0).then_some((row.wrapping_sub(edge), -1.0)),
        (j > 0).then_some((row.wrapping_sub(1), -1.0)),
        Some((row, 4.0)),
        (j + 1 < edge).then_some((row + 1, -1.0)),
        (i + 1 < edge).then_some((row + edge, -1.0)),
    ]
}

fn laplacian(q: &Queue, edge: usize) -> Result<Matrix> {
    let length = kernel!(|row| stencil(row, edge).into_iter().map(|entry| entry.is_some() as usize).sum());
    let mut a = Matrix::zeros(q, "a", edge * edge, length)?;
    let fill = kernel!(|row: usize| {
        let (mut entries, mut next) = (a.row_mut(row), 0);
        for entry in stencil(row, edge) {
            let Some((column, value)) = entry else { continue };
            entries[next] = (column as u32, value);
            next += 1;
        }
    });
    q.parallel_for("entries", 0..edge * edge, fill)?;
    Ok(a)
}

/// One element of `a x`.
#[granum::device]
fn product(a: &Matrix, x: &View<f64, 1>, row: usize) -> f64 {
    a.range(row).map(|at| a.values()[at]).map(|(column, value)| value * x[column as usize]).sum()
}

/// Returns the solution, and the number of iterations.
fn solve(q: &Queue, a: &Matrix, b: &View<f64, 1>) -> Result<(Array<f64, 1>, usize)> {
    let n = b.len();
    let (vector, scalar) = (|label| Array::<f64, 1>::zeros(q, label, [n]), |label| Array::zeros(q, label, []));
    let (mut x, mut r, mut p, mut ap) = (vector("x")?, vector("r")?, vector("p")?, vector("ap")?);
    let (mut rr, mut next_rr, mut pap) = (scalar("rr")?, scalar("next rr")?, scalar("pap")?);
    r.copy_from(b)?;
    p.copy_from(b)?;
    q.parallel_reduce_into("rr", 0..n, Sum, &mut rr, kernel!(|i| r[i] * r[i]))?;
    let goal = TOLERANCE * TOLERANCE * rr.get()?;

    // After an even number of iterations, `rr` and `next_rr` are back in their places.
    let (mut iterations, batch) = (Graph::new(q), 8);
    for _ in 0..batch {
        let multiply = kernel!(|i: usize| {
            ap[i] = product(a, &p, i);
            p[i] * ap[i]
        });
        iterations.parallel_reduce_into("multiply", 0..n, Sum, &mut pap, multiply)?;
        let update = kernel!(|i: usize| {
            let alpha = if pap[[]] > 0.0 { rr[[]] / pap[[]] } else { 0.0 };
            x[i] += alpha * p[i];
            r[i] -= alpha * ap[i];
            r[i] * r[i]
        });
        iterations.parallel_reduce_into("update", 0..n, Sum, &mut next_rr, update)?;
        let turn = kernel!(|i: usize| p[i] = r[i] + if rr[[]] > 0.0 { next_rr[[]] / rr[[]] * p[i] } else { 0.0 });
        iterations.parallel_for("turn", 0..n, turn)?;
        std::mem::swap(&mut rr, &mut next_rr);
    }
    let mut count = 0;
    while rr.get()? > goal && count < n {
        iterations.run((a, &mut x, &mut r, &mut p, &mut ap, &mut rr, &mut next_rr, &mut pap))?;
        count += batch;
    }
    Ok((x, count))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let edge = std::env::args().nth(1).map_or(Ok(200), |edge| edge.parse::<u16>());
    let edge = usize::from(edge.ok().filter(|&edge| edge > 0).ok_or("the edge is a number from 1 to 65535")?);
    let (q, n) = (Queue::auto()?, edge * edge);
    let a = laplacian(&q, edge)?;
    let known = Array::from_fn(&q, "known", [n], kernel!(|[i]| Rng::new(1, [0, i as u64]).uniform::<f64>()))?;
    let b = Array::from_fn(&q, "b", [n], kernel!(|[i]| product(&a, &known, i)))?;

    let (x, iterations) = solve(&q, &a, &b)?;
    let squares = kernel!(|i: usize| [b[i] - product(&a, &x, i), b[i], x[i] - known[i], known[i]].map(|v| v * v));
    let [residual, right, error, size] = q.parallel_reduce("norms", 0..n, Sum, squares)?.map(f64::sqrt);
    let (residual, error) = (residual / right, error / size);
    println!("{iterations} iterations on {}: relative residual {residual:.1e}, error {error:.1e}", q.device());
    // The matrix's condition number is below `n`.
    assert!(residual < 2.0 * TOLERANCE && error < 2.0 * TOLERANCE * n as f64, "the solution is wrong");
    Ok(())
}
