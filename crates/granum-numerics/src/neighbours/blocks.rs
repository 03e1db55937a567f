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
    pub lanes: Lanes,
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
        let lanes = Lanes { has_vectors: q.device().limits().lanes.is_none() };
        Ok(Blocks { coordinates, order, lanes })
    }
}

#[device]
impl<T: Coordinate, const D: usize> Blocks<T, D> {
    pub fn point(&self, place: usize) -> [T; D] {
        from_fn(|axis| self.coordinates[place / WIDTH][axis][place % WIDTH])
    }
}

/// The way through the 16 lanes of an element that suits a device. Both ways give the same result.
#[derive(Clone, Copy, Debug, DeviceType)]
pub(super) struct Lanes {
    /// A CPU loads vectors only if the loop reads the array itself, and a GPU has wide loads only if it reads a copy.
    has_vectors: bool,
}

#[device]
impl Lanes {
    /// Visits each lane of `array[at]`.
    pub fn for_each<E: Element>(self, array: &View<E, 1>, at: usize, mut visit: impl FnMut(&E, usize)) {
        if self.has_vectors {
            let element = in_place(array, at);
            (0..WIDTH).for_each(|lane| visit(element, lane));
        } else {
            let copy = array[at];
            unrolled(|lane| visit(&copy, lane));
        }
    }

    /// The mask of the lanes of `array[at]` that pass a test.
    pub fn mask<E: Element>(self, array: &View<E, 1>, at: usize, passes: impl Fn(&E, usize) -> bool) -> u32 {
        if self.has_vectors {
            let element = in_place(array, at);
            simd(0..WIDTH).reduce(BitOr, |lane| u32::from(passes(element, lane)) << lane)
        } else {
            let copy = array[at];
            let mut mask = 0;
            unrolled(|lane| mask |= u32::from(passes(&copy, lane)) << lane);
            mask
        }
    }
}

/// A GPU's compiler might leave a loop over the lanes as it is, and then pick each lane of a copy by branches.
#[device]
fn unrolled(mut visit: impl FnMut(usize)) {
    four_times(|high| four_times(|low| visit(4 * high + low)));
}

#[device]
fn four_times(mut visit: impl FnMut(usize)) {
    visit(0);
    visit(1);
    visit(2);
    visit(3);
}

/// Only a reference that a function returns is sure to be to the element itself, and not to a copy.
#[device]
pub(super) fn in_place<E: Element>(array: &View<E, 1>, at: usize) -> &E {
    &array[at]
}

/// Visits the places that the mask of a block stands for, in ascending order.
#[device]
pub(super) fn for_each_place(block: usize, mut mask: u32, mut visit: impl FnMut(usize)) {
    while mask != 0 {
        visit(block * WIDTH + mask.trailing_zeros() as usize % WIDTH);
        mask &= mask - 1;
    }
}
