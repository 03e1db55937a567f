//! Dense linear algebra.

mod batch;
mod blas;
mod plain;
mod scipy;
mod small;
mod vectors;
