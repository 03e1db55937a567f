//! Fourier transforms: forward and out of place, with each engine. `peers/numerics_fft.cu` has the same cases.

use crate::{Bench, Result, Workload};
use granum::prelude::*;
use granum_numerics::fft::{Fft, Precision, RealFft};
use granum_numerics::{Complex, Engine, Scalar};
use rustfft::{FftNum, FftPlanner};
use std::{f64::consts::TAU, sync::Mutex};

pub const WORKLOADS: &[Workload] = &[
    ("fft_f32", |bench| {
        cases(bench, "fft_f32", COMPLEX_SHAPES, POINTS).try_for_each(|case| complex::<f32>(bench, &case))
    }),
    ("fft_f64", |bench| {
        cases(bench, "fft_f64", COMPLEX_SHAPES, POINTS).try_for_each(|case| complex::<f64>(bench, &case))
    }),
    ("fft_one", |bench| cases(bench, "fft_one", SMALL_SHAPES, 1).try_for_each(|case| complex::<f64>(bench, &case))),
    ("rfft_f32", |bench| cases(bench, "rfft_f32", REAL_SHAPES, POINTS).try_for_each(|case| real::<f32>(bench, &case))),
    ("rfft_f64", |bench| cases(bench, "rfft_f64", REAL_SHAPES, POINTS).try_for_each(|case| real::<f64>(bench, &case))),
];

const COMPLEX_SHAPES: &[&[usize]] = &[
    &[64],
    &[1024],
    &[4096],
    &[1 << 14],
    &[1 << 20],
    &[1 << 24],
    &[1024, 1024],
    &[4096, 4096],
    &[256, 256, 256],
    &[1000],
    &[1009],
];
const REAL_SHAPES: &[&[usize]] = &[&[1024], &[1 << 20], &[256, 256, 256]];
/// These have no batch, and so show the cost of a call.
const SMALL_SHAPES: &[&[usize]] = &[&[4096], &[1 << 16], &[256, 256], &[64, 64, 64]];

/// A batch has as many transforms as fit in this many points.
const POINTS: usize = 1 << 24;

const ENGINES: [(&str, Engine); 2] = [("granum", Engine::Fastest), ("granum-kernels", Engine::Kernels)];

/// A row-major batch of transforms. Axes of extent 1 stand in for those that the transform lacks.
struct Case {
    name: String,
    shape: [usize; 4],
    axes: Vec<usize>,
}

fn cases(bench: &Bench, workload: &str, shapes: &[&[usize]], points: usize) -> impl Iterator<Item = Case> {
    shapes.iter().map(move |lengths| {
        let first_axis = 4 - lengths.len();
        let mut shape = [(points / lengths.iter().product::<usize>()).max(1), 1, 1, 1];
        shape[first_axis..].copy_from_slice(lengths);
        if bench.is_tiny {
            shape = [2, shape[1].min(4), shape[2].min(8), shape[3].min(16)];
        }
        let lengths: Vec<_> = lengths.iter().map(usize::to_string).collect();
        Case { name: format!("{workload}_{}", lengths.join("x")), shape, axes: (first_axis..4).collect() }
    })
}

fn complex<T: Precision + FftNum>(bench: &Bench, case: &Case) -> Result<()>
where
    Complex<T>: Scalar<Real = T>,
{
    let q = &bench.q;
    let signal = noise::<Complex<T>>(q, case.shape)?;
    for (implementation, engine) in ENGINES {
        let mut spectrum = Array::zeros(q, "spectrum", row_major(case.shape))?;
        let mut fft = Fft::new(q, case.shape, &case.axes)?.engine(engine);
        // The first transform makes the tables.
        fft.forward(&mut spectrum, &signal)?;
        let time = bench.time(|| fft.forward(&mut spectrum, &signal))?;
        check(q, &spectrum, &signal)?;
        bench.report(&case.name, implementation, time)?;
    }
    if case.axes.len() == 1 && q.device().to_string().starts_with("cpu") {
        rustfft_alone(bench, case, &signal)?;
    }
    Ok(())
}

