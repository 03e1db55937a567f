//! A step of the acoustic wave equation, of eighth order in space, in `f32`.

use granum::prelude::*;

use super::kernel;
use crate::harness::{Bench, Outcome, digest, noise};

pub fn run(bench: &Bench) -> granum::Result<Outcome> {
    let Bench { q, size, .. } = bench;
    let n = size.pick(32, 328);
    let field = |label, stream: usize| {
        Array::from_fn(q, label, [n, n, n], kernel!(|[i, j, k]| noise(stream, (i * n + j) * n + k) as f32))
    };
    let old = field("old", 0)?;
    let now = field("now", 1)?;
    let speed = field("speed", 2)?;
    let c: [f32; 5] = [-205.0 / 72.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0];
    let step = |next: &mut Array<f32, 3>| {
        q.parallel_for(
            "wave",
            [4..n - 4, 4..n - 4, 4..n - 4],
            kernel!(|[i, j, k]| {
                let mut laplacian = 3.0 * c[0] * now[[i, j, k]];
                for r in 1..=4 {
                    laplacian += c[r]
                        * (now[[i - r, j, k]]
                            + now[[i + r, j, k]]
                            + now[[i, j - r, k]]
                            + now[[i, j + r, k]]
                            + now[[i, j, k - r]]
                            + now[[i, j, k + r]]);
                }
                next[[i, j, k]] = 2.0 * now[[i, j, k]] - old[[i, j, k]] + speed[[i, j, k]] * laplacian;
            }),
        )
    };
    bench.measure(Array::zeros(q, "next", [n, n, n])?, step, |next| digest(next))
}
