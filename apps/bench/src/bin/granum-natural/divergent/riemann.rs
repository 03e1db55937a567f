//! The exact Riemann solver of the shallow-water equations, in `f64`: Newton's method, with a branch for each kind of
//! wave. Neighbouring problems are unrelated, so their paths are too.

use granum::{Result, prelude::*};

use crate::harness::{Bench, Outcome, digest, noise};

const GRAVITY: f64 = 9.81;
const TOLERANCE: f64 = 1e-12;
const MAX_STEPS: u32 = 50;

/// The change of velocity across the wave between the depths `outer` and `depth`, and its derivative by `depth`.
#[granum::device]
fn wave(depth: f64, outer: f64, outer_celerity: f64) -> (f64, f64) {
    if depth <= outer {
        // A rarefaction.
        let celerity = (GRAVITY * depth).sqrt();
        (2.0 * (celerity - outer_celerity), GRAVITY / celerity)
    } else {
        // A shock.
        let root = (0.5 * GRAVITY * (depth + outer) / (depth * outer)).sqrt();
        ((depth - outer) * root, root - GRAVITY * (depth - outer) / (4.0 * depth * depth * root))
    }
}

/// The depth between the two waves, given the depths on either side and how fast the sides move apart.
#[granum::device]
fn middle_depth(left: f64, right: f64, separation: f64) -> f64 {
    let left_celerity = (GRAVITY * left).sqrt();
    let right_celerity = (GRAVITY * right).sqrt();
    let celerity = 0.5 * (left_celerity + right_celerity) - 0.25 * separation;
    if celerity <= 0.0 {
        // The bed runs dry.
        return 0.0;
    }
    // The first guess is exact for two rarefactions.
    let mut depth = celerity * celerity / GRAVITY;
    for _ in 0..MAX_STEPS {
        let (left_change, left_slope) = wave(depth, left, left_celerity);
        let (right_change, right_slope) = wave(depth, right, right_celerity);
        let correction = (left_change + right_change + separation) / (left_slope + right_slope);
        if correction * correction <= TOLERANCE * TOLERANCE * depth * depth {
            break;
        }
        depth = if correction < depth { depth - correction } else { 0.5 * depth };
    }
    depth
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let Bench { q, size, .. } = bench;
    let n = size.pick(3001, 2_000_000);
    let depths = |label, stream: usize| Array::from_fn(q, label, [n], kernel!(|[i]| 0.01 + 2.0 * noise(stream, i)));
    let left = depths("left", 0)?;
    let right = depths("right", 1)?;
    let separation = Array::from_fn(q, "separation", [n], kernel!(|[i]| 30.0 * noise(2, i) - 15.0))?;
    let step = |middle: &mut Array<f64, 1>| {
        q.parallel_for("riemann", 0..n, kernel!(|i| middle[i] = middle_depth(left[i], right[i], separation[i])))
    };
    bench.measure(Array::zeros(q, "middle", [n])?, step, |middle| digest(middle))
}
