//! Sums that are safe, each beside the way that a user would otherwise take.

use std::error::Error;

use granum::{Result, prelude::*};
use serde::Serialize;

use crate::harness::{Bench, digest, mix, noise};

pub type Verdict = std::result::Result<Comparison, Box<dyn Error>>;

pub struct Workload {
    pub name: &'static str,
    pub run: fn(&Bench) -> Verdict,
}

pub const ALL: &[Workload] = &[
    Workload { name: "histogram_1", run: |bench| histogram::<u32>(bench, 1) },
    Workload { name: "histogram_256", run: |bench| histogram::<u32>(bench, 256) },
    Workload { name: "histogram_4096", run: |bench| histogram::<u32>(bench, 4096) },
    Workload { name: "histogram_65536", run: |bench| histogram::<u32>(bench, 1 << 16) },
    Workload { name: "histogram_1048576", run: |bench| histogram::<u32>(bench, 1 << 20) },
    Workload { name: "histogram_f32_256", run: |bench| histogram::<f32>(bench, 256) },
    Workload { name: "histogram_f64_256", run: |bench| histogram::<f64>(bench, 256) },
    Workload { name: "total", run: total },
    Workload { name: "row_sums", run: row_sums },
    Workload { name: "permutation", run: permutation },
    Workload { name: "exact_dot_f64", run: |bench| exact_dot::<f64>(bench, 0.0) },
    Workload { name: "exact_dot_f32", run: |bench| exact_dot::<f32>(bench, 0.0) },
    Workload { name: "exact_dot_wide", run: |bench| exact_dot::<f64>(bench, 400.0) },
    Workload { name: "exact_scan", run: exact_scan },
    Workload { name: "exact_scatter", run: exact_scatter },
];

#[derive(Serialize)]
pub struct Comparison {
    median_us: f64,
    /// The other way.
    baseline: &'static str,
    baseline_us: f64,
    ratio: f64,
}

type Step<'a, T, const N: usize> = &'a dyn Fn(&mut View<T, N>) -> Result<()>;

