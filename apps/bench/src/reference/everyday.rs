//! The references of [`crate::workloads`]'s everyday kernels.

use std::array;

use super::{checksum, wide};
use crate::data::{GRAIN, LATTICE, RELAXATION, hash};

pub fn conv2d(n: usize) -> u64 {
    let term = |p: usize, tap: usize| wide(2, tap) % 8 * wide(1, (p / n + tap / 5) * (n + 4) + p % n + tap % 5);
    checksum(n * n, |p| (0..25).map(|tap| term(p, tap)).sum())
}

pub fn lbm(n: usize) -> u64 {
    let cell = |cell: usize| {
        let source = |d: usize| (cell / n + n + d / 3 - 1) % n * n + (cell + n + d % 3 - 1) % n;
        let f: [f64; 9] = array::from_fn(|d| wide(1, 9 * source(d) + d) as f64);
        let density: f64 = f.iter().sum();
        let (u, v) = (0..9).fold((0.0, 0.0), |(u, v), d| (u + LATTICE[d].0 * f[d], v + LATTICE[d].1 * f[d]));
        let (u, v) = (u / density, v / density);
        LATTICE.into_iter().zip(f).map(move |((x, y, weight), f)| {
            let along = x * u + y * v;
            let balance = weight * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
            (GRAIN * (f + RELAXATION * (balance - f))).round() as i64
        })
    };
    let mut populations = (0..n * n).flat_map(cell);
    checksum(9 * n * n, |_| populations.next().expect("each cell has nine"))
}

pub fn solve4(systems: usize) -> u64 {
    checksum(4 * systems, |p| GRAIN as i64 * wide(2, p))
}

pub fn gather(n: usize) -> u64 {
    checksum(n, |p| wide(1, hash(2, p) as usize % n))
}

pub fn column_sum([rows, columns]: [usize; 2]) -> u64 {
    checksum(columns, |column| (0..rows).map(|row| wide(1, row * columns + column)).sum())
}

pub fn matmul(n: usize) -> u64 {
    let a: Vec<_> = (0..n * n).map(|p| wide(1, p)).collect();
    let transposed: Vec<_> = (0..n * n).map(|p| wide(2, p % n * n + p / n)).collect();
    checksum(n * n, |p| a[p / n * n..][..n].iter().zip(&transposed[p % n * n..]).map(|(a, b)| a * b).sum())
}
