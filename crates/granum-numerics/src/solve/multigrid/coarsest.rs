//! The coarsest level, whose matrix the host inverts.

use crate::scalar::Scalar;
use crate::sparse::Csr;
use granum::{Array, Graph, Number, Queue, Result, Team, Teams, View, kernel, row_major};

/// A pivot is taken for zero below this many roundings of the diagonal. All the products that made the level have rounded.
const ROUNDINGS: f64 = 1000.0;

#[derive(Debug)]
pub(super) struct Inverse<T: Scalar>(pub Array<T, 2>);

impl<T: Scalar> Inverse<T> {
    /// A singular matrix, as of a problem without a fixed value, gets the inverse of its largest regular part.
    pub fn new(q: &Queue, a: &Csr<T>) -> Result<Self> {
        let n = a.rows();
        let starts = a.row_starts().to_vec()?;
        let columns = a.column_indices().to_vec()?;
        let values = a.values().to_vec()?;
        let mut dense = vec![vec![T::from_f64(0.0); n]; n];
        for (row, ends) in dense.iter_mut().zip(starts.windows(2)) {
            (ends[0] as usize..ends[1] as usize).for_each(|at| row[columns[at] as usize] = values[at]);
        }
        invert(&mut dense);
        Array::from_slice(q, "coarsest inverse", row_major([n, n]), &dense.concat()).map(Inverse)
    }

    pub fn record(&self, graph: &mut Graph, x: &mut View<T, 1>, b: &View<T, 1>) -> Result<()> {
        let Inverse(inverse) = self;
        let multiply = kernel!(|team: Team| {
            let row = team.league_rank();
            let sum = team.all(0..b.len()).reduce(T::SUM, |column| inverse[[row, column]] * b[column]);
            if team.rank() == 0 {
                x[row] = sum;
            }
        });
        graph.parallel_for("multigrid: coarsest", Teams::new(b.len()), multiply)
    }
}

/// Gauss-Jordan elimination in place. Its pivots are on the diagonal, so that a symmetric matrix stays so. The rows and
/// the columns that find no pivot become zero.
fn invert<T: Scalar>(a: &mut [Vec<T>]) {
    let zero = T::from_f64(0.0);
    let sizes: Vec<_> = (0..a.len()).map(|k| a[k][k].modulus().to_f64()).collect();
    let mut pending: Vec<_> = (0..a.len()).collect();
    loop {
        let share = |k: usize| if sizes[k] > 0.0 { a[k][k].modulus().to_f64() / sizes[k] } else { 0.0 };
        let best = (0..pending.len()).max_by(|&one, &other| share(pending[one]).total_cmp(&share(pending[other])));
        let Some(best) = best.filter(|&best| share(pending[best]) > ROUNDINGS * T::ROUNDING) else { break };
        let k = pending.swap_remove(best);
        let mut own = std::mem::take(&mut a[k]);
        let pivot = std::mem::replace(&mut own[k], T::from_f64(1.0));
        own.iter_mut().for_each(|entry| *entry = *entry / pivot);
        for row in a.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::replace(&mut row[k], zero);
            row.iter_mut().zip(&own).for_each(|(entry, &own)| *entry -= factor * own);
        }
        a[k] = own;
    }
    for k in pending {
        a[k].fill(zero);
        a.iter_mut().for_each(|row| row[k] = zero);
    }
}
