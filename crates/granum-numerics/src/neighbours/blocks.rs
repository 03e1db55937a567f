//! Sorted points in blocks of 16, which a search tests at once.
//!
//! A CPU tests a block with a few vector instructions, and a GPU with wide loads and no branch. The outcome is a *mask*,
//! with a bit for each point that has passed.

use super::coordinate::Coordinate;
use granum::{Result, device, prelude::*};
use std::array::from_fn;

/// The points of a block, and the children of a node of the tree.
pub(super) const WIDTH: usize = 16;

/// For each axis, the coordinates of 16 points.
pub(super) type Block<T, const D: usize> = [[T; WIDTH]; D];

/// A point's *place* is its position in the sorted order, and its *index* that in the user's array.
#[derive(Debug, DeviceType)]
pub(super) struct Blocks<T: Coordinate, const D: usize> {
    /// The last block is filled up with NaN, which passes no test.
    pub coordinates: Array<Block<T, D>, 1>,
    /// The index of the point at each place.
    pub order: Array<u32, 1>,
}

impl<T: Coordinate, const D: usize> Blocks<T, D> {
    pub fn new(q: &Queue, points: &View<[T; D], 1>, order: Array<u32, 1>) -> Result<Self> {
        let len = order.len();
        let blocks = len.div_ceil(WIDTH);
        let padding = [T::of(f64::NAN); D];
        let mut coordinates = Array::<Block<T, D>, 1>::zeros(q, points.label(), [blocks])?;
        let gather = kernel!(|place: usize| {
            let point = if place < len { points[order[place] as usize] } else { padding };
            for (axis, x) in point.into_iter().enumerate() {
                coordinates[place / WIDTH][axis][place % WIDTH] = x;
            }
        });
        q.parallel_for("neighbours: gather", 0..blocks * WIDTH, gather)?;
        Ok(Blocks { coordinates, order })
    }
}

#[device]
impl<T: Coordinate, const D: usize> Blocks<T, D> {
    pub fn point(&self, place: usize) -> [T; D] {
        let block = place / WIDTH;
        from_fn(|axis| self.coordinates[block][axis][place % WIDTH])
    }
}

/// The mask of the lanes that pass a test.
#[device]
pub(super) fn mask_of(passes: impl Fn(usize) -> bool) -> u32 {
    simd(0..WIDTH).reduce(BitOr, |lane| u32::from(passes(lane)) << lane)
}

/// Visits the places that the mask of a block stands for, in ascending order.
#[device]
pub(super) fn for_each_place(block: usize, mut mask: u32, mut visit: impl FnMut(usize)) {
    while mask != 0 {
        visit(block * WIDTH + mask.trailing_zeros() as usize % WIDTH);
        mask &= mask - 1;
    }
}
