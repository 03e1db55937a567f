//! Streams through long vectors, bound by memory bandwidth.

use granum::{Result, prelude::*};

use super::Bench;
use crate::{
    data::{checksum, input, output},
    reference,
    report::{Outcome, exact},
};

pub fn copy(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.vector);
    let from = input::<f64, 1>(q, "from", [n], 1)?;
    let mut to = output::<f64, 1>(q, "to", [n])?;
    let us = bench.time(|| to.copy_from(&from))?;
    Ok(Outcome::only(us, Some(16 * n), exact(checksum(q, &to)?, reference::combination(n, 0))))
}

pub fn triad(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.vector);
    let mut a = output::<f64, 1>(q, "a", [n])?;
    let b = input::<f64, 1>(q, "b", [n], 1)?;
    let c = input::<f64, 1>(q, "c", [n], 2)?;
    let us = bench.time(|| q.parallel_for("triad", 0..n, kernel!(|i| a[i] = b[i] + 3.0 * c[i])))?;
    Ok(Outcome::only(us, Some(24 * n), exact(checksum(q, &a)?, reference::combination(n, 3))))
}

pub fn dot(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.vector);
    let a = input::<f64, 1>(q, "a", [n], 1)?;
    let b = input::<f64, 1>(q, "b", [n], 2)?;
    let (us, dot) = bench.time_reduction(|| q.parallel_reduce("dot", 0..n, Sum, kernel!(|i| a[i] * b[i])))?;
    Ok(Outcome::only(us, Some(16 * n), exact(dot, reference::dot(n))))
}

pub fn scan(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.vector);
    let items = input::<i64, 1>(q, "items", [n], 1)?;
    let mut sums = output::<i64, 1>(q, "sums", [n])?;
    let us = bench.time(|| {
        q.parallel_scan("scan", 0..n, Sum, kernel!(|i| items[i]), kernel!(|i, before| sums[i] = before))?;
        Ok(())
    })?;
    Ok(Outcome::only(us, Some(16 * n), exact(checksum(q, &sums)?, reference::scan(n))))
}
