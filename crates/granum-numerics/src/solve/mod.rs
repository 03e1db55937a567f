//! Iterative solvers.
