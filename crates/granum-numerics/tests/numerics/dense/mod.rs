//! Dense linear algebra.

mod batch;
mod blas;
mod gradients;
mod plain;
mod scipy;
mod singular;
mod small;
mod vectors;
