//! Lennard-Jones forces over a full neighbour list, with a cut-off.

use granum::prelude::*;

use super::kernel;
use crate::harness::{Bench, Outcome, digest, noise};

const MAX_NEIGHBOURS: usize = 112;

pub fn run(bench: &Bench) -> granum::Result<Outcome> {
    let Bench { q, size, .. } = bench;
    let side = size.pick(12, 80);
    let n = side * side * side;
    let x = Array::from_fn(
        q,
        "x",
        [n, 3],
        kernel!(|[i, d]| {
            let site = [i / (side * side), i / side % side, i % side];
            1.06 * site[d] as f64 + 0.2 * noise(d, i)
        }),
    )?;
    let mut count = Array::<u32, 1>::zeros(q, "count", [n])?;
    let mut neighbours = Array::<u32, 2>::zeros(q, "neighbours", [n, MAX_NEIGHBOURS])?;
    q.parallel_for(
        "list",
        0..n,
        kernel!(|i| {
            let (a, b, c) = (i / (side * side), i / side % side, i % side);
            let mut found = 0;
            for u in a.max(2) - 2..(a + 3).min(side) {
                for v in b.max(2) - 2..(b + 3).min(side) {
                    for w in c.max(2) - 2..(c + 3).min(side) {
                        let j = (u * side + v) * side + w;
                        let (dx, dy, dz) = (x[[i, 0]] - x[[j, 0]], x[[i, 1]] - x[[j, 1]], x[[i, 2]] - x[[j, 2]]);
                        if j != i && dx * dx + dy * dy + dz * dz < 2.8 * 2.8 && found < MAX_NEIGHBOURS {
                            neighbours[[i, found]] = j as u32;
                            found += 1;
                        }
                    }
                }
            }
            count[i] = found as u32;
        }),
    )?;

    let cutoff2 = 2.5 * 2.5;
    let step = |f: &mut Array<f64, 2>| {
        q.parallel_for(
            "lj",
            0..n,
            kernel!(|i| {
                let (xi, yi, zi) = (x[[i, 0]], x[[i, 1]], x[[i, 2]]);
                let (mut fx, mut fy, mut fz) = (0.0, 0.0, 0.0);
                for k in 0..count[i] as usize {
                    let j = neighbours[[i, k]] as usize;
                    let (dx, dy, dz) = (xi - x[[j, 0]], yi - x[[j, 1]], zi - x[[j, 2]]);
                    let r2 = dx * dx + dy * dy + dz * dz;
                    if r2 < cutoff2 {
                        let inv2 = 1.0 / r2;
                        let inv6 = inv2 * inv2 * inv2;
                        let scale = 48.0 * inv6 * (inv6 - 0.5) * inv2;
                        fx += scale * dx;
                        fy += scale * dy;
                        fz += scale * dz;
                    }
                }
                f[[i, 0]] = fx;
                f[[i, 1]] = fy;
                f[[i, 2]] = fz;
            }),
        )
    };
    bench.measure(Array::zeros(q, "f", [n, 3])?, step, |f| digest(f))
}
