//! Sums ghost cells back into their owners, along the routes of an exchange.

use super::DistributedArray;
use super::ghosts::Ghosts;
use super::neighbours::Cells;
use super::packing::{Packing, len_of};
use crate::links::{Direction, Links};
use granum::__private::messages::reshape;
use granum::{Element, Reducer, Result, Sum, View, kernel, region};

pub struct Summing<'c, const N: usize> {
    links: Links<'c>,
    ghosts: Packing<N>,
    /// The cells that the ghosts of each rank stand for, in the order in which those arrive. They may overlap.
    cells: Vec<Cells<N>>,
}

impl<T: Element, const N: usize> DistributedArray<'_, T, N> {
    /// Adds each ghost cell to the cell that it stands for, and zeroes it. This finishes a deposit of particles, or the
    /// assembly of elements. Ghosts beyond an end that is not periodic are left alone.
    ///
    /// The additions follow the order of the ranks. This is [collective](crate::Comm).
    ///
    /// # Errors
    /// If earlier work on a rank has failed, or its local array has been replaced by one of another kind.
    #[doc(alias("SumBoundary", "scatter_add"))]
    pub fn sum_ghosts(&mut self) -> Result<()>
    where
        Sum: Reducer<T>,
    {
        let checked = self.check_local();
        self.ghosts.sum(self.local.array_mut(), checked)
    }
}

impl<'c, T: Element, const N: usize> Ghosts<'c, T, N> {
    /// If `checked` is an error on one rank, all get it.
    pub fn sum(&self, local: &mut View<T, N>, checked: Result<()>) -> Result<()>
    where
        Sum: Reducer<T>,
    {
        let _region = region("sum_ghosts");
        let comm = self.comm;
        let q = comm.queue();
        let name = &format!("`sum_ghosts` of distributed array number {} in the order of making", self.line.1 + 1);
        if self.summing.get().is_none() {
            _ = self.summing.set(self.plan_sums(name)?);
        }
        let Summing { links, ghosts, cells } = self.summing.get().expect("it has been planned");
        let incoming = links.carry(name, local.label(), Direction::Forwards, |buffer| {
            checked.and_then(|()| ghosts.pack(q, buffer, local))
        })?;
        let mut first = 0;
        for cells in cells {
            let mut own = local.slice_mut(cells.clone());
            let theirs = reshape(&incoming, first, own.shape(), comm.order);
            q.parallel_for("add ghosts", theirs.indices(), kernel!(|at| own[at] = Sum.join(own[at], theirs[at])))?;
            first += theirs.len();
        }
        ghosts.boxes().try_for_each(|cells| local.slice_mut(cells).fill(Sum.identity()))
    }

    fn plan_sums(&self, name: &str) -> Result<Summing<'c, N>> {
        let comm = self.comm;
        let routes = self.blocks.receives(comm.rank());
        let counts = (0..comm.size()).map(|rank| routes.get(&rank).into_iter().flatten().map(len_of).sum()).collect();
        let ghosts = Packing::new(comm.queue(), "ghosts", routes.values().flatten(), comm.order);
        let (ghosts, links) = Links::new(comm, name, ghosts.map(|ghosts| (ghosts, counts)))?;
        Ok(Summing { links, ghosts, cells: self.blocks.sends(comm.rank()).into_values().flatten().collect() })
    }
}
