//! Containers that are built of arrays. A kernel captures one as it does an array.

mod bitset;
mod bounded;
mod map;
mod offset;
mod patches;
mod ragged;

pub use bitset::Bitset;
pub use bounded::BoundedVec;
pub use map::{HashMap, Insertion};
pub use offset::{OffsetArray, OffsetIndex};
pub use patches::Patches;
pub use ragged::Ragged;
