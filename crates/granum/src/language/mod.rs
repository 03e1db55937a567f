//! The run-time half of the kernel language: the types that kernels may use, and what the macros' output calls.

pub(crate) mod caller;
#[doc(hidden)]
pub mod capture;
#[doc(hidden)]
pub mod captured;
pub mod device_type;
pub(crate) mod element;
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod fact;
pub mod kernel;
#[doc(hidden)]
pub mod makeup;
#[doc(hidden)]
pub mod method;
pub mod nesting;
pub mod number;
#[doc(hidden)]
pub mod operator;
pub(crate) mod overflow;
pub(crate) mod redirect;
pub mod sort_bits;
pub(crate) mod special;
mod std_types;
#[doc(hidden)]
pub mod stored_enum;
#[doc(hidden)]
pub mod twins;
#[doc(hidden)]
pub mod witness;

pub use device_type::DeviceType;
pub use element::Element;
pub use kernel::{Body, Kernel};
pub use number::{Integer, Number, Real};
