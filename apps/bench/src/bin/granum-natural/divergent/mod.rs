//! Kernels whose indices take different paths. `peers/divergent.ispc` has the same ones.
//!
//! They use only `+ - * /` and `sqrt`, in the peer's order, so the two agree in every bit.

mod mandelbrot;
mod rays;
mod riemann;

use crate::harness::Workload;

pub const ALL: &[Workload] = &[
    Workload { name: "mandelbrot", run: mandelbrot::run },
    Workload { name: "rays", run: rays::run },
    Workload { name: "riemann", run: riemann::run },
];
