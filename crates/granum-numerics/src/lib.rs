//! Linear algebra, solvers, Fourier transforms and neighbour searches, on every device of Granum.
//!
//! | Module | What it has |
//! |---|---|
//! | [`dense`] | BLAS on views, small matrices within a kernel, and batches of systems |
//! | [`sparse`] | Matrices in compressed rows, their assembly and products, and Matrix Market files |
//! | [`solve`] | Krylov solvers that loop on the device, and their preconditioners |
//! | [`fft`] | Complex and real transforms of any length |
//! | [`neighbours`] | Cell lists, Verlet lists and a tree |
//!
//! | Feature | What it adds |
//! |---|---|
//! | `faer`, `rustfft` (default) | Those crates do large products and transforms on the CPU. |
//! | `cuda-libraries` (default) | So do cuBLAS and cuFFT on NVIDIA's GPUs, if they are found at run time. |
//! | `sprs-0_11` | Conversions of sparse matrices |
//!
//! `docs/numerics.md` in the repository is the manual.

#![warn(missing_docs)]
// Only the calls of other libraries may allow it.
#![deny(unsafe_code)]

pub mod dense;
mod engine;
mod error;
pub mod fft;
mod launcher;
pub mod neighbours;
mod scalar;
pub mod solve;
pub mod sparse;

pub use engine::Engine;
pub use launcher::Launcher;
pub use num_complex::Complex;
pub use scalar::Scalar;
