//! Work on a block while its ghost cells are on their way.

use super::DistributedArray;
use granum::__private::messages::is_host;
use granum::{Element, OffsetArray, Order, Result, region};
use std::ops::Range;

/// Most MPIs move a large message only while they are called, so a CPU stops this often to call.
const SLABS: usize = 8;

type Cells<const N: usize> = [Range<isize>; N];

impl<T: Element, const N: usize> DistributedArray<'_, T, N> {
    /// As [`exchange`](Self::exchange), and meanwhile applies a stencil.
    ///
    /// `work` gets the local array and boxes of cells, which together cover [`owned`](Self::owned) once. Within the
    /// ghosts' width of each box all cells are current. The interior comes first, while the messages travel, and the
    /// rim after they have arrived. The number of boxes varies, so `work` must not call a collective.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # use granum_mpi::{Blocks, DistributedArray};
    /// # granum_mpi::run(|comm| {
    /// # let blocks = Blocks::new([100]).ghosts([1]);
    /// # let mut u = DistributedArray::<f64, 1>::zeros(comm, "u", blocks)?;
    /// # let mut next = DistributedArray::<f64, 1>::zeros(comm, "next", blocks)?;
    /// let next = next.local_mut();
    /// u.exchange_overlapping(|u, cells| {
    ///     comm.queue().parallel_for("smooth", cells, kernel!(|[i]| next[i] = (u[i - 1] + u[i + 1]) / 2.0))
    /// })?;
    /// # Ok(())
    /// # });
    /// ```
    ///
    /// # Errors
    /// As `exchange`, or the first error of `work`. The ghost cells are then unspecified.
    pub fn exchange_overlapping(
        &mut self,
        mut work: impl FnMut(&OffsetArray<T, N>, [Range<isize>; N]) -> Result<()>,
    ) -> Result<()> {
        let _region = region("exchange_overlapping");
        let mut work =
            |local: &_, cells: Cells<N>| if cells.iter().any(Range::is_empty) { Ok(()) } else { work(local, cells) };
        let (mut interior, rim) = self.interior_and_rim();
        // A GPU's launch returns at once.
        let slab = interior[0].len().div_ceil(if is_host(self.comm.queue()) { SLABS } else { 1 }) as isize;
        self.exchange_with(Some(&mut |local, flight| {
            while !interior[0].is_empty() {
                let mut cells = interior.clone();
                if !flight.has_landed() {
                    cells[0].end = cells[0].end.min(cells[0].start.saturating_add(slab));
                }
                interior[0].start = cells[0].end;
                work(local, cells)?;
            }
            Ok(())
        }))?;
        rim.into_iter().try_for_each(|cells| work(&self.local, cells))
    }

    /// The rim has the cells near the sides beyond which another rank's may lie. Its slower axes get the larger boxes.
    fn interior_and_rim(&self) -> (Cells<N>, Vec<Cells<N>>) {
        let blocks = &self.blocks;
        let mut interior = self.owned();
        let mut rim = Vec::new();
        let axes = (0..N).map(|step| if self.comm.order == Order::Left { N - 1 - step } else { step });
        for axis in axes.filter(|&axis| blocks.ranks[axis] > 1) {
            let Range { start, end } = interior[axis];
            let width =
                |is_inner: bool| if is_inner || blocks.periodic[axis] { blocks.ghosts[axis] as isize } else { 0 };
            let low = end.min(start + width(start > 0));
            let high = low.max(end - width(end < blocks.shape[axis] as isize));
            for side in [start..low, high..end] {
                interior[axis] = side;
                rim.push(interior.clone());
            }
            interior[axis] = low..high;
        }
        (interior, rim)
    }
}
