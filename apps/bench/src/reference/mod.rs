//! What each workload must produce, worked out serially in plain Rust. Inputs are recomputed instead of stored where
//! they can be, so the host needs little memory for them.

pub mod everyday;

use std::array;

use crate::data::{POISON, SOFTENING, SYMBOLS, WARP, hash, map_key, row_len, share, symbol, unit, value};

/// The checksum of the array whose elements `element` gives, in order of position.
pub fn checksum(len: usize, mut element: impl FnMut(usize) -> i64) -> u64 {
    (0..len).map(|p| share(p, element(p))).fold(0, u64::wrapping_add)
}

fn wide(stream: u32, position: usize) -> i64 {
    value(stream, position).into()
}

/// The checksum of stream 1 plus `scale` times stream 2.
pub fn combination(len: usize, scale: i64) -> u64 {
    checksum(len, |p| wide(1, p) + scale * wide(2, p))
}

pub fn sum(len: usize) -> u64 {
    (0..len).map(|p| wide(1, p) as u64).sum()
}

pub fn dot(len: usize) -> u64 {
    (0..len).map(|p| (value(1, p) * value(2, p)) as u64).sum()
}

pub fn scan(len: usize) -> u64 {
    let mut total = 0;
    checksum(len, |p| {
        let before = total;
        total += wide(1, p);
        before
    })
}

pub fn sort(len: usize) -> u64 {
    let mut keys: Vec<_> = (0..len).map(|p| hash(1, p)).collect();
    keys.sort_unstable();
    checksum(len, |p| keys[p].into())
}

pub fn warp_sum(len: usize) -> u64 {
    checksum(len / WARP, |warp| (0..WARP).map(|k| wide(1, warp * WARP + k)).sum())
}

pub fn map(len: usize) -> u64 {
    let mut is_there = vec![false; len];
    (0..len).for_each(|p| is_there[map_key(1, p, len) as usize] = true);
    (0..len).map(|p| map_key(2, p, len)).filter(|&key| is_there[key as usize]).map(|key| u64::from(key) + 1).sum()
}

pub fn sort_rows(rows: usize) -> u64 {
    let mut keys = Vec::new();
    for row in 0..rows {
        let start = keys.len();
        keys.extend((start..start + row_len(row)).map(|p| hash(1, p)));
        keys[start..].sort_unstable();
    }
    checksum(keys.len(), |p| keys[p].into())
}

pub fn stencil3d(n: usize) -> u64 {
    let inside = |coordinate| (1..n - 1).contains(&coordinate);
    checksum(n.pow(3), |p| {
        if inside(p / (n * n)) && inside(p / n % n) && inside(p % n) {
            let along = |step| wide(1, p - step) - 2 * wide(1, p) + wide(1, p + step);
            along(1) + along(n) + along(n * n)
        } else {
            POISON.into()
        }
    })
}

pub fn pair_histogram(pairs: usize) -> u64 {
    let mut counts = [0; SYMBOLS * SYMBOLS];
    for p in 0..pairs {
        counts[symbol(p) * SYMBOLS + symbol(p + 1)] += 1;
    }
    checksum(counts.len(), |bin| counts[bin])
}

pub fn gemv([rows, columns]: [usize; 2]) -> u64 {
    checksum(rows, |row| (0..columns).map(|column| wide(1, row * columns + column) * wide(2, column)).sum())
}

pub fn spmv(n: usize) -> u64 {
    let around = |coordinate: usize| coordinate.saturating_sub(1)..n.min(coordinate + 2);
    let mut entry = 0;
    checksum(n.pow(3), |row| {
        let mut total = 0;
        for a in around(row / (n * n)) {
            for b in around(row / n % n) {
                for c in around(row % n) {
                    total += wide(1, entry) * wide(2, (a * n + b) * n + c);
                    entry += 1;
                }
            }
        }
        total
    })
}

pub fn soa_fill(rows: usize) -> u64 {
    let entry = |p: usize| ((p / 6 % 3 + 1) * (p % 6 + 1) * (p / 18)) as i64;
    let parts = [checksum(rows, |_| 42), checksum(rows, |row| row as i64), checksum(18 * rows, entry)];
    parts.into_iter().fold(1, u64::wrapping_add)
}

/// The relative error, in the 2-norm, of about 128 evenly spaced accelerations against `f64` arithmetic.
pub fn nbody_error(accelerations: &[[f32; 3]]) -> f64 {
    let n = accelerations.len();
    let place = |body| [1, 2, 3].map(|stream| f64::from(unit(stream, body)));
    let (mut error, mut norm) = (0.0, 0.0);
    for i in (0..n).step_by((n / 128).max(1)) {
        let (here, mut exact) = (place(i), [0.0; 3]);
        for j in 0..n {
            let there = place(j);
            let d: [f64; 3] = array::from_fn(|axis| there[axis] - here[axis]);
            let r2 = f64::from(SOFTENING) + d.iter().map(|d| d * d).sum::<f64>();
            let scale = f64::from(0.5 + unit(4, j)) / (r2 * r2.sqrt());
            exact = array::from_fn(|axis| exact[axis] + scale * d[axis]);
        }
        for (found, exact) in accelerations[i].into_iter().zip(exact) {
            error += (f64::from(found) - exact).powi(2);
            norm += exact * exact;
        }
    }
    (error / norm).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::size::Size;

    /// The kernels share their inputs with the references, so only an outside result can vouch for those.
    #[test]
    fn checksums_are_those_of_the_kokkos_programs() {
        assert_eq!(sum(1000), 0x7_c983);
        assert_eq!(soa_fill(Size::SMALL.soa_rows), 0x0074_f1f2_a4d5_71e1);
        assert_eq!(spmv(Size::SMALL.spmv_edge), 0x0d5c_40d0_474b_8343);
        assert_eq!(pair_histogram(Size::SMALL.histogram_chunks * 1024), 0xfff6_d1bc);
    }

    #[test]
    fn the_nbody_error_is_relative() {
        assert_eq!(nbody_error(&[[0.0; 3]; 5]), 1.0);
    }
}
