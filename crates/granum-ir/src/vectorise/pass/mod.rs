//! The passes over a routine. Each is a function from statements to statements.

pub mod close;
pub mod dead;
pub mod expand;
pub mod fork;
pub mod group;
pub mod offer;
pub mod scalars;
mod scoped;
pub mod simplify;
pub mod sink;
pub mod split;
pub mod untangle;
