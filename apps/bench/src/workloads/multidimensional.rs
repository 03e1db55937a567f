//! Ranges of rank 3 to 6, with the device's own layout and tiles.

use granum::{Result, prelude::*};

use super::Bench;
use crate::{
    data::{checksum, input, output},
    reference,
    report::{Outcome, exact},
};

pub fn stencil3d(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.stencil_edge);
    let u = input::<f64, 3>(q, "u", [n; 3], 1)?;
    let mut laplacian = output::<f64, 3>(q, "laplacian", [n; 3])?;
    let us = bench.time(|| {
        q.parallel_for(
            "stencil3d",
            [1..n - 1, 1..n - 1, 1..n - 1],
            kernel!(|[i, j, k]| {
                let along_i = u[[i - 1, j, k]] + u[[i + 1, j, k]];
                let along_j = u[[i, j - 1, k]] + u[[i, j + 1, k]];
                let along_k = u[[i, j, k - 1]] + u[[i, j, k + 1]];
                laplacian[[i, j, k]] = along_i + along_j + along_k - 6.0 * u[[i, j, k]];
            }),
        )
    })?;
    let bytes = 8 * (n.pow(3) + (n - 2).pow(3));
    Ok(Outcome::only(us, Some(bytes), exact(checksum(q, &laplacian)?, reference::stencil3d(n))))
}

pub fn mdrange6(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, shape) = (&bench.q, bench.size.rank6);
    let mut a = output::<f64, 6>(q, "a", shape)?;
    let b = input::<f64, 6>(q, "b", shape, 1)?;
    let c = input::<f64, 6>(q, "c", shape, 2)?;
    let us = bench.time(|| {
        q.parallel_for(
            "mdrange6",
            b.indices(),
            kernel!(|[i, j, k, l, m, n]| a[[i, j, k, l, m, n]] = b[[i, j, k, l, m, n]] + c[[i, j, k, l, m, n]]),
        )
    })?;
    Ok(Outcome::only(us, Some(24 * a.len()), exact(checksum(q, &a)?, reference::combination(a.len(), 1))))
}

pub fn mdreduce(bench: &Bench) -> Result<Vec<Outcome>> {
    let q = &bench.q;
    let a = input::<f64, 4>(q, "a", bench.size.rank4, 1)?;
    let (us, sum) = bench
        .time_reduction(|| q.parallel_reduce("mdreduce", a.indices(), Sum, kernel!(|[i, j, k, l]| a[[i, j, k, l]])))?;
    Ok(Outcome::only(us, Some(8 * a.len()), exact(sum, reference::sum(a.len()))))
}
