//! The passes over a routine. Each is a function from statements to statements.

pub mod close;
pub mod dead;
pub mod expand;
pub mod group;
pub mod scalars;
mod scoped;
pub mod simplify;
pub mod split;
pub mod untangle;
