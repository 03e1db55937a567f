//! The heat equation in a periodic cube, with a layer of ghost cells at the indices -1 and `n`.
//!
//! Usage: `heat [EDGE]`. It checks the decay of a wave against the analytic solution.

use granum::{Graph, OffsetArray, Result, prelude::*};
use std::f64::consts::TAU;

/// The time step over the square of the spacing. The scheme is stable up to 1/6.
const COURANT: f64 = 0.125;
const DURATION: f64 = 0.004;

type Field = OffsetArray<f64, 3>;

#[granum::device]
fn wave([i, j, k]: [isize; 3], spacing: f64) -> f64 {
    let [x, y, z] = [i, j, k].map(|index| TAU * spacing * index as f64);
    x.sin() * y.cos() * (z + 1.0).sin()
}

/// Records the step from `u` to `next`.
fn record_step(graph: &mut Graph, next: &mut Field, u: &mut Field, n: isize) -> Result<()> {
    let wrap = kernel!(|[a, b]: [isize; 2]| {
        for (ghost, source) in [(-1, n - 1), (n, 0)] {
            u[[ghost, a, b]] = u[[source, a, b]];
            u[[a, ghost, b]] = u[[a, source, b]];
            u[[a, b, ghost]] = u[[a, b, source]];
        }
    });
    graph.parallel_for("ghosts", [0..n, 0..n], wrap)?;
    let diffuse = kernel!(|[i, j, k]: [isize; 3]| {
        let around = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]];
        let around = around + u[[i, j, k - 1]] + u[[i, j, k + 1]];
        next[[i, j, k]] = u[[i, j, k]] + COURANT * (around - 6.0 * u[[i, j, k]]);
    });
    graph.parallel_for("diffuse", [0..n, 0..n, 0..n], diffuse)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let edge = std::env::args().nth(1).map_or(Ok(96), |edge| edge.parse::<i16>());
    let n = isize::from(edge.ok().filter(|&edge| edge >= 8).ok_or("the edge is a number from 8 to 32767")?);
    let (q, spacing, cube) = (Queue::auto()?, 1.0 / n as f64, [0..n, 0..n, 0..n]);
    let field = |label| Field::zeros(&q, label, [-1..n + 1, -1..n + 1, -1..n + 1]);
    let (mut u, mut next) = (field("u")?, field("next")?);
    q.parallel_for("start", cube.clone(), kernel!(|at| u[at] = wave(at, spacing)))?;

    let (mut two_steps, dt) = (Graph::new(&q), COURANT * spacing * spacing);
    record_step(&mut two_steps, &mut next, &mut u, n)?;
    record_step(&mut two_steps, &mut u, &mut next, n)?;
    let pairs = (DURATION / (2.0 * dt)).ceil();
    for _ in 0..pairs as usize {
        two_steps.run((&mut u, &mut next))?;
    }

    let amplitude = (-3.0 * TAU * TAU * 2.0 * pairs * dt).exp();
    let error = q.parallel_reduce("error", cube, Max, kernel!(|at| (u[at] - amplitude * wave(at, spacing)).abs()))?;
    println!("{} steps on {}: amplitude {amplitude:.4}, greatest error {error:.1e}", 2.0 * pairs, q.device());
    // The scheme is of second order.
    assert!(error < 2.0 * spacing * spacing, "the solution is wrong");
    Ok(())
}
