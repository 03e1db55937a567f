//! Dense linear algebra. The peers are `numerics_dense.cu` on a GPU, and faer, called directly, on a CPU.

use crate::{Bench, Result, Workload, clock::Clock};
use faer::linalg::matmul::{self, triangular::BlockStructure};
use faer::{Accum, MatMut, MatRef, Par, linalg::triangular_solve};
use granum::prelude::*;
use granum_numerics::dense::{self, Side, Triangle, batch, lower, transposed};
use granum_numerics::{Engine, Scalar};
use std::time::Instant;

pub const WORKLOADS: &[Workload] =
    &[("batched_lu", batched_lu), ("tridiagonal", tridiagonal), ("gemv", gemv), ("blas3", blas3)];

/// A number between -1 and 1.
#[granum::device]
fn entry(stream: u64, position: usize) -> f64 {
    let bits = (position as u64 + (stream << 40)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let bits = (bits ^ (bits >> 32)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    (bits >> 40) as f64 / 8_388_608.0 - 1.0
}

fn matrix<T: Scalar>(q: &Queue, stream: u64, [rows, columns]: [usize; 2]) -> granum::Result<Array<T, 2>> {
    let value = kernel!(|[i, j]: [usize; 2]| T::from_f64(entry(stream, i + rows * j)));
    Array::from_fn(q, "matrix", column_major([rows, columns]), value)
}

/// As `Bench::time`, for work that overwrites its input. `restore` is not timed.
fn time_in_place<S>(
    bench: &Bench,
    state: &mut S,
    restore: impl Fn(&mut S) -> granum::Result<()>,
    work: impl Fn(&mut S) -> granum::Result<()>,
) -> Result<f64> {
    let clock = if bench.is_tiny { Clock::BRIEF } else { Clock::STEADY };
    let median = clock.median(|| {
        restore(state).and_then(|()| bench.q.fence())?;
        let start = Instant::now();
        work(state).and_then(|()| bench.q.fence()).map(|()| start.elapsed())
    })?;
    Ok(median.as_secs_f64() * 1e6)
}

fn require_small(case: &str, error: f64, limit: f64) -> Result<()> {
    if error <= limit { Ok(()) } else { Err(format!("{case} errs by {error:e}, and may by {limit:e}").into()) }
}

/// Matrices lie one after another, each column-major, as cuBLAS needs them. The odd orders are the worst for Granum's
/// kernels, which pad them most.
fn batched_lu(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    for n in [4, 5, 8, 9, 11, 13, 16, 17, 19, 21, 25, 32] {
        let count = if bench.is_tiny { 5 } else { (1 << 24) / (n * n) };
        let a = matrix::<f64>(q, 1, [n * n, count])?;
        let b = matrix::<f64>(q, 2, [n, count])?;
        let mut factors = Array::zeros(q, "factors", row_major([count, n, n]))?;
        let mut x = Array::zeros(q, "x", row_major([count, n, 1]))?;
        let mut pivots = Array::zeros(q, "pivots", row_major([count, n]))?;
        let us = time_in_place(
            bench,
            &mut (&mut factors, &mut pivots, &mut x),
            |(factors, _, x)| {
                factors.reshape([count, n * n]).copy_from(&a.permuted([1, 0]))?;
                x.slice_mut((.., .., 0)).copy_from(&b.permuted([1, 0]))
            },
            |(factors, pivots, x)| {
                let mut factors = factors.permute([0, 2, 1]);
                batch::lu(q, &mut factors, pivots)?;
                batch::lu_solve(q, x, &factors, pivots)
            },
        )?;
        let backward_error = kernel!(|[m, i]: [usize; 2]| {
            let residual = (0..n).map(|j| a[[i + n * j, m]] * x[[m, j, 0]]).sum::<f64>() - b[[i, m]];
            residual.abs() / (0..n).map(|j| x[[m, j, 0]].abs()).sum::<f64>()
        });
        let case = format!("batched_lu_{n}");
        require_small(&case, q.parallel_reduce("check", [0..count, 0..n], Max, backward_error)?, 1e-13)?;
        bench.report(&case, "granum", us)?;
    }
    Ok(())
}

/// In the device's own layout.
fn tridiagonal(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    let [count, n] = if bench.is_tiny { [5, 9] } else { [1 << 16, 256] };
    let random = |stream: u64, len: usize, shift: f64| {
        Array::from_fn(q, "band", [count, len], kernel!(|[m, i]: [usize; 2]| shift + entry(stream, m + count * i)))
    };
    let below = random(1, n - 1, 0.0)?;
    let diagonal = random(2, n, 4.0)?;
    let above = random(3, n - 1, 0.0)?;
    let b = random(4, n, 0.0)?;
    let mut x = Array::zeros(q, "x", [count, n])?;
    let solve = |x: &mut Array<f64, 2>| batch::tridiagonal_solve(q, x, &below, &diagonal, &above);
    let us = time_in_place(bench, &mut x, |x| x.copy_from(&b), solve)?;
    let residual = kernel!(|[m, i]: [usize; 2]| {
        let before = if i > 0 { below[[m, i - 1]] * x[[m, i - 1]] } else { 0.0 };
        let after = if i + 1 < n { above[[m, i]] * x[[m, i + 1]] } else { 0.0 };
        (before + diagonal[[m, i]] * x[[m, i]] + after - b[[m, i]]).abs()
    });
    require_small("tridiagonal", q.parallel_reduce("check", x.indices(), Max, residual)?, 1e-14)?;
    bench.report("tridiagonal", "granum", us)?;
    Ok(())
}

fn gemv(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    let n = if bench.is_tiny { 37 } else { 8192 };
    let a = matrix::<f64>(q, 1, [n, n])?;
    let x = Array::from_fn(q, "x", [n], kernel!(|[j]: [usize; 1]| entry(2, j)))?;
    let mut y = Array::zeros(q, "y", [n])?;
    for (case, axes) in [("gemv", [0, 1]), ("gemv_transposed", [1, 0])] {
        let a = a.permuted(axes);
        let us = bench.time(|| dense::gemv(q, &mut y, 1.0, &a, &x, 0.0))?;
        let square = kernel!(|i: usize| (y[i] - simd(0..n).sum(|j| a[[i, j]] * x[j])).powi(2));
        require_small(case, q.parallel_reduce("check", 0..n, Sum, square)?.sqrt(), 1e-9)?;
        bench.report(case, "granum", us)?;
    }
    Ok(())
}

fn blas3(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    let is_host = q.device().limits().lanes.is_none();
    let n = if bench.is_tiny {
        37
    } else if is_host {
        2048
    } else {
        4096
    };
    let a = matrix::<f64>(q, 1, [n, n])?;
    let b = matrix::<f64>(q, 2, [n, n])?;
    // A heavy diagonal keeps the solution of a triangular system of moderate size.
    let heavy = kernel!(|[i, j]: [usize; 2]| if i == j { n as f64 } else { a[[i, j]] });
    let t = Array::from_fn(q, "t", column_major([n, n]), heavy)?;

    type Ours<'a> = &'a dyn Fn(Engine, &mut View<f64, 2>) -> granum::Result<()>;
    let routines: [(&str, Ours); 4] = [
        ("gemm", &|engine, c| dense::gemm(q, engine, c, 1.0, &a, transposed(&b), 0.0)),
        ("syrk", &|engine, c| dense::syrk(q, engine, c, Triangle::Lower, 1.0, &a, 0.0)),
        ("trmm", &|engine, c| dense::trmm(q, engine, c, 1.0, Side::Left, lower(&t))),
        ("trsm", &|engine, c| dense::trsm(q, engine, c, 1.0, Side::Left, lower(&t))),
    ];
    for (case, routine) in routines {
        let mut results = [matrix::<f64>(q, 2, [n, n])?, matrix(q, 2, [n, n])?];
        let [fastest, kernels] = &mut results;
        let time = |engine, c: &mut Array<f64, 2>| time_in_place(bench, c, |c| c.copy_from(&b), |c| routine(engine, c));
        let mut times = vec![("kernels", time(Engine::Kernels, kernels)?)];
        if is_host {
            let mut spare = matrix::<f64>(q, 2, [n, n])?;
            let mut ours = |c: &mut Array<f64, 2>| routine(Engine::Fastest, c);
            let mut peer = |c: &mut Array<f64, 2>| call_faer(q, case, c, &mut spare, [&a, &b, &t]);
            times.extend(["granum", "faer"].into_iter().zip(time_by_turns(
                bench,
                fastest,
                &b,
                [&mut ours, &mut peer],
            )?));
            // The peer has run last.
            require_near(q, case, fastest, kernels)?;
            fastest.copy_from(&b).and_then(|()| ours(fastest))?;
        } else {
            times.push(("granum", time(Engine::Fastest, fastest)?));
        }
        require_near(q, case, fastest, kernels)?;
        times.into_iter().try_for_each(|(name, us)| bench.report(case, name, us))?;
    }
    Ok(())
}

/// Spoils `found`.
fn require_near(q: &Queue, case: &str, found: &mut View<f64, 2>, expected: &View<f64, 2>) -> Result<()> {
    dense::axpy(q, found, -1.0, expected)?;
    require_small(case, dense::nrm2(q, found)? / dense::nrm2(q, expected)?, 1e-13)
}

type Rival<'a> = &'a mut dyn FnMut(&mut Array<f64, 2>) -> granum::Result<()>;

/// The median time of each rival, in microseconds. They take turns on one output, which starts as `input`, so that
/// they have the same pages, the same state of the caches and the same noise.
fn time_by_turns<const N: usize>(
    bench: &Bench,
    output: &mut Array<f64, 2>,
    input: &View<f64, 2>,
    rivals: [Rival; N],
) -> Result<[f64; N]> {
    let turns = if bench.is_tiny { 1 } else { 21 };
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..turns {
        for rival in 0..N {
            output.copy_from(input).and_then(|()| bench.q.fence())?;
            let start = Instant::now();
            rivals[rival](output).and_then(|()| bench.q.fence())?;
            times[rival].push(start.elapsed());
        }
    }
    Ok(times.map(|mut times| times.select_nth_unstable(turns / 2).1.as_secs_f64() * 1e6))
}

fn for_faer(a: &Array<f64, 2>) -> granum::Result<MatRef<'_, f64>> {
    let entries = a.host()?.into_ndarray()?.to_slice_memory_order().expect("the matrices have no gaps");
    Ok(MatRef::from_column_major_slice(entries, a.extent(0), a.extent(1)))
}

/// On Granum's own arrays, whose huge pages a `Vec` lacks, and with as many threads as the queue has.
fn call_faer(
    q: &Queue,
    case: &str,
    c: &mut Array<f64, 2>,
    spare: &mut Array<f64, 2>,
    inputs: [&Array<f64, 2>; 3],
) -> granum::Result<()> {
    // `trmm` works in place, for which faer needs a copy.
    if case == "trmm" {
        spare.copy_from(c)?;
    }
    let old = for_faer(spare)?;
    let [a, b, t] = inputs.map(for_faer);
    let [a, b, t] = [a?, b?, t?];
    let entries = c.host_mut()?.into_ndarray()?.into_slice_memory_order().expect("the matrices have no gaps");
    let c = MatMut::from_column_major_slice_mut(entries, a.nrows(), a.ncols());
    let whole = BlockStructure::Rectangular;
    let half = BlockStructure::TriangularLower;
    let par = Par::rayon(q.foreign(|foreign| Ok(foreign.threads()))?.unwrap_or(1));
    match case {
        "gemm" => matmul::matmul(c, Accum::Replace, a, b.transpose(), 1.0, par),
        "syrk" => matmul::triangular::matmul(c, half, Accum::Replace, a, whole, a.transpose(), whole, 1.0, par),
        "trmm" => matmul::triangular::matmul(c, whole, Accum::Replace, t, half, old, whole, 1.0, par),
        _ => triangular_solve::solve_lower_triangular_in_place(t, c, par),
    }
    Ok(())
}
