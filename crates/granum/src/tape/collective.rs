//! Tapes that work together, as those of the ranks of MPI do.
//!
//! A sweep leaves out what lies on no path from its inputs to its outputs. But a path may lead through another tape,
//! which this one cannot see. So every sweep takes the array of a *collective* step to vary, and to matter.

use super::Tape;
use crate::array::View;
use crate::error::Result;
use crate::language::Element;
use granum_ir::derivative::Operand;

impl<'a> Tape<'a> {
    /// As [`linear_in_place`](Self::linear_in_place), for a step that several tapes take together, such as the exchange
    /// of a halo between processes. `map` and `transpose` are linear in the arrays of all of them.
    ///
    /// Every sweep calls one of the two, whatever it is asked for, and every [checkpointed](Self::checkpointed) loop
    /// around the step is replayed. So the tapes stay in step if all have the same such steps and loops, and make the
    /// same number of sweeps in the same directions. They then differentiate the sum of their results.
    pub fn linear_collective<T: Element, const N: usize>(
        &mut self,
        label: &str,
        array: &mut View<T, N>,
        map: impl FnMut(&mut View<T, N>) -> Result<()> + 'a,
        transpose: impl FnMut(&mut View<T, N>) -> Result<()> + 'a,
    ) -> Result<()> {
        self.linear_in_place(label, array, map, transpose)?;
        self.collectives.push(self.counters.calls - 1);
        Ok(())
    }

    /// Lets sweeps name an array even if no step uses it, as on a rank that has no part in it. Its derivative is then
    /// zero, where it would otherwise be an error.
    ///
    /// # Errors
    /// If the array is on another device, or has been changed outside the tape since the tape used it.
    pub fn include<T: Element, const N: usize>(&mut self, array: &View<T, N>) -> Result<()> {
        let window = self.window(array)?;
        self.runner.ledger.argument(&mut self.counters, Operand::Total, &window).map(drop)
    }
}
