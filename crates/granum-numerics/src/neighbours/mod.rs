//! Searches for neighbours, among points of `f32` or `f64` in one to three dimensions.
//!
//! | Type | Finds | Suits |
//! |---|---|---|
//! | [`CellList`] | The points within one cutoff, in a [`PeriodicBox`] | A cutoff that is known beforehand |
//! | [`VerletList`] | The same pairs, stored with a margin | Points that move a little in each step |
//! | [`Tree`] | The points within any radius, and the nearest ones | Any spread of points, in open space |
//!
//! Every result, with its order, is the same on every device. `docs/neighbours.md` in the repository is the manual.

mod blocks;
mod cells;
mod coordinate;
mod curve;
mod grid;
mod nearest;
mod periodic;
mod tree;
mod verlet;

pub use cells::{CellList, Pairs};
pub use coordinate::Coordinate;
pub use curve::spatial_order;
pub use nearest::Nearest;
pub use periodic::PeriodicBox;
pub use tree::Tree;
pub use verlet::VerletList;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/neighbours.md")]
struct Manual;
