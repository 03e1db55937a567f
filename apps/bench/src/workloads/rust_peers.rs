//! Four workloads as a Rust user would write them without Granum: with rayon on slices, and with ndarray.

use std::time::Instant;

use granum::Result;
use ndarray::{Array1, Array3, Zip};
use rayon::prelude::*;

use super::{Bench, Workload};
use crate::{
    data::{POISON, hash, value},
    reference::{self, checksum},
    report::{Outcome, exact},
};

pub const ALL: &[Workload] = &[
    Workload { name: "triad", run: triad },
    Workload { name: "dot", run: dot },
    Workload { name: "stencil3d", run: stencil3d },
    Workload { name: "sort", run: sort },
];

fn input(len: usize, stream: u32) -> Vec<f64> {
    (0..len).into_par_iter().map(|p| value(stream, p).into()).collect()
}

/// Times `work`, which gets a vector of [`POISON`] to fill.
fn measure(
    bench: &Bench,
    implementation: &'static str,
    (len, bytes, expected): (usize, usize, u64),
    work: impl Fn(&mut [f64]),
) -> Result<Outcome> {
    let mut out: Vec<f64> = (0..len).into_par_iter().map(|_| POISON.into()).collect();
    let median_us = bench.clock.median_us(|| {
        work(&mut out);
        Ok(())
    })?;
    let verdict = exact(checksum(len, |p| out[p] as i64), expected);
    Ok(Outcome { implementation, median_us, bytes: Some(bytes), verdict })
}

fn triad(bench: &Bench) -> Result<Vec<Outcome>> {
    let n = bench.size.vector;
    let (b, c, task) = (input(n, 1), input(n, 2), (n, 24 * n, reference::combination(n, 3)));
    Ok(vec![
        measure(bench, "rayon", task, |a| a.par_iter_mut().zip(&b).zip(&c).for_each(|((a, b), c)| *a = b + 3.0 * c))?,
        measure(bench, "ndarray", task, |a| Zip::from(a).and(&b).and(&c).par_for_each(|a, b, c| *a = b + 3.0 * c))?,
    ])
}

fn dot(bench: &Bench) -> Result<Vec<Outcome>> {
    let n = bench.size.vector;
    let (a, b, task) = (input(n, 1), input(n, 2), (1, 16 * n, reference::dot(n)));
    let rayon = measure(bench, "rayon", task, |out| out[0] = a.par_iter().zip(&b).map(|(a, b)| a * b).sum())?;
    let (a, b) = (Array1::from(a), Array1::from(b));
    let fold = || Zip::from(&a).and(&b).par_fold(|| 0.0, |sum, a, b| sum + a * b, |left, right| left + right);
    Ok(vec![
        rayon,
        measure(bench, "ndarray", task, |out| out[0] = fold())?,
        measure(bench, "ndarray_serial", task, |out| out[0] = a.dot(&b))?,
    ])
}

fn stencil3d(bench: &Bench) -> Result<Vec<Outcome>> {
    let n = bench.size.stencil_edge;
    let (u, task) = (input(n.pow(3), 1), (n.pow(3), 8 * (n.pow(3) + (n - 2).pow(3)), reference::stencil3d(n)));
    let rayon = measure(bench, "rayon", task, |out| {
        out.par_chunks_mut(n * n).enumerate().take(n - 1).skip(1).for_each(|(i, plane)| {
            for j in 1..n - 1 {
                let row = |i: usize, j: usize| &u[(i * n + j) * n..][..n];
                let (here, around) = (row(i, j), [row(i - 1, j), row(i + 1, j), row(i, j - 1), row(i, j + 1)]);
                let out = &mut plane[j * n..][..n];
                for k in 1..n - 1 {
                    let across = around[0][k] + around[1][k] + around[2][k] + around[3][k];
                    out[k] = across + here[k - 1] + here[k + 1] - 6.0 * here[k];
                }
            }
        });
    })?;
    let u = Array3::from_shape_vec([n; 3], u).expect("it is a cube");
    let ndarray = measure(bench, "ndarray", task, |out| {
        let mut out = ndarray::ArrayViewMut3::from_shape([n; 3], out).expect("it is a cube");
        Zip::from(out.slice_each_axis_mut(|_| (1..n - 1).into())).and(u.windows([3; 3])).par_for_each(|out, w| {
            let across = w[[0, 1, 1]] + w[[2, 1, 1]] + w[[1, 0, 1]] + w[[1, 2, 1]];
            *out = across + w[[1, 1, 0]] + w[[1, 1, 2]] - 6.0 * w[[1, 1, 1]];
        });
    })?;
    Ok(vec![rayon, ndarray])
}

/// ndarray has no sort of its own: its users sort the slice.
fn sort(bench: &Bench) -> Result<Vec<Outcome>> {
    let n = bench.size.keys;
    let (unsorted, mut keys): (Vec<_>, _) = ((0..n).map(|p| hash(1, p)).collect(), Vec::new());
    let median = bench.clock.median(|| {
        keys.clone_from(&unsorted);
        let start = Instant::now();
        keys.par_sort_unstable();
        Ok(start.elapsed())
    })?;
    let verdict = exact(checksum(n, |p| keys[p].into()), reference::sort(n));
    Ok(vec![Outcome { implementation: "rayon", median_us: median.as_secs_f64() * 1e6, bytes: Some(8 * n), verdict }])
}