/// Times two ways to update an array of zeroes, after checking that they agree.
fn compare<T: Number + Into<f64>, const N: usize>(
    bench: &Bench,
    shape: [usize; N],
    own: Step<T, N>,
    (baseline, other): (&'static str, Step<T, N>),
) -> Verdict {
    let measure = |step: Step<T, N>| -> Result<(f64, f64)> {
        let mut output = Array::zeros(&bench.q, "output", shape)?;
        step(&mut output)?;
        let checksum = digest(&output)?;
        let mut again = || output.fill(T::ZERO).and_then(|()| step(&mut output));
        Ok((checksum, bench.median_us(Bench::WARM_UP, Bench::BUDGET, &mut again)?))
    };
    let (checksum, median_us) = measure(own)?;
    let (expected, baseline_us) = measure(other)?;
    let agrees = (checksum - expected).abs() <= 1e-4 * expected;
    if !agrees {
        return Err(format!("the checksum is {checksum}, and with {baseline} it is {expected}").into());
    }
    Ok(Comparison { median_us, baseline, baseline_us, ratio: median_us / baseline_us })
}

fn len(bench: &Bench) -> usize {
    bench.size.pick(1 << 18, if bench.q.device().is_gpu() { 1 << 27 } else { 1 << 25 })
}

fn uniform(q: &Queue, n: usize) -> Result<Array<f64, 1>> {
    Array::from_fn(q, "x", [n], kernel!(|[i]| noise(0, i)))
}

fn random_keys(q: &Queue, n: usize, bins: usize) -> Result<Array<u32, 1>> {
    Array::from_fn(q, "keys", [n], kernel!(|[i]| (mix(i as u64) % bins as u64) as u32))
}

fn histogram<T: Number + Into<f64>>(bench: &Bench, bins: usize) -> Verdict {
    let q = &bench.q;
    let n = len(bench);
    let keys = random_keys(q, n, bins)?;
    let plain =
        |counts: &mut View<T, 1>| q.parallel_for("plain", 0..n, kernel!(|i| counts[keys[i] as usize] += T::ONE));
    let scatter = |counts: &mut View<T, 1>| {
        let mut counts = Scatter::new(counts, Sum);
        q.parallel_for("scatter", 0..n, kernel!(|i| counts.add(keys[i] as usize, T::ONE)))
    };
    compare(bench, [bins], &plain, ("Scatter", &scatter))
}

fn total(bench: &Bench) -> Verdict {
    let q = &bench.q;
    let x = uniform(q, len(bench))?;
    let plain = |sum: &mut View<f64, 0>| q.parallel_for("plain", 0..x.len(), kernel!(|i| sum[[]] += x[i]));
    let reduce = |sum: &mut View<f64, 0>| q.parallel_reduce_into("reduce", 0..x.len(), Sum, sum, kernel!(|i| x[i]));
    compare(bench, [], &plain, ("a reduction", &reduce))
}

fn row_sums(bench: &Bench) -> Verdict {
    let q = &bench.q;
    let n = len(bench).isqrt();
    let a = Array::from_fn(q, "a", [n, n], kernel!(|[i, j]| noise(i, j)))?;
    let plain = |sums: &mut View<f64, 1>| q.parallel_for("plain", a.indices(), kernel!(|[i, j]| sums[i] += a[[i, j]]));
    let rows =
        |sums: &mut View<f64, 1>| q.parallel_for("rows", 0..n, kernel!(|i| sums[i] = simd(0..n).sum(|j| a[[i, j]])));
    compare(bench, [n], &plain, ("an index for each row", &rows))
}

/// Neighbours stay close, as in a mesh that has been ordered.
fn permutation(bench: &Bench) -> Verdict {
    let q = &bench.q;
    let n = len(bench);
    let x = uniform(q, n)?;
    let order = Array::from_fn(q, "order", [n], kernel!(|[i]| (i ^ (mix(i as u64 / 64) % 64) as usize) as u32))?;
    let plain = |y: &mut View<f64, 1>| q.parallel_for("plain", 0..n, kernel!(|i| y[order[i] as usize] += x[i]));
    let distinct =
        |y: &mut View<f64, 1>| q.parallel_for("distinct", 0..n, kernel!(|i| y.distinct()[order[i] as usize] += x[i]));
    compare(bench, [n], &plain, ("distinct", &distinct))
}

/// The natural logarithms of the terms are spread over a range of this width.
fn exact_dot<T: Real + Into<f64>>(bench: &Bench, spread: f64) -> Verdict
where
    ExactSum: Reducer<T>,
{
    let q = &bench.q;
    let n = len(bench);
    let x = Array::from_fn(q, "x", [n], kernel!(|[i]| T::of(noise(0, i) * (-spread * noise(2, i)).exp())))?;
    let y = Array::from_fn(q, "y", [n], kernel!(|[i]| T::of(noise(1, i) - 0.25)))?;
    let exact = |dot: &mut View<T, 0>| q.parallel_reduce_into("exact", 0..n, ExactSum, dot, kernel!(|i| x[i] * y[i]));
    let rounded = |dot: &mut View<T, 0>| q.parallel_reduce_into("sum", 0..n, Sum, dot, kernel!(|i| x[i] * y[i]));
    compare(bench, [], &exact, ("Sum", &rounded))
}

fn exact_scan(bench: &Bench) -> Verdict {
    let q = &bench.q;
    let x = uniform(q, len(bench) / 4)?;
    compare(bench, x.shape(), &|to| q.exclusive_scan(ExactSum, to, &x), ("Sum", &|to| q.exclusive_scan(Sum, to, &x)))
}

fn exact_scatter(bench: &Bench) -> Verdict {
    fn deposit(
        q: &Queue,
        mut sums: Scatter<f64, impl Reducer<f64>, 1>,
        keys: &View<u32, 1>,
        x: &View<f64, 1>,
    ) -> Result<()> {
        q.parallel_for("deposit", 0..x.len(), kernel!(|i| sums.add(keys[i] as usize, x[i])))
    }
    let q = &bench.q;
    let bins = 1024;
    let x = uniform(q, len(bench) / 4)?;
    let keys = random_keys(q, x.len(), bins)?;
    let exact = |sums: &mut View<f64, 1>| deposit(q, Scatter::new(sums, ExactSum), &keys, &x);
    compare(bench, [bins], &exact, ("Sum", &|sums| deposit(q, Scatter::new(sums, Sum), &keys, &x)))
}
