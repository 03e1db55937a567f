//! Products with dense vectors.

use super::Csr;
use super::schedule::{IN_FLIGHT, LONG_ROW, MOST_LANES, Method};
use crate::error::invalid;
use crate::launcher::Launcher;
use crate::scalar::Scalar;
use granum::{Body, Dynamic, Kernel, Order, Result, device, prelude::*};
use std::array;

/// The lanes of all threads of a team, where lanes share a row.
const TEAM_LANES: usize = 256;
/// The vectors that share one pass over a row.
const VECTORS: usize = 4;

/// None of these waits or allocates, so a [`Graph`](granum::Graph) can record them. Lend it [`arrays`](Self::arrays).
/// Each gives the same bits on every run of one device.
impl<T: Scalar> Csr<T> {
    /// `y = A x`.
    ///
    /// # Errors
    /// If the length of a vector does not suit the matrix.
    #[doc(alias = "spmv")]
    pub fn multiply(&self, on: impl Launcher, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        check_length(self.label(), self.rows(), "rows", y)?;
        self.multiply_then(on, "sparse: multiply", x, kernel!(|row: usize, product: T| y[row] = product))
    }

    /// Calls `then` once for each row, with its number and its product with `x`. What follows a product then needs no
    /// pass of its own. `then` may read `x`, and write other arrays.
    ///
    /// # Errors
    /// If the length of `x` is not the number of columns.
    pub fn multiply_then(
        &self,
        mut on: impl Launcher,
        label: &str,
        x: &View<T, 1>,
        mut then: Kernel<(usize, T), (), impl Body<(usize, T), ()>>,
    ) -> Result<()> {
        check_length(self.label(), self.columns(), "columns", x)?;
        match self.schedule.method {
            method @ (Method::Rows | Method::UnevenRows | Method::Lanes(1)) => {
                let kernel = kernel!(|row: usize| then.call((row, self.row_product(row, x))));
                match method {
                    Method::UnevenRows => on.parallel_for(label, Dynamic::new(0..self.rows()), kernel),
                    _ => on.parallel_for(label, 0..self.rows(), kernel),
                }
            }
            Method::Lanes(lanes) => {
                let (teams, span) = self.teams_of_rows(lanes);
                let kernel = kernel!(|team: Team| self.visit_rows(&team, span, x, |row, sum| then.call((row, sum))));
                on.parallel_for(label, teams, kernel)
            }
            Method::Tiles(threads) => {
                let kernel = kernel!(|team: Team| self.visit_tile(&team, x, |row, sum| then.call((row, sum))));
                on.parallel_for(label, self.teams_of_tiles(threads), kernel)
            }
        }
    }

    /// As [`multiply_then`](Self::multiply_then), and sets `total` to the sum of what `then` gives.
    ///
    /// # Errors
    /// If the length of `x` is not the number of columns.
    pub fn multiply_and_sum(
        &self,
        mut on: impl Launcher,
        label: &str,
        total: &mut View<T, 0>,
        x: &View<T, 1>,
        mut then: Kernel<(usize, T), T, impl Body<(usize, T), T>>,
    ) -> Result<()> {
        check_length(self.label(), self.columns(), "columns", x)?;
        match self.schedule.method {
            method @ (Method::Rows | Method::UnevenRows | Method::Lanes(1)) => {
                let kernel = kernel!(|row: usize| then.call((row, self.row_product(row, x))));
                match method {
                    Method::UnevenRows => {
                        on.parallel_reduce_into(label, Dynamic::new(0..self.rows()), T::SUM, total, kernel)
                    }
                    _ => on.parallel_reduce_into(label, 0..self.rows(), T::SUM, total, kernel),
                }
            }
            Method::Lanes(lanes) => {
                let (teams, span) = self.teams_of_rows(lanes);
                let kernel = kernel!(|team: Team| {
                    let mut own = T::from_f64(0.0);
                    self.visit_rows(&team, span, x, |row, sum| own += then.call((row, sum)));
                    own
                });
                on.parallel_reduce_into(label, teams, T::SUM, total, kernel)
            }
            Method::Tiles(threads) => {
                let kernel = kernel!(|team: Team| {
                    let mut own = T::from_f64(0.0);
                    self.visit_tile(&team, x, |row, sum| own += then.call((row, sum)));
                    own
                });
                on.parallel_reduce_into(label, self.teams_of_tiles(threads), T::SUM, total, kernel)
            }
        }
    }

