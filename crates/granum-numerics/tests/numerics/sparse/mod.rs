//! Sparse matrices.

mod assembly;
mod blocks;
mod colouring;
mod market;
mod model;
mod peers;
mod products;
