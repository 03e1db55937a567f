//! Differential fuzzing of the front end: each generated kernel also runs as plain Rust, and the bits must agree.

pub mod compare;
#[cfg(feature = "programs")]
pub mod generate;
mod stand_in;

/// What a generated kernel may name.
pub mod marked {
    pub use super::items::*;
    pub use granum::prelude::*;
}

mod items;

/// The same names for plain Rust. Nothing here has passed through one of Granum's macros.
pub mod plain {
    pub use super::stand_in::*;
    pub use granum::{Integer, Number, Queue, Real};

    include!(concat!(env!("OUT_DIR"), "/plain_items.rs"));
}
