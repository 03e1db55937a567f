//! Dense linear algebra, real and complex, on views of any stride.
//!
//! | Part | What it has |
//! |---|---|
//! | BLAS 1 | [`scal`], [`axpy`], [`axpby`], [`swap`], [`rot`], [`dot`], [`dotc`], [`nrm2`], [`asum`], [`iamax`] |
//! | BLAS 2 | [`gemv`], [`ger`], [`gerc`], [`trsv`] |
//! | BLAS 3 | [`gemm`], [`syrk`], [`herk`], [`trmm`], [`trsm`] |
//! | [`small`] | Products, LU, Cholesky, QR and eigenvalues within a kernel, for a thread or a team |
//! | [`batch`] | Many small or tridiagonal systems at once |
//!
//! `docs/dense.md` in the repository is the manual.

mod arithmetic;
pub mod batch;
mod library;
mod matrix_vector;
mod operand;
mod products;
pub mod small;
mod tiles;
mod triangular;
mod vectors;

pub use matrix_vector::{gemv, ger, gerc};
pub use operand::{Operand, Side, Triangle, Triangular, adjoint, conjugated, lower, transposed, upper};
pub use products::{gemm, gemm_kernel, herk, syrk};
pub use triangular::{trmm, trsm, trsv};
pub use vectors::{asum, axpby, axpy, dot, dot_into, dotc, dotc_into, iamax, nrm2, rot, scal, swap};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/dense.md")]
struct Manual;
