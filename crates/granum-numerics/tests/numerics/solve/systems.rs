//! Matrices on the host, and residuals in plain Rust.

use crate::support::*;
use granum::{Result, prelude::*};
use granum_numerics::solve::{Method, Progress};
use granum_numerics::{Scalar, sparse::Csr};
use std::collections::BTreeMap;

pub const METHODS: [Method; 3] = [Method::Cg, Method::BiCgStab, Method::Gmres { restart: 7 }];

pub struct System<T> {
    pub rows: usize,
    pub entries: BTreeMap<(usize, usize), T>,
}

impl<T: Scalar> System<T> {
    pub fn dense<const N: usize>(rows: [[f64; N]; N]) -> Self {
        let entries = (0..N * N).map(|at| ((at / N, at % N), T::from_f64(rows[at / N][at % N])));
        System { rows: N, entries: entries.collect() }
    }

    /// Its diagonal dominates, and has rows of different scales. A Hermitian one is thus definite.
    pub fn random(seed: u64, rows: usize, is_hermitian: bool) -> Self {
        let mut generator = fastrand::Rng::with_seed(seed);
        let mut entries = BTreeMap::new();
        for value in random::<T>(seed, 3 * rows) {
            let [row, column] = [(); 2].map(|()| generator.usize(..rows));
            entries.insert((row, column), value);
            entries.extend(is_hermitian.then_some(((column, row), value.conjugate())));
        }
        for row in 0..rows {
            let sum: f64 = entries.range((row, 0)..(row + 1, 0)).map(|(_, value)| value.modulus().to_f64()).sum();
            entries.insert((row, row), T::from_f64(sum + (1 + row % 4) as f64));
        }
        System { rows, entries }
    }

    /// Diffusion on a square. `conductance(row, axis)` is that to the next cell, and `leak` that to a zero beyond each edge.
    pub fn diffusion(edge: usize, leak: f64, conductance: impl Fn(usize, usize) -> f64) -> Self {
        let mut entries = BTreeMap::new();
        let mut add = |at, value| *entries.entry(at).or_insert(T::from_f64(0.0)) += T::from_f64(value);
        for row in 0..edge * edge {
            for (axis, step) in [edge, 1].into_iter().enumerate() {
                let value = conductance(row, axis);
                let position = row / step % edge;
                if position == 0 || position + 1 == edge {
                    add((row, row), leak * value);
                }
                if position + 1 < edge {
                    [row, row + step].into_iter().for_each(|end| add((end, end), value));
                    [(row, row + step), (row + step, row)].into_iter().for_each(|at| add(at, -value));
                }
            }
        }
        System { rows: edge * edge, entries }
    }

    pub fn upload(&self, q: &Queue) -> Result<Csr<T>> {
        let mut starts = vec![0; self.rows + 1];
        self.entries.keys().for_each(|&(row, _)| starts[row + 1] += 1);
        (0..self.rows).for_each(|row| starts[row + 1] += starts[row]);
        let columns: Vec<_> = self.entries.keys().map(|&(_, column)| column as u32).collect();
        let values: Vec<_> = self.entries.values().copied().collect();
        let zeroes = Array::zeros(q, "values", [values.len()])?;
        let mut a = Csr::from_parts(q, "a", [self.rows; 2], line(q, &starts)?, line(q, &columns)?, zeroes)?;
        // A new matrix could not have a NaN.
        a.values_mut().copy_from_slice(&values).map(|()| a)
    }

    pub fn times(&self, x: &[T]) -> Vec<T> {
        let mut product = vec![T::from_f64(0.0); self.rows];
        self.entries.iter().for_each(|(&(row, column), &value)| product[row] += value * x[column]);
        product
    }

    /// The solver must have met the tolerance, and have told the true residual.
    #[track_caller]
    pub fn assert_solved(&self, reached: Progress, x: &View<T, 1>, b: &[T], tolerance: f64) {
        assert!(reached.residual <= tolerance, "{reached:?}");
        assert_close(&self.times(&x.to_vec().unwrap()), b, 1.05 * reached.residual + 100.0 * T::ROUNDING);
    }
}
