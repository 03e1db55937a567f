//! What tree and particle codes use: warps, a hash map, and rows of different lengths.

use std::time::Instant;

use granum::{HashMap, Insertion, Ragged, Result, prelude::*};

use super::Bench;
use crate::{
    data::{MEAN_ROW, WARP, checksum, hash, input, map_key, output, row_len},
    reference,
    report::{Outcome, exact},
};

pub fn warp_sum(bench: &Bench) -> Result<Vec<Outcome>> {
    const THREADS: usize = 256;
    let q = &bench.q;
    let n = bench.size.vector / THREADS * THREADS;
    let x = input::<f64, 1>(q, "x", [n], 1)?;
    let mut sums = output::<f64, 1>(q, "sums", [n / WARP])?;
    let median_us = bench.time(|| {
        let kernel = kernel!(|team: Team| {
            let warp = team.warp::<WARP>();
            let i = team.league_rank() * THREADS + team.rank();
            let sum = warp.reduce(Sum, x[i]);
            if warp.rank() == 0 {
                sums[i / WARP] = sum;
            }
        });
        q.parallel_for("warp_sum", Teams::new(n / THREADS).size(THREADS), kernel)
    })?;
    Ok(Outcome::only(median_us, Some(8 * (n + n / WARP)), exact(checksum(q, &sums)?, reference::warp_sum(n))))
}

pub fn map(bench: &Bench) -> Result<Vec<Outcome>> {
    let q = &bench.q;
    let n = bench.size.keys / 2;
    let mut map = HashMap::<u32, u32>::new(q, "map", n)?;
    let mut total = 0;
    let median = bench.clock.median(|| {
        map.clear().and_then(|()| q.fence())?;
        let start = Instant::now();
        let insert = kernel!(|p: usize| map.insert(map_key(1, p, n), map_key(1, p, n) + 1) == Insertion::Full);
        let refused = q.count("insert", 0..n, insert)?;
        let found =
            q.parallel_reduce("find", 0..n, Sum, kernel!(|p| u64::from(map.get(map_key(2, p, n)).unwrap_or(0))))?;
        total = found + refused as u64;
        Ok(start.elapsed())
    })?;
    Ok(Outcome::only(median.as_secs_f64() * 1e6, None, exact(total, reference::map(n))))
}

pub fn sort_rows(bench: &Bench) -> Result<Vec<Outcome>> {
    let q = &bench.q;
    let rows = bench.size.keys / MEAN_ROW;
    let mut keys = Ragged::<u32>::zeros(q, "keys", rows, kernel!(|row| row_len(row)))?;
    let n = keys.values().len();
    let unsorted = Array::from_fn(q, "unsorted", [n], kernel!(|[p]| hash(1, p)))?;
    let median = bench.clock.median(|| {
        keys.values_mut().copy_from(&unsorted).and_then(|()| q.fence())?;
        let start = Instant::now();
        q.sort_rows(&mut keys).and_then(|()| q.fence()).map(|()| start.elapsed())
    })?;
    Ok(Outcome::only(
        median.as_secs_f64() * 1e6,
        Some(8 * n),
        exact(checksum(q, keys.values())?, reference::sort_rows(rows)),
    ))
}
