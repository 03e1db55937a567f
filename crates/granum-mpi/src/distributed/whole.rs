//! Brings a whole distributed array to one rank, and back.

use super::{DistributedArray, packing::len_of};
use crate::error::invalid;
use crate::job::or_abort;
use crate::progress;
use crate::signature::Signature;
use crate::staging::unpack;
use crate::wire::{Requests, Span};
use granum::__private::messages::reshape_mut;
use granum::{Array, Element, Order, Result, View, region, row_major};
use std::{array::from_fn, ops::Range};

/// These are [collective](crate::Comm). The root takes one block at a time, so it needs room for the whole and two
/// blocks.
impl<T: Element, const N: usize> DistributedArray<'_, T, N> {
    /// Gives the rank `root` the whole array, without ghost cells, in a new row-major array in the host's memory. The
    /// others get `None`.
    pub fn gather(&self, root: usize) -> Result<Option<Array<T, N>>> {
        let _region = region("gather");
        let comm = self.comm;
        let label = self.local.array().label();
        let prepare = || {
            self.check_local()?;
            let mine = comm.staging.pack(&self.local.array().slice(self.block()))?;
            let whole = || Ok((Array::zeros(&comm.staging.host, label, row_major(self.shape()))?, self.room()?));
            Ok((comm.staging.source(&mine)?, mine, (comm.rank() == root).then(whole).transpose()?))
        };
        let (source, _mine, mut whole) = comm.collectives.agree(self.signature("gather", root), prepare())?;
        comm.check_rank(root)?;
        let mut sending = Requests::default();
        // SAFETY: the buffer outlasts the wait, and nothing returns before that. The ranks have agreed on the blocks.
        unsafe { comm.collectives.start_send_span(root, 0, source, &mut sending) };
        if let Some((whole, buffer)) = &mut whole {
            for (rank, cells, span) in self.blocks_in(buffer) {
                let mut receiving = Requests::default();
                // SAFETY: as above.
                unsafe { comm.collectives.start_receive_span(rank, 0, span, &mut receiving) };
                progress::wait(&mut receiving);
                or_abort(unpack(&mut whole.slice_mut(cells), buffer));
            }
        }
        progress::wait(&mut sending);
        Ok(whole.map(|(whole, _)| whole))
    }

    /// Fills each rank's block from the view `whole` of the rank `root`, which may be on any device. The others' is
    /// ignored. Ghost cells keep their values until the next exchange.
    ///
    /// # Errors
    /// Also if the root has no view, or one of another shape.
    pub fn scatter(&mut self, root: usize, whole: Option<&View<T, N>>) -> Result<()> {
        let _region = region("scatter");
        let comm = self.comm;
        let label = self.local.array().label();
        let prepare = || {
            // A fault would skip the unpacking, when the others can no longer be told.
            self.check_local().and_then(|()| comm.queue().fence())?;
            let whole = (comm.rank() == root).then(|| Ok((self.check_whole(whole)?, self.room()?))).transpose()?;
            let len = len_of(&self.block());
            // SAFETY: the buffer is read after its message has arrived.
            Ok((unsafe { comm.staging.room(comm.queue(), label, len) }?, whole))
        };
        let ((target, mine), whole) = comm.collectives.agree(self.signature("scatter", root), prepare())?;
        comm.check_rank(root)?;
        let mut receiving = Requests::default();
        // SAFETY: the buffer outlasts the wait, and nothing returns before that. The ranks have agreed on the blocks.
        unsafe { comm.collectives.start_receive_span(root, 0, target, &mut receiving) };
        if let Some((whole, mut buffer)) = whole {
            for (rank, cells, span) in self.blocks_in(&buffer) {
                let block = whole.slice(cells);
                let mut sending = Requests::default();
                or_abort(reshape_mut(&mut buffer, 0, block.shape(), Order::Right).copy_from(&block));
                // SAFETY: as above.
                unsafe { comm.collectives.start_send_span(rank, 0, span, &mut sending) };
                progress::wait(&mut sending);
            }
        }
        progress::wait(&mut receiving);
        let block = self.block();
        unpack(&mut self.local.array_mut().slice_mut(block), &mine)
    }

    fn signature(&self, call: &str, root: usize) -> Signature {
        let shape = self.shape();
        let ranks = self.ranks();
        Signature::of::<T>(format_args!("`{call}` with the root {root} of the shape {shape:?} in {ranks:?} blocks"))
    }

    /// Also collects the faults of the work on it, while the other ranks can still be told.
    fn check_whole<'a>(&self, whole: Option<&'a View<T, N>>) -> Result<&'a View<T, N>> {
        let label = self.local.array().label();
        let shape = self.shape();
        let problem = match whole {
            Some(whole) if whole.shape() == shape => {
                return self.comm.staging.queue_near(whole).fence().map(|()| whole);
            }
            Some(whole) => format!("{:?} of shape {:?}", whole.label(), whole.shape()),
            None => "`None`".into(),
        };
        Err(invalid(format!("cannot scatter {problem} to {label:?}; give the root a view of shape {shape:?}")))
    }

    /// The positions of the owned cells in the local array.
    fn block(&self) -> [Range<usize>; N] {
        let cells = self.blocks.cells_of(self.comm.rank());
        let ghosts = self.blocks.ghosts;
        from_fn(|axis| ghosts[axis]..ghosts[axis] + cells[axis].len())
    }

    /// A buffer on the host for the largest block, which is the first.
    fn room(&self) -> Result<Array<T, 1>> {
        let len = len_of(&self.blocks.cells_of(0));
        Array::zeros(&self.comm.staging.host, self.local.array().label(), [len])
    }

    /// Each rank, its cells, and the part of [`room`](Self::room) that they fill.
    fn blocks_in(&self, room: &Array<T, 1>) -> impl Iterator<Item = (usize, [Range<usize>; N], Span)> + use<T, N> {
        let blocks = self.blocks;
        let room = Span::new(room.as_ptr(), room.len());
        (0..self.comm.size()).map(move |rank| {
            let cells = blocks.cells_of(rank);
            (rank, cells.clone(), room.part(0, len_of(&cells) * size_of::<T>()))
        })
    }
}
