//! Sparse matrices in compressed rows: their assembly and products, colouring, and Matrix Market files.
//!
//! `docs/sparse.md` in the repository is the manual.

mod assembly;
mod block;
mod colouring;
mod csr;
mod market;
mod mirror;
mod multiply;
mod pattern;
mod product;
mod schedule;
mod transpose;
#[cfg(feature = "sprs-0_11")]
mod with_sprs;

pub use assembly::Assembly;
pub use block::BlockCsr;
pub use colouring::Colouring;
pub use csr::Csr;
pub use market::{Field, MatrixMarket, Symmetry, Triplets};
pub(crate) use mirror::Mirror;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/sparse.md")]
struct Manual;
