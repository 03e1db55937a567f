//! The kernel's `std`: the functions of `std` that device code can call, each written once as device code.
//!
//! To add one, copy its signature from `std` into the block of its type, and write a body. The body may call any other
//! function here, and the [intrinsics](intrinsic). Then compare it with `std` in `tests/suite/standard`.
//!
//! A tape differentiates the body. So a branch for one special argument must `carry` the derivative of the general case.
//!
//! `#[kernel_std]` makes a twin of each. Generated code runs the body, and the native copy calls the function of `std`.
//! So rustc checks the types of a body but not its borrows, and a fault has the line of the user's call.
//!
//! | Attribute | Effect |
//! |---|---|
//! | `#[portable]` | The native copy runs the body too. This is for results or messages that `std` leaves open. |
//! | `#[native(..)]` | The native copy evaluates this expression. |
//! | `#[inherit_overflow_checks]` | The arithmetic is checked if that of the caller is. Otherwise it wraps. |
//! | `#[exhausts]` | The body uses `&mut self` once, to iterate, and so can take a temporary by value. |
//! | `#[intrinsic(.., facts..)]` | Lowering does this in place of the body, which is the native copy's alone. |
#![allow(clippy::wrong_self_convention, reason = "the names and the receivers are those of `std`")]

pub mod array;
pub mod attempt;
pub mod conversion;
pub mod float;
pub mod functions;
pub mod generic_float;
pub mod integer;
pub(crate) mod intrinsic;
pub mod iterator;
pub mod option;
pub mod slice;
pub mod traits;
mod wrapping;

use granum_ir::source::Catalogue;

/// The traits of twins, which every body imports.
pub mod twins {
    pub use super::array::{
        ArrayTwins, RangeFromTwins, RangeInclusiveTwins, RangeToInclusiveTwins, RangeToTwins, RangeTwins,
        SliceConversionTwins,
    };
    pub use super::conversion::{TryFromTwins, TryIntoTwins};
    pub use super::float::{DerivedFloatTwins, FloatTwins, MoreFloatTwins, RealTwins};
    pub use super::integer::{AsciiTwins, EightByteTwins, FourByteTwins, TwoByteTwins};
    pub use super::integer::{IntegerTwins, MoreIntegerTwins, SignedTwins, UnsignedTwins};
    pub use super::iterator::{adapters::*, consumers::*};
    pub use super::{option::*, slice::*, traits::*};
}

/// The methods of a type that lowering finds by its values, or of the [family](granum_ir::source::family) `Subject`.
///
/// They are described once for all types of items and closures, and so are written for stand-ins.
pub(crate) trait Model<Subject = Self> {
    fn enter(catalogue: &mut Catalogue);
}

/// The stand-in for any item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Item;

pub(crate) fn enter(catalogue: &mut Catalogue) {
    iterator::enter(catalogue);
    slice::enter(catalogue);
    #[cfg(feature = "num-traits-0_2")]
    generic_float::lookup::enter(catalogue);
}
