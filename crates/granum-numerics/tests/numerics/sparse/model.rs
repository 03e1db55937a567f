//! A sparse matrix in plain Rust, to compare with.

use crate::support::*;
use granum::{Result, prelude::*};
use granum_numerics::{Scalar, sparse::Csr};
use std::collections::BTreeMap;

/// Triplets, in any order and with duplicates.
#[derive(Clone, Debug, PartialEq)]
pub struct Model<T> {
    pub shape: [usize; 2],
    pub triplets: Vec<(u32, u32, T)>,
}

impl<T: Scalar> Model<T> {
    /// Shuffled triplets in random columns, of which each row has as many as `length` says.
    pub fn random(seed: u64, shape: [usize; 2], length: impl Fn(usize) -> usize) -> Self {
        let mut generator = fastrand::Rng::with_seed(seed);
        let mut rows: Vec<u32> = (0..shape[0]).flat_map(|row| vec![row as u32; length(row)]).collect();
        generator.shuffle(&mut rows);
        let values = random(seed + 1, rows.len());
        let triplets = rows.into_iter().zip(values).map(|(row, value)| (row, generator.u32(..shape[1] as u32), value));
        Model { shape, triplets: triplets.collect() }
    }

    /// The entries in the order in which the matrix has them.
    pub fn of(matrix: &Csr<T>) -> Result<Self> {
        let starts = matrix.row_starts().to_vec()?;
        assert_eq!((starts[0], starts[matrix.rows()] as usize), (0, matrix.entries()));
        let rows = (0..matrix.rows()).flat_map(|row| (starts[row]..starts[row + 1]).map(move |_| row as u32));
        let entries = rows.zip(matrix.column_indices().to_vec()?).zip(matrix.values().to_vec()?);
        Ok(Model {
            shape: matrix.shape(),
            triplets: entries.map(|((row, column), value)| (row, column, value)).collect(),
        })
    }

    pub fn arrays(&self, q: &Queue) -> Result<(Array<u32, 1>, Array<u32, 1>, Array<T, 1>)> {
        let rows: Vec<_> = self.triplets.iter().map(|triplet| triplet.0).collect();
        let columns: Vec<_> = self.triplets.iter().map(|triplet| triplet.1).collect();
        Ok((line(q, &rows)?, line(q, &columns)?, line(q, &self.values())?))
    }

    pub fn values(&self) -> Vec<T> {
        self.triplets.iter().map(|triplet| triplet.2).collect()
    }

    /// Sorts on the host, which is quicker than on a device that interprets its kernels.
    pub fn upload(&self, q: &Queue) -> Result<Csr<T>> {
        let summed = self.summed();
        let start = |row: u32| summed.triplets.partition_point(|triplet| triplet.0 < row) as u32;
        let starts: Vec<_> = (0..=self.shape[0] as u32).map(start).collect();
        let (_, columns, values) = summed.arrays(q)?;
        Csr::from_parts(q, "a", self.shape, line(q, &starts)?, columns, values)
    }

    /// Sorted, with duplicates added in their order.
    pub fn summed(&self) -> Self {
        let mut sums = BTreeMap::new();
        for &(row, column, value) in &self.triplets {
            sums.entry((row, column)).and_modify(|sum| *sum += value).or_insert(value);
        }
        Model { shape: self.shape, triplets: sums.into_iter().map(|((row, column), sum)| (row, column, sum)).collect() }
    }

    pub fn transposed(&self, change: fn(T) -> T) -> Self {
        let triplets = self.triplets.iter().map(|&(row, column, value)| (column, row, change(value))).collect();
        Model { shape: [self.shape[1], self.shape[0]], triplets }.summed()
    }

    pub fn multiply(&self, x: &[T]) -> Vec<T> {
        let mut y = vec![T::from_f64(0.0); self.shape[0]];
        for &(row, column, value) in &self.triplets {
            y[row as usize] += value * x[column as usize];
        }
        y
    }

    pub fn product(&self, other: &Self) -> Self {
        let mut rows = vec![Vec::new(); other.shape[0]];
        for (row, column, value) in other.summed().triplets {
            rows[row as usize].push((column, value));
        }
        let terms = self.summed().triplets.into_iter().flat_map(|(row, inner, left)| {
            rows[inner as usize].iter().map(move |&(column, right)| (row, column, left * right))
        });
        Model { shape: [self.shape[0], other.shape[1]], triplets: terms.collect() }.summed()
    }
}
