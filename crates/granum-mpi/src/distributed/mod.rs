//! `DistributedArray`.

mod blocks;
#[cfg(feature = "io")]
mod files;
mod ghosts;
mod halo;
mod neighbours;
mod overlap;
mod packing;
mod sheets;
mod summing;
mod taped;
#[cfg(feature = "numerics")]
mod vector;
mod whole;

pub use blocks::Blocks;
pub(crate) use blocks::{factorisations, position_in};
#[cfg(feature = "io")]
pub use files::Distributed;

use crate::comm::Comm;
use crate::error::invalid;
use crate::signature::Signature;
use ghosts::Ghosts;
use granum::{Array, Element, OffsetArray, Order, Result, column_major, region, row_major};
use halo::{Halo, Meanwhile};
use std::{array::from_fn, fmt, ops::Range, rc::Rc};

/// An array of which each rank owns one block, and keeps ghost cells around it.
///
/// A kernel captures the rank's part, from [`local`](Self::local) or [`local_mut`](Self::local_mut), and indexes it
/// with the indices of the whole array. Ghost cells have the indices next to the block, so those at the ends lie
/// outside the shape.
pub struct DistributedArray<'c, T: Element, const N: usize> {
    comm: &'c Comm,
    blocks: Blocks<N>,
    local: OffsetArray<T, N>,
    /// What `local` was made with. The user may replace it, but MPI is told of its memory only once.
    geometry: ([Range<isize>; N], [usize; N]),
    /// The steps of tapes share it.
    ghosts: Rc<Ghosts<'c, T, N>>,
}

impl<'c, T: Element, const N: usize> DistributedArray<'c, T, N> {
    /// An array of zeroes, ghost cells included, on the queues of the ranks. This is [collective](Comm).
    ///
    /// # Errors
    /// If the ranks differ in their blocks, if some rank would get no cell, or if one has no room.
    pub fn zeros(comm: &'c Comm, label: &str, blocks: Blocks<N>) -> Result<Self> {
        let signature = Signature::of::<T>(format_args!("`DistributedArray::zeros` of {blocks:?}"));
        // Ranks that differ must hear of that, and not of what follows from it.
        comm.collectives.agree(signature, Ok(()))?;
        let blocks = blocks.resolve(label, comm.size(), comm.order)?;
        let prepare = || {
            let cells = blocks.cells_of(comm.rank());
            let shape = from_fn(|axis| cells[axis].len() + 2 * blocks.ghosts[axis]);
            let layout = if comm.order == Order::Left { column_major(shape) } else { row_major(shape) };
            let starts = from_fn(|axis| cells[axis].start as isize - blocks.ghosts[axis] as isize);
            let local = OffsetArray::new(Array::zeros(comm.queue(), label, layout)?, starts)?;
            Ok((Halo::new(comm, &blocks, local.array())?, local))
        };
        let (halo, local) = comm.collectives.agree(signature, prepare())?;
        let geometry = (local.indices(), local.array().strides());
        let ghosts = Rc::new(Ghosts::new(comm, blocks, halo, local.array()));
        Ok(DistributedArray { comm, blocks, local, geometry, ghosts })
    }

    /// The shape of the whole array.
    pub fn shape(&self) -> [usize; N] {
        self.blocks.shape
    }

    /// The number of blocks along each axis.
    pub fn ranks(&self) -> [usize; N] {
        self.blocks.ranks
    }

    /// The policy that visits this rank's block.
    pub fn owned(&self) -> [Range<isize>; N] {
        self.blocks.cells_of(self.comm.rank()).map(|cells| cells.start as isize..cells.end as isize)
    }

    /// This rank's block with its ghost cells.
    pub fn local(&self) -> &OffsetArray<T, N> {
        &self.local
    }

    /// As [`local`](Self::local), but mutably.
    pub fn local_mut(&mut self) -> &mut OffsetArray<T, N> {
        &mut self.local
    }

    /// Copies into each ghost cell, corners included, the cell that it stands for. Those beyond an end that is not
    /// periodic are left alone, for your boundary conditions.
    ///
    /// All ranks must call this on the same array. Each waits for its neighbours only, so unlike a collective it does
    /// not check that they do.
    ///
    /// # Errors
    /// If earlier work on this rank has failed, or its local array has been replaced by one of another kind. The other
    /// ranks may then still be waiting for this one.
    #[doc(alias = "halo")]
    pub fn exchange(&mut self) -> Result<()> {
        let _region = region("exchange");
        self.exchange_with(None)
    }

    fn exchange_with(&mut self, meanwhile: Option<&mut Meanwhile<OffsetArray<T, N>>>) -> Result<()> {
        self.check_local()?;
        self.ghosts.exchange(&mut self.local, meanwhile)
    }

    fn check_local(&self) -> Result<()> {
        self.comm.refuse_if_alone()?;
        let array = self.local.array();
        let device = self.comm.queue().device();
        let actual = (self.local.indices(), array.strides());
        if actual == self.geometry && array.device() == device {
            return Ok(());
        }
        let describe =
            |(indices, strides): &_, device| format!("the indices {indices:?} and strides {strides:?} on {device}");
        let actual = describe(&actual, array.device());
        let expected = describe(&self.geometry, device);
        Err(invalid(format!(
            "the local array {:?} has {actual}, but was made with {expected}; copy into it instead of replacing it",
            array.label()
        )))
    }
}

impl<T: Element, const N: usize> fmt::Debug for DistributedArray<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("DistributedArray");
        fields.field("label", &self.local.array().label()).field("blocks", &self.blocks).finish_non_exhaustive()
    }
}
