//! Whole rows, written to a structure of arrays.

use std::array;

use granum::{Result, prelude::*};

use super::Bench;
use crate::{
    data::{POISON, checksum, share},
    reference,
    report::{Outcome, exact},
};

#[derive(Clone, Copy, Element, Row)]
struct Hit {
    x: f64,
    y: f64,
    z: f64,
    id: i32,
    m: [[f64; 6]; 3],
}

pub fn soa_fill(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n, poison) = (&bench.q, bench.size.soa_rows, f64::from(POISON));
    let mut hits = Soa::<Hit, f64>::zeros(q, "hits", n)?;
    let unwritten = Hit { x: poison, y: poison, z: poison, id: POISON, m: [[poison; 6]; 3] };
    q.parallel_for("poison", 0..n, kernel!(|i| hits.set(i, unwritten)))?;
    let us = bench.time(|| {
        q.parallel_for(
            "soa_fill",
            0..n,
            kernel!(|i| {
                if i == 0 {
                    *hits.scalars_mut() = 1.0;
                }
                let m = array::from_fn(|r| array::from_fn(|c| ((r + 1) * (c + 1)) as f64 * i as f64));
                hits.set(i, Hit { x: 42.0, y: 0.0, z: 0.0, id: i as i32, m });
            }),
        )
    })?;
    let HitColumns { x, y, z, id, m } = hits.columns();
    let matrices = kernel!(|[r, c, i]: [usize; 3]| share(18 * i + 6 * r + c, m[[r, c, i]] as i64));
    let parts = [
        checksum(q, &x)?,
        checksum(q, &y)?,
        checksum(q, &z)?,
        checksum(q, &id)?,
        q.parallel_reduce("checksum", m.indices(), Sum, matrices)?,
        hits.scalars_view().get()? as u64,
    ];
    Ok(Outcome::only(us, Some(172 * n), exact(parts.into_iter().fold(0, u64::wrapping_add), reference::soa_fill(n))))
}
