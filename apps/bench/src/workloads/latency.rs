//! The fixed costs of a launch, a reduction and an allocation.

use std::time::{Duration, Instant};

use granum::{Graph, Result, prelude::*};

use super::Bench;
use crate::{
    data::{checksum, input, output},
    reference,
    report::{Outcome, exact},
};

pub fn launch_fenced(bench: &Bench) -> Result<Vec<Outcome>> {
    launches(bench, 1)
}

pub fn launch_batch(bench: &Bench) -> Result<Vec<Outcome>> {
    launches(bench, bench.size.batch)
}

/// The time per launch when `count` empty kernels share one wait. They have no result, and their checksum is 0.
fn launches(bench: &Bench, count: u32) -> Result<Vec<Outcome>> {
    let us = bench.time(|| (0..count).try_for_each(|_| bench.q.parallel_for("empty", 0..1usize, kernel!(|_| {}))))?;
    Ok(Outcome::only(us / f64::from(count), None, exact(0, 0)))
}

/// The time per kernel of a graph: of empty kernels, and of kernels that each add to what the last one wrote.
pub fn launch_graph(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, count) = (&bench.q, bench.size.batch);
    let (mut counter, mut empty, mut counting) =
        (Array::<u64, 1>::zeros(q, "counter", [1])?, Graph::new(q), Graph::new(q));
    for _ in 0..count {
        empty.parallel_for("empty", 0..1usize, kernel!(|_| {}))?;
        counting.parallel_for("count", 0..1, kernel!(|i| counter[i] += 1))?;
    }
    let mut outcomes = Outcome::only(bench.time(|| empty.run(()))? / f64::from(count), None, exact(0, 0));
    let median_us = bench.time(|| counting.run(&mut counter))? / f64::from(count);
    counter.fill(0).and_then(|()| counting.run(&mut counter))?;
    let verdict = exact(checksum(q, &counter)?, count.into());
    outcomes.push(Outcome { implementation: "granum_counting", median_us, bytes: None, verdict });
    Ok(outcomes)
}

/// A kernel has only one first launch, so the samples are five reductions that differ in a constant.
pub fn first_launch(bench: &Bench) -> Result<Vec<Outcome>> {
    fn sample<const FACTOR: u32>(q: &Queue, a: &View<f64, 1>) -> Result<(Duration, f64)> {
        let start = Instant::now();
        let sum = q.parallel_reduce("first_launch", 0..a.len(), Sum, kernel!(|i| a[i] * FACTOR as f64))?;
        Ok((start.elapsed(), sum / f64::from(FACTOR)))
    }
    let (q, n) = (&bench.q, 1000);
    let a = input::<f64, 1>(q, "a", [n], 1)?;
    q.fence()?;
    let samples = [sample::<2>, sample::<3>, sample::<5>, sample::<7>, sample::<11>].map(|sample| sample(q, &a));
    let mut samples = samples.into_iter().collect::<Result<Vec<_>>>()?;
    samples.sort_by_key(|sample| sample.0);
    let (time, sum) = samples[samples.len() / 2];
    Ok(Outcome::only(time.as_secs_f64() * 1e6, None, exact(sum as u64, reference::sum(n))))
}

pub fn small_reduce(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, 1000);
    let a = input::<f64, 1>(q, "a", [n], 1)?;
    let (us, sum) = bench.time_reduction(|| q.parallel_reduce("small_reduce", 0..n, Sum, kernel!(|i| a[i])))?;
    Ok(Outcome::only(us, None, exact(sum, reference::sum(n))))
}

pub fn alloc(bench: &Bench) -> Result<Vec<Outcome>> {
    allocations(bench, 1)
}

pub fn alloc_batch(bench: &Bench) -> Result<Vec<Outcome>> {
    allocations(bench, bench.size.batch)
}

/// The time per round of allocating, zeroing and freeing, when `count` rounds share one wait.
fn allocations(bench: &Bench, count: u32) -> Result<Vec<Outcome>> {
    let (q, shape) = (&bench.q, [8192]);
    let zeros = || Array::<f64, 1>::zeros(q, "zeros", shape);
    let us = bench.time(|| (0..count).try_for_each(|_| zeros().map(drop)))? / f64::from(count);
    // A pool is likely to hand this block out next, which shows whether it gets zeroed.
    drop(output::<f64, 1>(q, "dirty", shape)?);
    let reused = zeros()?;
    Ok(Outcome::only(us, None, exact(checksum(q, &reused)?, 0)))
}
