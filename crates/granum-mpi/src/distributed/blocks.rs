//! How the cells are divided among the ranks.

use crate::error::invalid;
use granum::{Order, Result};
use std::{array::from_fn, ops::Range};

/// On a CPU, a face across the fastest axis has one element in each cache line, and costs about this many times as
/// much.
const STRIDED_COST: f64 = 8.0;

/// The shape of a [`DistributedArray`](crate::DistributedArray), and how to cut it into one block for each rank.
///
/// Along an axis the blocks differ by at most one cell, the longer first. Ranks are laid over them in row-major order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blocks<const N: usize> {
    pub(super) shape: [usize; N],
    pub(super) ghosts: [usize; N],
    pub(super) periodic: [bool; N],
    pub(super) ranks: [usize; N],
}

impl<const N: usize> Blocks<N> {
    /// A box with indices from 0, of rank 1 to 3, with no ghost cells and no periodic axis.
    pub fn new(shape: [usize; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a distributed array has rank 1 to 3") };
        Blocks { shape, ghosts: [0; N], periodic: [false; N], ranks: [0; N] }
    }

    /// The width of the ghost cells on both sides of each block, along each axis. It may exceed the blocks' own.
    #[must_use]
    pub fn ghosts(self, ghosts: [usize; N]) -> Self {
        Blocks { ghosts, ..self }
    }

    /// Which axes wrap around.
    #[must_use]
    pub fn periodic(self, periodic: [bool; N]) -> Self {
        Blocks { periodic, ..self }
    }

    /// The number of blocks along each axis. For an axis with 0, which is the default, Granum picks the number that
    /// makes an exchange cheapest. That depends on the shape alone, so arrays of one shape have the same blocks.
    #[must_use]
    #[doc(alias = "MPI_Dims_create")]
    pub fn ranks(self, ranks: [usize; N]) -> Self {
        Blocks { ranks, ..self }
    }

    /// Fills in the numbers of blocks.
    pub(super) fn resolve(self, label: &str, size: usize, order: Order) -> Result<Self> {
        let Blocks { shape, ghosts, ranks, .. } = self;
        let refuse = |problem: String| Err(invalid(format!("{label:?} of shape {shape:?} {problem}")));
        if (0..N).any(|axis| ghosts[axis].saturating_mul(2).saturating_add(shape[axis]) > isize::MAX as usize) {
            return refuse(format!("with the ghosts {ghosts:?} has an axis of over {} cells; use fewer", isize::MAX));
        }
        let cells = shape.into_iter().fold(1, usize::saturating_mul);
        if cells < size {
            return refuse(format!("has {cells} cells for {size} ranks; use a larger shape, or fewer ranks"));
        }
        let wanted = factorisations(size, ranks);
        if wanted.is_empty() {
            return refuse(format!("cannot have {ranks:?} blocks on {size} ranks; their product must be {size}"));
        }
        let fitting = wanted.into_iter().filter(|grid| (0..N).all(|axis| grid[axis] <= shape[axis]));
        match fitting.min_by(|a, b| self.cost(a, order).partial_cmp(&self.cost(b, order)).expect("costs are finite")) {
            Some(ranks) => Ok(Blocks { ranks, ..self }),
            None => refuse(format!(
                "cannot be cut into {size} blocks without more ranks than cells on an axis; use a number of ranks whose \
                 factors fit"
            )),
        }
    }

    /// The cells on the faces that the busiest rank shares, in all ranks' worth. Cuts of slower axes win a tie.
    fn cost(&self, grid: &[usize; N], order: Order) -> (f64, [usize; N]) {
        let face = |axis: usize| {
            let weight = if order == Order::Right && axis == N - 1 { STRIDED_COST } else { 1.0 };
            let area =
                (0..N).filter(|&other| other != axis).map(|other| self.shape[other].div_ceil(grid[other]) as f64);
            weight * (grid[axis] - 1).min(2) as f64 * area.product::<f64>()
        };
        let mut fastest_first = *grid;
        if order == Order::Right {
            fastest_first.reverse();
        }
        ((0..N).map(face).sum(), fastest_first)
    }

    // The rest need the numbers of blocks.

    pub(super) fn position_of(&self, rank: usize) -> [usize; N] {
        position_in(self.ranks, rank)
    }

    pub(super) fn rank_at(&self, position: [usize; N]) -> usize {
        (0..N).fold(0, |rank, axis| rank * self.ranks[axis] + position[axis])
    }

    /// The cells of one block along an axis.
    pub(super) fn span(&self, axis: usize, block: usize) -> Range<usize> {
        let short = self.shape[axis] / self.ranks[axis];
        let long_blocks = self.shape[axis] % self.ranks[axis];
        let start = |block: usize| block * short + block.min(long_blocks);
        start(block)..start(block + 1)
    }

    /// The block along an axis that has a cell.
    pub(super) fn owner(&self, axis: usize, cell: usize) -> usize {
        let short = self.shape[axis] / self.ranks[axis];
        let long_blocks = self.shape[axis] % self.ranks[axis];
        if cell < long_blocks * (short + 1) { cell / (short + 1) } else { (cell - long_blocks) / short }
    }

    pub(super) fn cells_of(&self, rank: usize) -> [Range<usize>; N] {
        let position = self.position_of(rank);
        from_fn(|axis| self.span(axis, position[axis]))
    }
}

/// The position in a box that has this number, in row-major order.
pub(crate) fn position_in<const N: usize>(shape: [usize; N], number: usize) -> [usize; N] {
    from_fn(|axis| number / shape[axis + 1..].iter().product::<usize>() % shape[axis])
}

/// All ways to write `size` as a product of `N` numbers that agree with `wanted`, where a 0 leaves a number free.
pub(crate) fn factorisations<const N: usize>(size: usize, wanted: [usize; N]) -> Vec<[usize; N]> {
    let divisors: Vec<_> = (1..=size).filter(|&divisor| size.is_multiple_of(divisor)).collect();
    // Axis 0 has what the others have not taken.
    let grids = (1..N).fold(vec![from_fn(|axis| if axis == 0 { size } else { 1 })], |grids, axis| {
        let cuts = grids.into_iter().flat_map(|grid: [usize; N]| {
            divisors.iter().filter(move |&&divisor| grid[0].is_multiple_of(divisor)).map(move |&divisor| {
                let mut cut = grid;
                (cut[0], cut[axis]) = (grid[0] / divisor, divisor);
                cut
            })
        });
        cuts.collect()
    });
    grids.into_iter().filter(|grid| (0..N).all(|axis| [0, grid[axis]].contains(&wanted[axis]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid<const N: usize>(blocks: Blocks<N>, size: usize, order: Order) -> [usize; N] {
        blocks.resolve("u", size, order).unwrap().ranks
    }

    #[test]
    fn cuts_are_small_and_spare_the_fastest_axis_of_a_cpu() {
        let cube = Blocks::new([1024; 3]);
        assert_eq!(grid(cube, 2, Order::Right), [2, 1, 1]);
        assert_eq!(grid(cube, 2, Order::Left), [1, 1, 2]);
        assert_eq!(grid(cube, 16, Order::Right), [4, 4, 1]);
        assert_eq!(grid(cube, 512, Order::Left), [8, 8, 8]);
        assert_eq!(grid(cube.ranks([0, 1, 4]), 8, Order::Right), [2, 1, 4]);
        assert_eq!(grid(Blocks::new([10, 10_000]), 6, Order::Right), [1, 6]);
        assert_eq!(grid(Blocks::new([2, 3]), 6, Order::Right), [2, 3]);
    }
}
