//! Krylov solvers that loop on the device, and their preconditioners.
//!
//! ```
//! use granum::prelude::*;
//! use granum_numerics::solve::{Method, Solver, operator};
//!
//! let q = Queue::auto()?;
//! let n = 20;
//! let second_difference = operator(n, (), |graph, y: &mut View<f64, 1>, x| {
//!     graph.parallel_for("difference", 0..n, kernel!(|i: usize| {
//!         let left = if i > 0 { x[i - 1] } else { 0.0 };
//!         let right = if i + 1 < n { x[i + 1] } else { 0.0 };
//!         y[i] = 2.0 * x[i] - left - right;
//!     }))
//! });
//! let b = Array::full(&q, "b", [n], 1.0)?;
//! let mut x = Array::zeros(&q, "x", [n])?;
//! let reached = Solver::new(&q, Method::Cg, second_difference).solve(&mut x, &b, 1e-10)?;
//! assert!(reached.residual <= 1e-10 && (x.host()?[0] - 10.0).abs() < 1e-8);
//! # Ok::<(), granum::Error>(())
//! ```

mod bicgstab;
mod cg;
mod chebyshev;
mod compensated;
mod cycle;
mod gmres;
mod goal;
mod jacobi;
mod jacobian;
mod multigrid;
mod operator;
mod refine;
mod relay;
mod solver;
mod stepwise;
mod taped;
mod vector;

pub use chebyshev::Chebyshev;
pub use goal::{Goal, Progress};
pub use jacobi::Jacobi;
pub use jacobian::Jacobian;
pub use multigrid::Multigrid;
pub use operator::{HostProduct, Operator, operator};
pub use solver::{Method, Solver};
pub use stepwise::{preconditioned_stepwise_cg, stepwise_cg};
pub use taped::TapedSolver;
pub use vector::{Vector, jitter};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/solve.md")]
struct Manual;
