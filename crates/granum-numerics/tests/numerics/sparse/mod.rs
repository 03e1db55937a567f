//! Sparse matrices.

mod assembly;
mod blocks;
mod colouring;
mod gradients;
mod market;
mod model;
mod peers;
mod products;
