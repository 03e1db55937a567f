//! Sums over the ranks and the ghosts of a mesh, as steps of a tape.

use crate::comm::Comm;
use crate::mesh::IndexHalo;
use granum::{Element, Reducer, Result, Sum, Tape, View};

impl Comm {
    /// As [`all_reduce`](Self::all_reduce) with [`Sum`], as a step of a tape. It serves a total that later kernels read.
    ///
    /// All ranks must make the call on their tapes, and then the same sweeps.
    pub fn all_sum_on<'t, T: Element, const N: usize>(
        &'t self,
        tape: &mut Tape<'t>,
        view: &mut View<T, N>,
    ) -> Result<()>
    where
        Sum: Reducer<T>,
    {
        let sum = move |view: &mut View<T, N>| self.all_reduce(Sum, view);
        tape.linear_collective("all_sum", view, sum, sum)
    }
}

/// All ranks must make these calls on their tapes, and then the same sweeps.
impl IndexHalo<'_> {
    /// As [`exchange`](Self::exchange), as a step of a tape.
    pub fn exchange_on<'t, T: Element>(&'t self, tape: &mut Tape<'t>, view: &mut View<T, 1>) -> Result<()>
    where
        Sum: Reducer<T>,
    {
        tape.linear_collective("exchange", view, |view| self.exchange(view), |view| self.sum_ghosts(view))
    }

    /// As [`sum_ghosts`](Self::sum_ghosts), as a step of a tape.
    pub fn sum_ghosts_on<'t, T: Element>(&'t self, tape: &mut Tape<'t>, view: &mut View<T, 1>) -> Result<()>
    where
        Sum: Reducer<T>,
    {
        tape.linear_collective("sum_ghosts", view, |view| self.sum_ghosts(view), |view| self.exchange(view))
    }
}
