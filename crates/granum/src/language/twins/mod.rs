//! Twins of the functions of `std` that device code may call. Each has a lowering of the same name in `granum-ir`.

pub mod iterator;
pub mod library;
pub mod number;
