//! Checks of Granum's promises that compile programs of their own, or take too long for its suite.
//!
//! `CONTRIBUTING.md` says how to run each.

pub mod fuzz;
mod project;

pub use project::{Project, repository};
