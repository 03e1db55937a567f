//! Which boxes of cells go between which ranks.
//!
//! Each ghost cell comes straight from its owner, corners too, so an exchange is one round of messages. Sender and
//! receiver list the boxes of a message in the same order.

use super::blocks::{Blocks, position_in};
use std::collections::BTreeMap;
use std::{array::from_fn, ops::Range};

/// Positions in a rank's local array, which begins at its first ghost cell.
pub type Cells<const N: usize> = [Range<usize>; N];

/// The boxes of each rank that this one deals with, which may be itself.
pub type Routes<const N: usize> = BTreeMap<usize, Vec<Cells<N>>>;

/// Along one axis, a stretch of a block's local array that one block owns.
struct Stretch {
    holder: usize,
    held: Range<usize>,
    owner: usize,
    owned: Range<usize>,
}

impl<const N: usize> Blocks<N> {
    pub(super) fn receives(&self, rank: usize) -> Routes<N> {
        let position = self.position_of(rank);
        self.routes(from_fn(|axis| self.stretches(axis, position[axis])), |stretch| {
            (stretch.owner, stretch.held.clone())
        })
    }

    pub(super) fn sends(&self, rank: usize) -> Routes<N> {
        let position = self.position_of(rank);
        let ours = |axis: usize| {
            let all = (0..self.ranks[axis]).flat_map(|block| self.stretches(axis, block));
            all.filter(|stretch| stretch.owner == position[axis]).collect()
        };
        self.routes(from_fn(ours), |stretch| (stretch.holder, stretch.owned.clone()))
    }

    /// `end` gives the other block, and the cells in this one.
    fn routes(&self, axes: [Vec<Stretch>; N], end: impl Fn(&Stretch) -> (usize, Range<usize>)) -> Routes<N> {
        let mut routes = Routes::new();
        let counts = axes.each_ref().map(Vec::len);
        for number in 0..counts.iter().product() {
            let position = position_in(counts, number);
            let sides: [_; N] = from_fn(|axis| &axes[axis][position[axis]]);
            if sides.iter().any(|side| side.holder != side.owner || side.held != side.owned) {
                let ends = sides.map(&end);
                let peer = self.rank_at(ends.each_ref().map(|(block, _)| *block));
                routes.entry(peer).or_default().push(ends.map(|(_, cells)| cells));
            }
        }
        routes
    }

    /// All of a block's local array along an axis, but for what is beyond an end that is not periodic.
    fn stretches(&self, axis: usize, holder: usize) -> Vec<Stretch> {
        let span = self.span(axis, holder);
        let ghosts = self.ghosts[axis];
        let extent = self.shape[axis];
        let first = span.start as isize - ghosts as isize;
        let last = (span.end + ghosts) as isize;
        let mut left = if self.periodic[axis] { first..last } else { first.max(0)..last.min(extent as isize) };
        let mut stretches = Vec::new();
        while !left.is_empty() {
            let cell = left.start.rem_euclid(extent as isize) as usize;
            let owner = self.owner(axis, cell);
            let source = self.span(axis, owner);
            let held = left.start.abs_diff(first);
            let owned = cell - source.start + ghosts;
            let len = left.len().min(source.end - cell);
            stretches.push(Stretch { holder, held: held..held + len, owner, owned: owned..owned + len });
            left.start += len as isize;
        }
        stretches
    }
}
