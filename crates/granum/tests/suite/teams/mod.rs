//! Teams: their geometry, nested ranges, collectives and scratch.

mod collectives;
mod nested;
mod policy;
mod scratch;
mod uniform;
mod warps;