    /// `Y = A X`, where each column of `X` and of `Y` is a vector.
    ///
    /// # Errors
    /// If the shapes disagree.
    #[doc(alias = "spmm")]
    pub fn multiply_many(&self, mut on: impl Launcher, y: &mut View<T, 2>, x: &View<T, 2>) -> Result<()> {
        check_shapes(self.label(), self.shape(), y, x)?;
        let vectors = x.extent(1);
        // A thread that had a long row to itself would keep the others waiting.
        let has_long_rows = matches!(self.schedule.method, Method::Tiles(_) | Method::Lanes(MOST_LANES));
        if vectors < 2 || has_long_rows {
            return (0..vectors).try_for_each(|j| self.multiply(&mut on, &mut y.slice_mut((.., j)), &x.slice((.., j))));
        }
        let kernel = kernel!(|[row, group]: [usize; 2]| {
            let first = VECTORS * group;
            let mut sums = [T::from_f64(0.0); VECTORS];
            for entry in self.range(row) {
                let value = self.values[entry];
                let column = self.pattern.column(entry);
                for (j, sum) in sums.iter_mut().enumerate() {
                    *sum += value * x[[column, (first + j).min(vectors - 1)]];
                }
            }
            for (j, sum) in sums.into_iter().enumerate() {
                if first + j < vectors {
                    y[[row, first + j]] = sum;
                }
            }
        });
        // The groups of a row are neighbours, so that it comes from memory once.
        let policy = MdRange::new([0..self.rows(), 0..vectors.div_ceil(VECTORS)]).order(Order::Right);
        on.parallel_for("sparse: multiply many", policy, kernel)
    }

    /// The teams, and the rows of each.
    fn teams_of_rows(&self, lanes: usize) -> (Teams, usize) {
        let span = TEAM_LANES / lanes;
        (Teams::new(self.rows().div_ceil(span)).lanes(lanes), span)
    }

    fn teams_of_tiles(&self, threads: usize) -> Teams {
        Teams::new(self.schedule.tiles.len()).size(threads)
    }
}

#[device]
impl<T: Scalar> Csr<T> {
    /// The product of one row with a vector, for a kernel of your own. It has the same bits on every device.
    pub fn row_product(&self, row: usize, x: &View<T, 1>) -> T {
        let range = self.range(row);
        let columns = self.pattern.column_indices.slice(range.clone());
        let values = self.values.slice(range);
        let mut sum = T::from_f64(0.0);
        for k in 0..values.len() {
            sum += values[k] * x[columns[k] as usize];
        }
        sum
    }

    fn term(&self, entry: usize, x: &View<T, 1>) -> T {
        self.values[entry] * x[self.pattern.column(entry)]
    }

    /// The terms of entries that are `stride` apart. Those past `last` repeat it.
    fn terms(&self, first: usize, stride: usize, last: usize, x: &View<T, 1>) -> [T; IN_FLIGHT] {
        // No load moves above a bounds check, and the checks of `x` wait for memory. So they come last.
        let entries: [usize; IN_FLIGHT] = array::from_fn(|j| (first + j * stride).min(last));
        let columns = entries.map(|entry| self.pattern.column(entry));
        let values = entries.map(|entry| self.values[entry]);
        let factors = columns.map(|column| x[column]);
        array::from_fn(|j| values[j] * factors[j])
    }

    fn visit_rows(&self, team: &Team, span: usize, x: &View<T, 1>, mut visit: impl FnMut(usize, T)) {
        let first = team.league_rank() * span;
        team.threads(first..(first + span).min(self.rows())).nowait().for_each(|row| {
            visit(row, team.lanes(self.range(row)).reduce(T::SUM, |entry| self.term(entry, x)));
        });
    }

    /// The threads divide the entries evenly, whatever rows those are in, and only then add up each row.
    fn visit_tile(&self, team: &Team, x: &View<T, 1>, mut visit: impl FnMut(usize, T)) {
        let mut terms = team.scratch::<T, 1>([self.schedule.widest]);
        let tile = self.schedule.tiles[team.league_rank()];
        let first_row = tile.first_row as usize;
        let first = tile.first_entry as usize;
        let len = tile.entries as usize;
        let is_long = (tile.rows == 1) & (len > LONG_ROW);
        let threads = team.size();
        let mut own = T::from_f64(0.0);
        for k in (team.rank()..len).step_by(IN_FLIGHT * threads) {
            for (j, term) in self.terms(first + k, threads, first + len - 1, x).into_iter().enumerate() {
                if k + j * threads < len {
                    if is_long {
                        own += term;
                    } else {
                        terms[k + j * threads] = term;
                    }
                }
            }
        }
        if is_long {
            own = team.reduce(T::SUM, own);
        } else {
            team.barrier();
        }
        team.threads(first_row..first_row + tile.rows as usize).nowait().for_each(|row| {
            let mut sum = own;
            if !is_long {
                let range = self.range(row);
                for k in range.start - first..range.end - first {
                    sum += terms[k];
                }
            }
            visit(row, sum);
        });
    }
}

/// A vector must have as many elements as the matrix has `things`.
pub(super) fn check_length<T: Element>(label: &str, count: usize, things: &str, vector: &View<T, 1>) -> Result<()> {
    if vector.len() == count {
        return Ok(());
    }
    Err(invalid(format!(
        "{label:?} has {count} {things}, and {:?} has {} elements; give the vector one for each",
        vector.label(),
        vector.len()
    )))
}

fn check_shapes<T: Element>(label: &str, [rows, columns]: [usize; 2], y: &View<T, 2>, x: &View<T, 2>) -> Result<()> {
    if x.extent(0) == columns && y.shape() == [rows, x.extent(1)] {
        return Ok(());
    }
    Err(invalid(format!(
        "{label:?} has the shape [{rows}, {columns}], {:?} has {:?} and {:?} has {:?}; for k vectors, give the factor \
         the shape [{columns}, k] and the result [{rows}, k]",
        x.label(),
        x.shape(),
        y.label(),
        y.shape(),
    )))
}