/// rustfft has one dimension and one thread, so each of the queue's threads gets an equal part of the batch.
fn rustfft_alone<T: Precision + FftNum>(bench: &Bench, case: &Case, signal: &View<Complex<T>, 4>) -> Result<()>
where
    Complex<T>: Scalar<Real = T>,
{
    let q = &bench.q;
    let [batch, _, _, length] = case.shape;
    let fft = FftPlanner::new().plan_fft_forward(length);
    let input = signal.to_vec()?;
    let mut output = vec![Complex::default(); input.len()];
    let part = length * batch.div_ceil(q.foreign(|foreign| Ok(foreign.threads().unwrap_or(1)))?);
    let scratch = vec![Complex::default(); fft.get_immutable_scratch_len()];
    let ends = input.chunks(part).zip(output.chunks_mut(part));
    let tasks: Vec<_> = ends.map(|(from, to)| Mutex::new((from, to, scratch.clone()))).collect();
    let run = |task: usize| {
        let (from, to, scratch) = &mut *tasks[task].lock().expect("no task panics");
        fft.process_immutable_with_scratch(from, to, scratch);
    };
    let time = bench.time(|| q.foreign(|foreign| foreign.share(tasks.len(), run)))?;
    check(q, &Array::from_slice(q, "spectrum", row_major(case.shape), &output)?, signal)?;
    bench.report(&case.name, "rustfft", time)?;
    Ok(())
}

fn real<T: Precision>(bench: &Bench, case: &Case) -> Result<()> {
    let q = &bench.q;
    let signal = noise::<T>(q, case.shape)?;
    for (implementation, engine) in ENGINES {
        let mut fft = RealFft::new(q, case.shape, &case.axes)?.engine(engine);
        let mut spectrum = Array::zeros(q, "spectrum", row_major(fft.spectrum_shape()))?;
        fft.forward(&mut spectrum, &signal)?;
        let time = bench.time(|| fft.forward(&mut spectrum, &signal))?;
        check(q, &spectrum, &signal)?;
        bench.report(&case.name, implementation, time)?;
    }
    Ok(())
}

/// As `unit` in `bench_common.hpp`, less a half.
#[granum::device]
fn centred(stream: u32, index: usize) -> f64 {
    let mut hash = (index as u32).wrapping_add(stream.wrapping_mul(0x9E37_79B9));
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85EB_CA6B);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
    ((hash ^ (hash >> 16)) >> 8) as f64 / 16_777_216.0 - 0.5
}

fn noise<S: Scalar>(q: &Queue, shape: [usize; 4]) -> granum::Result<Array<S, 4>> {
    Array::from_fn(
        q,
        "signal",
        row_major(shape),
        kernel!(|[b, i, j, k]| {
            let index = ((b * shape[1] + i) * shape[2] + j) * shape[3] + k;
            S::from_parts(S::Real::of(centred(1, index)), S::Real::of(centred(2, index)))
        }),
    )
}

/// Compares an element of the first transform, and one of the last, with its defining sum.
fn check<S: Scalar>(q: &Queue, spectrum: &View<Complex<S::Real>, 4>, signal: &View<S, 4>) -> Result<()> {
    let [batch, l, m, n] = signal.shape();
    for [b, x, y, z] in [[0, l / 3, m / 3, n / 3], [batch - 1, l - 1, m - 1, n / 2 - 1]] {
        let term = kernel!(|[i, j, k]: [usize; 3]| {
            let turns = (i * x % l) as f64 / l as f64 + (j * y % m) as f64 / m as f64 + (k * z % n) as f64 / n as f64;
            let value = signal[[b, i, j, k]];
            Complex::new(value.re().to_f64(), value.im().to_f64()) * Complex::cis(-TAU * turns)
        });
        let expected = q.parallel_reduce("definition", [0..l, 0..m, 0..n], Sum, term)?;
        let found = spectrum.slice((b, x, y, z..z + 1)).to_vec()?[0];
        let error = (Complex::new(found.re.to_f64(), found.im.to_f64()) - expected).norm();
        if error.is_nan() || error > 50.0 * S::ROUNDING * ((l * m * n) as f64).sqrt() {
            return Err(format!("element {:?} is {found:?}, and should be {expected}", [b, x, y, z]).into());
        }
    }
    Ok(())
}
