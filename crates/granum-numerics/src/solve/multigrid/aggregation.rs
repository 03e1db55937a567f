//! Groups the rows of a matrix into *aggregates* of neighbours, each of which becomes one row of the coarser level.
//!
//! Their *roots* are a maximal set of rows of which no two are within two steps, found as by Bell, Dalton and Olson: in
//! each round, a row that outranks all undecided ones within that distance becomes a root. The ranks are fixed, so the
//! result is the same on every device.

use crate::scalar::Scalar;
use crate::sparse::Csr;
use granum::{Any, Array, Number, Queue, Result, Rng, Sum, View, device, kernel};

/// The aggregate of a row without neighbours.
pub(super) const NONE: u32 = u32::MAX;

/// The ranks of rows that are decided. Those of the others lie between, and end with the row's number.
const ROOT: u64 = u64::MAX;
const NO_ROOT: u64 = 0;

pub(super) struct Aggregates {
    pub of_row: Array<u32, 1>,
    pub count: usize,
}

impl Aggregates {
    /// The entries of the matrix are the neighbours.
    pub fn new<T: Scalar>(q: &Queue, a: &Csr<T>) -> Result<Aggregates> {
        let ranks = roots(q, a)?;
        let mut of_row = Array::zeros(q, "aggregates", [a.rows()])?;
        let is_root = kernel!(|row: usize| u32::from(ranks[row] == ROOT));
        let number = kernel!(|row: usize, before: u32| of_row[row] = if ranks[row] == ROOT { before } else { NONE });
        let count = q.parallel_scan("multigrid: number", 0..a.rows(), Sum, is_root, number)?;
        for _ in 0..2 {
            let join =
                kernel!(|[row]: [usize; 1]| if of_row[row] == NONE { closest(a, &of_row, row) } else { of_row[row] });
            of_row = Array::from_fn(q, "aggregates", [a.rows()], join)?;
        }
        Ok(Aggregates { of_row, count: count as usize })
    }
}

/// The aggregate of the neighbour with the largest entry, among those that have one.
#[device]
fn closest<T: Scalar>(a: &Csr<T>, of_row: &View<u32, 1>, row: usize) -> u32 {
    let mut best = NONE;
    let mut largest = T::Real::ZERO;
    for at in a.range(row) {
        let aggregate = of_row[a.column_indices()[at] as usize];
        let size = a.values()[at].modulus();
        if aggregate != NONE && (best == NONE || size > largest) {
            best = aggregate;
            largest = size;
        }
    }
    best
}

/// The highest rank of a row and its neighbours.
#[device]
fn highest<T: Scalar>(a: &Csr<T>, ranks: &View<u64, 1>, row: usize) -> u64 {
    a.range(row).fold(ranks[row], |highest, at| highest.max(ranks[a.column_indices()[at] as usize]))
}

/// Gives [`ROOT`] or [`NO_ROOT`] for each row.
fn roots<T: Scalar>(q: &Queue, a: &Csr<T>) -> Result<Array<u64, 1>> {
    let rows = a.rows();
    let first_rank = kernel!(|[row]: [usize; 1]| {
        let random = Rng::new(0, [row as u64, 0]).next_u32() >> 2 | 1 << 30;
        if a.range(row).len() > 1 { u64::from(random) << 32 | row as u64 } else { NO_ROOT }
    });
    let mut ranks = Array::from_fn(q, "ranks", [rows], first_rank)?;
    let mut nearby = Array::<u64, 1>::zeros(q, "nearby ranks", [rows])?;
    loop {
        // Beside a root, nothing changes any more.
        let spread = kernel!(|row: usize| {
            if nearby[row] != ROOT {
                nearby[row] = highest(a, &ranks, row);
            }
        });
        q.parallel_for("multigrid: spread ranks", 0..rows, spread)?;
        let decide = kernel!(|row: usize| {
            let own = ranks[row];
            if own == ROOT || own == NO_ROOT {
                return false;
            }
            let rival = highest(a, &nearby, row);
            let new = if rival == ROOT {
                NO_ROOT
            } else if rival == own {
                ROOT
            } else {
                own
            };
            ranks[row] = new;
            new == own
        });
        if !q.parallel_reduce("multigrid: pick roots", 0..rows, Any, decide)? {
            return Ok(ranks);
        }
    }
}
