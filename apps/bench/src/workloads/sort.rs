//! Sorting random keys.

use std::time::Instant;

use granum::{Result, prelude::*};

use super::Bench;
use crate::{
    data::{checksum, hash},
    reference,
    report::{Outcome, exact},
};

pub fn sort(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.keys);
    let unsorted = Array::from_fn(q, "unsorted", [n], kernel!(|[p]| hash(1, p)))?;
    let mut keys = Array::zeros(q, "keys", [n])?;
    let median = bench.clock.median(|| {
        keys.copy_from(&unsorted).and_then(|()| q.fence())?;
        let start = Instant::now();
        q.sort(&mut keys).and_then(|()| q.fence()).map(|()| start.elapsed())
    })?;
    Ok(Outcome::only(median.as_secs_f64() * 1e6, Some(8 * n), exact(checksum(q, &keys)?, reference::sort(n))))
}
