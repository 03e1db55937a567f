//! Three kernels as a scientist first writes them. `peers/gradients.py` has the same problems.

use crate::{Bench, Result};
use granum::prelude::*;

type Workload = (&'static str, fn(&Bench) -> Result<()>);

pub const WORKLOADS: [Workload; 3] = [("stencil", stencil), ("lj", lennard_jones), ("fem", finite_elements)];

const MOST_NEIGHBOURS: usize = 112;

/// Measures the same launches on a queue and on a tape.
macro_rules! measure {
    ($bench:ident, $input:expr, $output:ident = $zeros:expr, |$on:ident, $x:ident| $launches:block) => {{
        let plain = {
            let mut $output = $zeros;
            move |$on: &Queue, $x: &View<f64, _>| $launches
        };
        let mut $output = $zeros;
        $bench.measure($input, plain, |$on, $x| $launches)
    }};
}

/// Between -1 and 1.
#[granum::device]
fn noise(position: usize) -> f64 {
    (position * position % 1009) as f64 / 504.0 - 1.0
}

/// A step of the heat equation on the interior of a cube.
fn stencil(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    let n = if bench.is_tiny { 8 } else { 320 };
    let u = Array::from_fn(q, "u", [n; 3], kernel!(|[i, j, k]| noise((i * n + j) * n + k)))?;
    measure!(bench, &u, next = Array::<f64, 3>::zeros(q, "next", [n; 3])?, |on, u| {
        let step = kernel!(|[i, j, k]: [usize; 3]| {
            let around = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]];
            let around = around + u[[i, j, k - 1]] + u[[i, j, k + 1]];
            next[[i, j, k]] = u[[i, j, k]] + 0.125 * (around - 6.0 * u[[i, j, k]]);
        });
        on.parallel_for("stencil", [1..n - 1, 1..n - 1, 1..n - 1], step)?;
        on.parallel_reduce("loss", next.indices(), Sum, kernel!(|at| next[at] * next[at]))
    })
}

/// Forces over a full neighbour list, with a cut-off, by the positions.
fn lennard_jones(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    let side = if bench.is_tiny { 4 } else { 80 };
    let n = side * side * side;
    let position =
        kernel!(|[i, d]: [usize; 2]| 1.06 * [i / (side * side), i / side % side, i % side][d] as f64
            + 0.1 * noise(3 * i + d));
    let x = Array::from_fn(q, "x", [n, 3], position)?;
    let mut count = Array::<u32, 1>::zeros(q, "count", [n])?;
    let mut neighbours = Array::<u32, 2>::zeros(q, "neighbours", [n, MOST_NEIGHBOURS])?;
    let list = kernel!(|i: usize| {
        let around = |site: usize| site.max(2) - 2..(site + 3).min(side);
        for a in around(i / (side * side)) {
            for b in around(i / side % side) {
                for c in around(i % side) {
                    let j = (a * side + b) * side + c;
                    if j != i && (0..3).map(|d| (x[[i, d]] - x[[j, d]]).powi(2)).sum::<f64>() < 2.8 * 2.8 {
                        neighbours[[i, count[i] as usize]] = j as u32;
                        count[i] += 1;
                    }
                }
            }
        }
    });
    q.parallel_for("list", 0..n, list)?;
    let (count, neighbours) = (&count, &neighbours);
    measure!(bench, &x, f = Array::<f64, 2>::zeros(q, "f", [n, 3])?, |on, x| {
        let forces = kernel!(|i: usize| {
            let (xi, yi, zi) = (x[[i, 0]], x[[i, 1]], x[[i, 2]]);
            let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
            for k in 0..count[i] as usize {
                let j = neighbours[[i, k]] as usize;
                let (dx, dy, dz) = (xi - x[[j, 0]], yi - x[[j, 1]], zi - x[[j, 2]]);
                let r2: f64 = dx * dx + dy * dy + dz * dz;
                if r2 < 2.5 * 2.5 {
                    let inv2 = 1.0 / r2;
                    let inv6 = inv2 * inv2 * inv2;
                    let scale = 48.0 * inv6 * (inv6 - 0.5) * inv2;
                    fx += scale * dx;
                    fy += scale * dy;
                    fz += scale * dz;
                }
            }
            (f[[i, 0]], f[[i, 1]], f[[i, 2]]) = (fx, fy, fz);
        });
        on.parallel_for("lj", 0..n, forces)?;
        on.parallel_reduce("loss", f.indices(), Sum, kernel!(|at| f[at] * f[at]))
    })
}

