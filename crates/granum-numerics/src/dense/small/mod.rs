//! Small matrices within a kernel.
//!
//! Each routine takes its [`Workers`] first: one [`Thread`], a [`Team`](granum::Team), or a thread whose loops are
//! [`Unrolled`] so that its matrices stay in registers. A [`Matrix`] is an array of rows, a view or scratch, and a
//! vector is a matrix of one column. All workers give the same bits, on every device.
//!
//! Shapes that do not fit are a fault of the kernel. What the numbers cause is a [`Failure`], after which the outputs
//! are unspecified.

mod drowning;
mod eigen;
mod elimination;
mod failure;
mod householder;
mod matrix;
mod substitution;
mod workers;

pub use eigen::{eigh, eigvalsh};
pub use elimination::{cholesky, cholesky_solve, lu, lu_solve};
pub use failure::{Cause, Failure};
pub use householder::{apply_q, apply_q_adjoint, least_squares, qr};
pub use matrix::{Entry, Matrix, MatrixMut, adjoint_product, gemm, product};
pub use substitution::{solve_lower, solve_upper};
pub use workers::{Thread, Unrolled, Workers};

pub(super) use drowning::{ROUNDINGS, check_drowning, drowns_in_lu};
pub(super) use failure::{check_divisor, pivot_size};
