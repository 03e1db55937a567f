//! Other libraries and their data.

mod c;
#[cfg(feature = "num-complex-0_4")]
#[doc(hidden)]
pub mod complex;
#[cfg(feature = "dlpark-0_10")]
mod dlpack;
mod foreign;
#[cfg(feature = "half-2")]
#[doc(hidden)]
pub mod half;
mod import;
#[doc(hidden)]
pub mod messages;
#[cfg(feature = "nalgebra-0_35")]
#[doc(hidden)]
pub mod nalgebra;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
#[cfg(feature = "npy")]
mod npy;
mod replacement;
mod stream;

pub use c::c_status;
#[cfg(feature = "dlpark-0_10")]
pub use dlpack::DlpackElement;
pub use foreign::{Foreign, RawView};
pub use import::{Import, ImportMut};
#[cfg(feature = "npy")]
pub use npy::{NpyElement, NpyHeader};
pub use replacement::Replacement;
