//! Iterative solvers.

mod failures;
mod methods;
mod multigrid;
mod systems;
