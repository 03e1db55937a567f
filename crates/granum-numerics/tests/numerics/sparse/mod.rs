//! Sparse matrices.

mod assembly;
mod model;
mod products;
