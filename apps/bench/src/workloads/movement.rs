//! Copies that change the layout, or the side of the bus.

use granum::{Result, prelude::*};

use super::Bench;
use crate::{
    data::{POISON, checksum, input, output, position, share, value},
    reference,
    report::{Outcome, exact},
};

pub fn transpose(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, shape) = (&bench.q, bench.size.transpose);
    let from = Array::from_fn(q, "from", row_major(shape), kernel!(|index| value(1, position(index, shape)) as f64))?;
    let mut to = Array::full(q, "to", column_major(shape), f64::from(POISON))?;
    let us = bench.time(|| to.copy_from(&from))?;
    Ok(Outcome::only(us, Some(16 * to.len()), exact(checksum(q, &to)?, reference::combination(to.len(), 0))))
}

pub fn upload(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.transfer);
    let mut x = output::<f64, 1>(q, "x", [n])?;
    x.host_mut()?.copy_from(&*input(q, "data", [n], 1)?)?;
    let before = q.traffic().uploads;
    let us = bench.time(|| x.host_mut().map(drop).and_then(|()| x.prefetch_to_device(q)))?;
    let bytes = (q.traffic().uploads > before).then_some(8 * n);
    Ok(Outcome::only(us, bytes, exact(checksum(q, &x)?, reference::combination(n, 0))))
}

pub fn download(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.transfer);
    let mut x = input::<f64, 1>(q, "x", [n], 1)?;
    // Writing one element outdates the host's copy.
    let us = bench.time(|| x.slice_mut(0).fill(value(1, 0).into()).and_then(|()| x.prefetch_to_host(q)))?;
    let (bytes, host) = ((q.traffic().downloads > 0).then_some(8 * n), x.host()?);
    let found = (0..n).map(|p| share(p, host[p] as i64)).fold(0, u64::wrapping_add);
    Ok(Outcome::only(us, bytes, exact(found, reference::combination(n, 0))))
}
