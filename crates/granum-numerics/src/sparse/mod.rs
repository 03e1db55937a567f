//! Sparse matrices in compressed rows: their assembly and products, colouring, and Matrix Market files.
//!
//! `docs/sparse.md` in the repository is the manual.

mod assembly;
mod csr;
mod market;
mod multiply;
mod pattern;
mod product;
mod schedule;
mod transpose;

pub use assembly::Assembly;
pub use csr::Csr;
pub use market::{Field, MatrixMarket, Symmetry, Triplets};
