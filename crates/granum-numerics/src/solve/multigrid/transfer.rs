//! The prolongation from a coarser level: a constant on each aggregate, smoothed by a step of Jacobi's method.

use super::aggregation::{Aggregates, NONE};
use crate::scalar::Scalar;
use crate::solve::chebyshev::Smoother;
use crate::sparse::Csr;
use granum::{Array, Body, DeviceType, Kernel, Number, Queue, Real, Result, Sum, View, device, kernel};

/// A coupling is *strong* from this share of the strongest ones of its two rows on. Error is smooth only along those.
const STRONG: f64 = 0.25;
/// A coupling that is less than this beside the diagonal is left to the smoother.
const NEGLIGIBLE: f64 = 1e-4;
/// Over the spectral radius, it gives the smoothed constants the least energy.
const DAMPING: f64 = 4.0 / 3.0;
/// A level must have at most this share of the rows of the last.
const LEAST_COARSENING: f64 = 0.8;

/// `None` if there is no coarser level.
pub(super) fn prolongation<T: Scalar>(q: &Queue, a: &Csr<T>, smoother: &Smoother<T>) -> Result<Option<Csr<T>>> {
    let step = jacobi_step(q, a, smoother)?;
    let Aggregates { of_row, count } = Aggregates::new(q, &step)?;
    if count == 0 || count as f64 > LEAST_COARSENING * a.rows() as f64 {
        return Ok(None);
    }
    let (starts, entries) = row_starts(q, a.rows(), kernel!(|row: usize| u32::from(of_row[row] != NONE)))?;
    let columns = q.copy_if("aggregates", &of_row, kernel!(|aggregate: u32| aggregate != NONE))?;
    let ones = Array::full(q, "ones", [entries], T::from_f64(1.0))?;
    let constants = Csr::from_parts(q, "aggregates", [a.rows(), count], starts, columns, ones)?;
    // Smoothing would take from the coarse matrix the signs that keep an upwind scheme stable.
    if smoother.is_skew { Ok(Some(constants)) } else { step.product(q, &constants).map(Some) }
}

/// Those of rows with these lengths, and their sum.
fn row_starts(
    q: &Queue,
    rows: usize,
    mut len: Kernel<usize, u32, impl Body<usize, u32>>,
) -> Result<(Array<u32, 1>, usize)> {
    let len_or_end = kernel!(|[row]: [usize; 1]| if row < rows { len.call(row) } else { 0 });
    let mut starts = Array::from_fn(q, "row starts", [rows + 1], len_or_end)?;
    q.scan_in_place(Sum, &mut starts)?;
    let entries = starts.slice(rows).get()?;
    Ok((starts, entries as usize))
}

#[derive(Clone, Copy, DeviceType)]
struct Couplings<'a, T: Scalar> {
    a: &'a Csr<T>,
    /// For each row, the inverse square root of its diagonal.
    scales: &'a View<T::Real, 1>,
}

#[device]
impl<T: Scalar> Couplings<'_, T> {
    fn column(&self, at: usize) -> usize {
        self.a.column_indices()[at] as usize
    }

    /// That of an entry, beside the diagonals of its row and its column. The diagonal itself has none.
    fn strength(&self, row: usize, at: usize) -> T::Real {
        let scale = self.scales[row] * self.scales[self.column(at)];
        if self.column(at) == row { T::Real::ZERO } else { self.a.values()[at].modulus() * scale }
    }

    fn is_strong(&self, strongest: &View<T::Real, 1>, row: usize, at: usize) -> bool {
        let least = T::Real::of(STRONG) * strongest[row].min(strongest[self.column(at)]);
        self.strength(row, at) >= least.max(T::Real::of(NEGLIGIBLE))
    }

    fn is_kept(&self, strongest: &View<T::Real, 1>, row: usize, at: usize) -> bool {
        self.column(at) == row || self.is_strong(strongest, row, at)
    }
}

/// `I - ω D⁻¹ A` with only the strong couplings. The others move to the diagonal, which keeps the product with a
/// constant.
fn jacobi_step<T: Scalar>(q: &Queue, a: &Csr<T>, smoother: &Smoother<T>) -> Result<Csr<T>> {
    let rows = a.rows();
    let inverse = &smoother.inverse;
    let scales = Array::from_fn(q, "scales", [rows], kernel!(|[row]: [usize; 1]| inverse[row].modulus().sqrt()))?;
    let couplings = Couplings { a, scales: &scales };
    let largest = kernel!(|[row]: [usize; 1]| {
        a.range(row).fold(T::Real::ZERO, |largest, at| largest.max(couplings.strength(row, at)))
    });
    let strongest = Array::from_fn(q, "strongest couplings", [rows], largest)?;
    let len = kernel!(|row: usize| a.range(row).filter(|&at| couplings.is_kept(&strongest, row, at)).count() as u32);
    let (starts, entries) = row_starts(q, rows, len)?;

    let mut columns = Array::zeros(q, "strong columns", [entries])?;
    let mut values = Array::zeros(q, "strong entries", [entries])?;
    let damping = T::Real::of(DAMPING / smoother.radius);
    let fill = kernel!(|row: usize| {
        let factor = -inverse[row].scaled(damping);
        let weak = a.range(row).filter(|&at| !couplings.is_strong(&strongest, row, at));
        let diagonal = weak.fold(T::from_f64(0.0), |sum, at| sum + a.values()[at]);
        for (k, at) in a.range(row).filter(|&at| couplings.is_kept(&strongest, row, at)).enumerate() {
            let next = starts[row] as usize + k;
            let is_diagonal = couplings.column(at) == row;
            columns[next] = a.column_indices()[at];
            values[next] = if is_diagonal { T::from_f64(1.0) + factor * diagonal } else { factor * a.values()[at] };
        }
    });
    q.parallel_for("multigrid: filter", 0..rows, fill)?;
    Csr::from_parts(q, "strong couplings", [rows, rows], starts, columns, values)
}
