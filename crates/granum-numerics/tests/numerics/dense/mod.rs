//! Dense linear algebra.

mod batch;
mod blas;
mod plain;
mod scipy;
mod singular;
mod small;
mod vectors;
