//! Many small systems at once. The first axis of each array counts the systems.
//!
//! Each routine waits for its result. If systems fail, the error names the first of them and its pivot. Their outputs
//! are then unspecified, and those of the others are right.

mod lanes;
mod report;
mod systems;
mod taped;
mod tridiagonal;
mod warps;

pub use systems::{lu, lu_solve};
pub use taped::{solve_on, tridiagonal_solve_on};
pub use tridiagonal::tridiagonal_solve;