/// The side, 0 or 1, on which corner `a` lies along axis `d`.
#[granum::device]
fn corner(a: usize, d: usize) -> usize {
    (a >> d) & 1
}

#[granum::device]
fn sign(a: usize, d: usize) -> f64 {
    2.0 * corner(a, d) as f64 - 1.0
}

/// The residual of `div((1 + u²) grad u) = 0` on one trilinear hexahedron, by Gauss's rule of eight points.
#[granum::device]
fn element_residual(x: [[f64; 3]; 8], u: [f64; 8]) -> [f64; 8] {
    let mut residual = [0.0; 8];
    for point in 0..8 {
        let mut slopes = [[0.0; 3]; 8];
        let mut jacobian = [[0.0; 3]; 3];
        let mut value = 0.0;
        let mut local_gradient = [0.0; 3];
        for a in 0..8 {
            let f = [0, 1, 2].map(|d| 1.0 + 0.577_350_269_189_625_8 * sign(point, d) * sign(a, d));
            value += 0.125 * f[0] * f[1] * f[2] * u[a];
            for d in 0..3 {
                slopes[a][d] = 0.125 * sign(a, d) * f[(d + 1) % 3] * f[(d + 2) % 3];
                local_gradient[d] += slopes[a][d] * u[a];
                for c in 0..3 {
                    jacobian[d][c] += slopes[a][d] * x[a][c];
                }
            }
        }
        let cofactor = [0, 1, 2].map(|d| {
            let (p, q) = (jacobian[(d + 1) % 3], jacobian[(d + 2) % 3]);
            [p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]]
        });
        let dot = |p: [f64; 3], q: [f64; 3]| p[0] * q[0] + p[1] * q[1] + p[2] * q[2];
        let weight = (1.0 + value * value) / dot(jacobian[0], cofactor[0]);
        let flux = [0, 1, 2].map(|c| weight * dot([cofactor[0][c], cofactor[1][c], cofactor[2][c]], local_gradient));
        let local_flux = cofactor.map(|row| dot(row, flux));
        for a in 0..8 {
            residual[a] += dot(slopes[a], local_flux);
        }
    }
    residual
}

/// That residual on a distorted mesh, by the nodal values.
fn finite_elements(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    let side = if bench.is_tiny { 3 } else { 100 };
    let m = side + 1;
    let elements = side * side * side;
    let x = &Array::from_fn(
        q,
        "x",
        [m * m * m, 3],
        kernel!(|[i, d]| [i % m, i / m % m, i / (m * m)][d] as f64 + 0.15 * noise(3 * i + d)),
    )?;
    let node = kernel!(|[e, a]: [usize; 2]| {
        let (i, j, k) = (e % side + corner(a, 0), e / side % side + corner(a, 1), e / (side * side) + corner(a, 2));
        ((k * m + j) * m + i) as u32
    });
    let nodes = &Array::from_fn(q, "nodes", [elements, 8], node)?;
    let u = Array::from_fn(q, "u", [m * m * m], kernel!(|[i]| noise(i)))?;
    measure!(bench, &u, r = Array::<f64, 1>::zeros(q, "r", [m * m * m])?, |on, u| {
        on.parallel_for("clear", 0..r.len(), kernel!(|i| r[i] = 0.0))?;
        let assemble = kernel!(|e: usize| {
            let own: [usize; 8] = std::array::from_fn(|a| nodes[[e, a]] as usize);
            let residual = element_residual(own.map(|i| [x[[i, 0]], x[[i, 1]], x[[i, 2]]]), own.map(|i| u[i]));
            for a in 0..8 {
                r[own[a]] += residual[a];
            }
        });
        on.parallel_for("fem", 0..elements, assemble)?;
        on.parallel_reduce("loss", 0..r.len(), Sum, kernel!(|i| r[i] * r[i]))
    })
}
