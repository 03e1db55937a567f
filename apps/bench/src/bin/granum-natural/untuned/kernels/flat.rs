//! Diffusion on a periodic plane that is stored in an array of rank 1, with indices computed by hand.

use granum::prelude::*;

use super::kernel;
use crate::harness::{Bench, Outcome, digest, noise};

pub fn run(bench: &Bench) -> granum::Result<Outcome> {
    let Bench { q, size, .. } = bench;
    let (nx, ny) = (size.pick(150, 5000), size.pick(100, 4000));
    let u = Array::from_fn(q, "u", [nx * ny], kernel!(|[i]| noise(0, i)))?;
    let step = |next: &mut Array<f64, 1>| {
        q.parallel_for(
            "flat",
            0..nx * ny,
            kernel!(|at| {
                let (y, x) = (at / nx, at % nx);
                let (west, east) = ((x + nx - 1) % nx, (x + 1) % nx);
                let (south, north) = ((y + ny - 1) % ny, (y + 1) % ny);
                let around = u[y * nx + west] + u[y * nx + east] + u[south * nx + x] + u[north * nx + x];
                next[at] = u[at] + 0.2 * (around - 4.0 * u[at]);
            }),
        )
    };
    bench.measure(Array::zeros(q, "next", [nx * ny])?, step, |next| digest(next))
}
