//! The ghost cells of a distributed array on a tape. An exchange and a sum are each other's transposes.

use super::DistributedArray;
use crate::error::invalid;
use granum::{Element, Reducer, Result, Sum, Tape, View, region};

/// All ranks must make these calls on their tapes, and then the same sweeps. `docs/mpi.md` in the repository has the rules.
impl<'c, T: Element, const N: usize> DistributedArray<'c, T, N>
where
    Sum: Reducer<T>,
{
    /// As [`exchange`](Self::exchange), as a step of a tape.
    ///
    /// # Errors
    /// As that, or if the tape is on another device than the rank.
    pub fn exchange_on<'t>(&mut self, tape: &mut Tape<'t>) -> Result<()>
    where
        'c: 't,
    {
        self.check_tape(tape)?;
        let exchange = self.exchanging();
        let sum = self.summing();
        tape.linear_collective("exchange", self.local.array_mut(), exchange, sum)
    }

    /// As [`sum_ghosts`](Self::sum_ghosts), as a step of a tape.
    ///
    /// # Errors
    /// As [`exchange_on`](Self::exchange_on).
    pub fn sum_ghosts_on<'t>(&mut self, tape: &mut Tape<'t>) -> Result<()>
    where
        'c: 't,
    {
        self.check_tape(tape)?;
        let exchange = self.exchanging();
        let sum = self.summing();
        tape.linear_collective("sum_ghosts", self.local.array_mut(), sum, exchange)
    }

    fn exchanging(&self) -> impl FnMut(&mut View<T, N>) -> Result<()> + use<'c, T, N> {
        let ghosts = self.ghosts.clone();
        move |local| {
            let _region = region("exchange");
            ghosts.exchange(local, None)
        }
    }

    fn summing(&self) -> impl FnMut(&mut View<T, N>) -> Result<()> + use<'c, T, N> {
        let ghosts = self.ghosts.clone();
        move |local| ghosts.sum(local, Ok(()))
    }

    /// A tape's copies have the layout of the local array, and lie on the tape's device.
    fn check_tape(&self, tape: &Tape) -> Result<()> {
        self.check_local()?;
        let [theirs, ours] = [tape.queue(), self.comm.queue()].map(|q| q.device());
        if theirs == ours {
            return Ok(());
        }
        let label = self.local.array().label();
        Err(invalid(format!(
            "the tape is on {theirs}, and {label:?} on {ours}; make it with `Tape::new(comm.queue())`"
        )))
    }
}
