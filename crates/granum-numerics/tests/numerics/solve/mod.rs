//! Iterative solvers.

mod failures;
mod gradients;
mod methods;
mod multigrid;
mod systems;
