//! Fluxes of the Euler equations through the three lower faces of each cell: minmod slopes and the HLLC solver.

use granum::prelude::*;

use super::kernel;
use crate::harness::{Bench, Outcome, digest, noise};

const GAMMA: f64 = 1.4;

#[granum::device]
fn minmod(a: f64, b: f64) -> f64 {
    if a * b <= 0.0 {
        0.0
    } else if a.abs() < b.abs() {
        a
    } else {
        b
    }
}

/// The flux of the state `w` (density, velocity, pressure), plus the jump over the wave `s` if the face is behind it.
#[granum::device]
fn side_flux(w: &[f64; 5], axis: usize, s: f64, contact: f64, star: bool) -> [f64; 5] {
    let (rho, un, p) = (w[0], w[1 + axis], w[4]);
    let energy = p / (GAMMA - 1.0) + 0.5 * rho * (w[1] * w[1] + w[2] * w[2] + w[3] * w[3]);
    let u = [rho, rho * w[1], rho * w[2], rho * w[3], energy];
    let mut flux = [u[0] * un, u[1] * un, u[2] * un, u[3] * un, (energy + p) * un];
    flux[1 + axis] += p;
    if star {
        let density = rho * (s - un) / (s - contact);
        let specific = energy / rho + (contact - un) * (contact + p / (rho * (s - un)));
        let mut behind = [density, density * w[1], density * w[2], density * w[3], density * specific];
        behind[1 + axis] = density * contact;
        for v in 0..5 {
            flux[v] += s * (behind[v] - u[v]);
        }
    }
    flux
}

#[granum::device]
fn riemann(l: &[f64; 5], r: &[f64; 5], axis: usize) -> [f64; 5] {
    let (ul, ur) = (l[1 + axis], r[1 + axis]);
    let (cl, cr) = ((GAMMA * l[4] / l[0]).sqrt(), (GAMMA * r[4] / r[0]).sqrt());
    let (sl, sr) = ((ul - cl).min(ur - cr), (ul + cl).max(ur + cr));
    let (ml, mr) = (l[0] * (sl - ul), r[0] * (sr - ur));
    let contact = (r[4] - l[4] + ml * ul - mr * ur) / (ml - mr);
    if contact >= 0.0 { side_flux(l, axis, sl, contact, sl < 0.0) } else { side_flux(r, axis, sr, contact, sr > 0.0) }
}

pub fn run(bench: &Bench) -> granum::Result<Outcome> {
    let Bench { q, size, .. } = bench;
    let n = size.pick(16, 132);
    // Smooth waves, partly supersonic, with a little noise.
    let w = Array::from_fn(
        q,
        "w",
        [n, n, n, 5],
        kernel!(|[i, j, k, v]| {
            let wave = (0.11 * i as f64 + 0.07 * j as f64 + 0.09 * k as f64 + v as f64).sin();
            let value = wave + 0.05 * noise(v, (i * n + j) * n + k);
            if v == 0 || v == 4 { 1.0 + 0.4 * value } else { 1.4 * value }
        }),
    )?;
    let step = |flux: &mut Array<f64, 5>| {
        q.parallel_for(
            "hllc",
            [2..n - 2, 2..n - 2, 2..n - 2],
            kernel!(|[i, j, k]| {
                for axis in 0..3 {
                    let (di, dj, dk) = ((axis == 0) as usize, (axis == 1) as usize, (axis == 2) as usize);
                    let (mut l, mut r) = ([0.0; 5], [0.0; 5]);
                    for v in 0..5 {
                        let a = w[[i - 2 * di, j - 2 * dj, k - 2 * dk, v]];
                        let b = w[[i - di, j - dj, k - dk, v]];
                        let c = w[[i, j, k, v]];
                        let d = w[[i + di, j + dj, k + dk, v]];
                        l[v] = b + 0.5 * minmod(b - a, c - b);
                        r[v] = c - 0.5 * minmod(c - b, d - c);
                    }
                    let f = riemann(&l, &r, axis);
                    for v in 0..5 {
                        flux[[i, j, k, axis, v]] = f[v];
                    }
                }
            }),
        )
    };
    bench.measure(Array::zeros(q, "flux", [n, n, n, 3, 5])?, step, |flux| digest(flux))
}
