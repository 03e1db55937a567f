//! How the space of the particles is divided among the ranks.

use crate::distributed::{factorisations, position_in};
use crate::error::invalid;
use granum::{DeviceType, Result, device};
use std::{array::from_fn, ops::Range};

/// The box of a [`DistributedSoa`](crate::DistributedSoa), and how to cut it into one equal block for each rank. Ranks
/// are laid over the blocks in row-major order.
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
pub struct Space<const N: usize> {
    start: [f64; N],
    end: [f64; N],
    periodic: [bool; N],
    ghosts: f64,
    pub(super) ranks: [usize; N],
}

impl<const N: usize> Space<N> {
    /// A box of 1 to 3 dimensions, with no ghosts and no periodic axis.
    pub fn new(bounds: [Range<f64>; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a space has 1 to 3 dimensions") };
        let start = bounds.each_ref().map(|range| range.start);
        Space { start, end: bounds.map(|range| range.end), periodic: [false; N], ghosts: 0.0, ranks: [0; N] }
    }

    /// Gives each rank a ghost of every particle within this distance of its block along each axis. The distance may
    /// exceed a block, but not a periodic axis.
    #[must_use]
    pub fn ghosts(self, distance: f64) -> Self {
        Space { ghosts: distance, ..self }
    }

    /// Which axes wrap around.
    #[must_use]
    pub fn periodic(self, periodic: [bool; N]) -> Self {
        Space { periodic, ..self }
    }

    /// The number of blocks along each axis. For an axis with 0, which is the default, Granum picks the number that
    /// makes the cuts smallest.
    #[must_use]
    pub fn ranks(self, ranks: [usize; N]) -> Self {
        Space { ranks, ..self }
    }

    /// Fills in the numbers of blocks.
    pub(super) fn resolve(self, size: usize) -> Result<Self> {
        let Space { start, end, ghosts, ranks, .. } = self;
        if !(ghosts >= 0.0 && ghosts.is_finite()) {
            return Err(invalid(format!("the ghosts of a space reach {ghosts}; use a finite distance of at least 0")));
        }
        for axis in 0..N {
            let length = self.length(axis);
            let bounds = start[axis]..end[axis];
            if !(length > 0.0 && length.is_finite()) {
                return Err(invalid(format!("axis {axis} of a space is {bounds:?}; use finite ends, the lower first")));
            } else if self.periodic[axis] && ghosts > length {
                return Err(invalid(format!(
                    "the ghosts reach {ghosts}, and periodic axis {axis} is {bounds:?}; use at most {length}"
                )));
            }
        }
        let cuts = |grid: &[usize; N]| (0..N).map(|axis| grid[axis] as f64 / self.length(axis)).sum::<f64>();
        match factorisations(size, ranks).into_iter().min_by(|a, b| cuts(a).total_cmp(&cuts(b))) {
            Some(ranks) => Ok(Space { ranks, ..self }),
            None => Err(invalid(format!(
                "a space cannot have {ranks:?} blocks on {size} ranks; their product must be {size}"
            ))),
        }
    }

    pub(super) fn bounds_of(&self, rank: usize) -> [Range<f64>; N] {
        let position = position_in(self.ranks, rank);
        from_fn(|axis| {
            let block = position[axis];
            let edge = |block: usize| self.start[axis] + self.length(axis) * (block as f64 / self.ranks[axis] as f64);
            edge(block)..if block + 1 == self.ranks[axis] { self.end[axis] } else { edge(block + 1) }
        })
    }
}

/// Blocks are numbered along each axis. Beyond a periodic end the numbers go on, and each *lap* brings the same ranks
/// again.
#[device]
impl<const N: usize> Space<N> {
    fn length(&self, axis: usize) -> f64 {
        self.end[axis] - self.start[axis]
    }

    /// The same position within the box. One that is there already keeps its bits.
    pub(super) fn wrapped(&self, position: [f64; N]) -> [f64; N] {
        from_fn(|axis| {
            let x = position[axis];
            let start = self.start[axis];
            let end = self.end[axis];
            let is_inside = start <= x && (x < end || x == end && !self.periodic[axis]);
            assert!(x.is_finite(), "a particle is at {x} on axis {axis}; keep its position finite");
            assert!(
                is_inside || self.periodic[axis],
                "a particle is at {x} on axis {axis}, outside {start}..{end}; keep it within, or make the axis periodic"
            );
            let inside = start + (x - start).rem_euclid(self.length(axis));
            if is_inside {
                x
            } else if inside < end {
                inside
            } else {
                start
            }
        })
    }

    fn block_at(&self, axis: usize, x: f64) -> isize {
        ((x - self.start[axis]) / self.length(axis) * self.ranks[axis] as f64).floor() as isize
    }

    /// The block that owns a position within the box.
    pub(super) fn home(&self, position: [f64; N]) -> [isize; N] {
        from_fn(|axis| self.block_at(axis, position[axis]).clamp(0, self.ranks[axis] as isize - 1))
    }

    pub(super) fn rank_of(&self, block: [isize; N]) -> usize {
        (0..N)
            .fold(0, |rank, axis| rank * self.ranks[axis] + block[axis].rem_euclid(self.ranks[axis] as isize) as usize)
    }

    /// Where the rank of this block sees a position.
    pub(super) fn seen_from(&self, block: [isize; N], position: [f64; N]) -> [f64; N] {
        from_fn(|axis| position[axis] - block[axis].div_euclid(self.ranks[axis] as isize) as f64 * self.length(axis))
    }

    /// Visits each block that needs a ghost of a particle.
    pub(super) fn each_neighbour(&self, position: [f64; N], mut visit: impl FnMut([isize; N])) {
        if self.ghosts == 0.0 {
            return;
        }
        let home = self.home(position);
        let reach = |axis: usize, distance: f64| {
            let block = self.block_at(axis, position[axis] + distance);
            if self.periodic[axis] { block } else { block.clamp(0, self.ranks[axis] as isize - 1) }
        };
        let first: [isize; N] = from_fn(|axis| reach(axis, -self.ghosts).min(home[axis]));
        let counts: [isize; N] = from_fn(|axis| reach(axis, self.ghosts).max(home[axis]) - first[axis] + 1);
        for number in 0..counts.into_iter().product::<isize>() {
            let mut rest = number;
            let block = from_fn(|axis| {
                let step = rest % counts[axis];
                rest /= counts[axis];
                first[axis] + step
            });
            if block != home {
                visit(block);
            }
        }
    }
}
