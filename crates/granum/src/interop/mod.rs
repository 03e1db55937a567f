//! Other libraries and their data.

#[cfg(feature = "num-complex-0_4")]
#[doc(hidden)]
pub mod complex;
mod foreign;
#[cfg(feature = "half-2")]
#[doc(hidden)]
pub mod half;
#[doc(hidden)]
pub mod messages;
#[cfg(feature = "nalgebra-0_35")]
#[doc(hidden)]
pub mod nalgebra;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
#[cfg(feature = "npy")]
mod npy;

pub use foreign::{Foreign, RawView};
#[cfg(feature = "npy")]
pub use npy::NpyElement;
