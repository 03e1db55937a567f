//! Large faces that travel just as they lie in memory.
//!
//! Within a node MPI copies a contiguous message once, and any other twice. A plane of a row-major face across axis 0
//! is contiguous but for the ghosts at the ends of its rows, so those travel too, and the plane is a message of its
//! own: a *sheet*. If the rows wrap around, the sender has filled these ghosts. If not, the receiver puts its own back.

use super::Blocks;
use super::neighbours::{Cells, Routes};
use granum::Order;
use std::array::from_fn;

/// A smaller sheet does not repay its message.
const LEAST_BYTES: usize = 1 << 15;
/// A row must have this many cells for each of its ghosts.
const CELLS_PER_GHOST: usize = 8;

/// It depends on nothing that the ranks have not agreed on.
pub struct Sheets<const N: usize> {
    blocks: Blocks<N>,
    least_rows: usize,
}

impl<const N: usize> Sheets<N> {
    /// `None` if the array has no faces that suit.
    pub fn of<T>(blocks: Blocks<N>, order: Order) -> Option<Self> {
        let (&[_, rows, cells], &[(2..), across, 1], Order::Right) = (&blocks.shape[..], &blocks.ranks[..], order)
        else {
            return None;
        };
        let least_rows = LEAST_BYTES.div_ceil(cells.saturating_mul(size_of::<T>()).max(1));
        let suits = rows / across >= least_rows && 2 * blocks.ghosts[N - 1] <= cells / CELLS_PER_GHOST;
        suits.then_some(Sheets { blocks, least_rows })
    }

    /// What `find` gives for the other ranks, in whole rows.
    pub fn routes(&self, find: fn(&Blocks<N>, usize) -> Routes<N>, rank: usize) -> Routes<N> {
        let mut blocks = self.blocks;
        let ghosts = std::mem::take(&mut blocks.ghosts[N - 1]);
        let mut routes = find(&blocks, rank);
        routes.remove(&rank);
        routes.values_mut().flatten().for_each(|cells| cells[N - 1].end += 2 * ghosts);
        routes
    }

    /// The ghosts that hold the boundary conditions of `rank`, and that whole rows overwrite.
    pub fn overwritten(&self, rank: usize) -> Vec<Cells<N>> {
        let cells = self.blocks.shape[N - 1];
        let ghosts = self.blocks.ghosts[N - 1];
        if self.blocks.periodic[N - 1] || ghosts == 0 {
            return Vec::new();
        }
        let ends = |rows| [0, ghosts + cells].map(|first| narrowed(&rows, N - 1, first, ghosts));
        self.routes(Blocks::receives, rank).into_values().flatten().flat_map(ends).collect()
    }

    /// The messages that carry boxes of whole rows: the sheets, and then all the rest.
    pub fn messages(&self, boxes: Vec<Cells<N>>) -> Vec<Vec<Cells<N>>> {
        let (large, rest): (Vec<_>, Vec<_>) = boxes.into_iter().partition(|cells| cells[1].len() >= self.least_rows);
        let sheets = large.iter().flat_map(|cells| cells[0].clone().map(|plane| vec![narrowed(cells, 0, plane, 1)]));
        sheets.chain((!rest.is_empty()).then_some(rest)).collect()
    }
}

fn narrowed<const N: usize>(cells: &Cells<N>, axis: usize, first: usize, len: usize) -> Cells<N> {
    from_fn(|other| if other == axis { first..first + len } else { cells[other].clone() })
}
