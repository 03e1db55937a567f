//! Twins of the functions of `std` that device code may call. Each has a lowering of the same name in `granum-ir`.
#![allow(clippy::wrong_self_convention, reason = "the names and the receivers are those of `std`")]

pub mod elementary;
pub mod iterator;
pub mod library;
pub mod number;
