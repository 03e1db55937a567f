//! Files for Granum's arrays: NumPy's `.npz`, HDF5, and VTK for ParaView.
//!
//! | Feature | What it adds |
//! |---|---|
//! | `npz` | The module `npz`: archives of arrays, plain and compressed |
//! | `hdf5` | The module `hdf5`: datasets and their parts, groups and attributes. It links the system's HDF5 library. |
//! | `vtk` | The module `vtk`: images, particles, unstructured meshes and time series |
//! | `half-2`, `num-complex-0_4` | Elements of `f16`, and of `Complex<f32>` and `Complex<f64>` |
//!
//! Every format takes any view of a [`FileElement`], on any device, and moves it through a buffer whose size
//! [`Options`] bounds. A new file takes the place of an old one only when it is complete. `docs/files.md` in the
//! repository is the manual.

#![warn(missing_docs)]
// Each format uses a part of what they share.
#![cfg_attr(not(all(feature = "hdf5", feature = "npz", feature = "vtk")), allow(dead_code))]

mod description;
mod element;
mod error;
#[cfg(feature = "hdf5")]
pub mod hdf5;
#[cfg(feature = "npz")]
pub mod npz;
mod replace;
mod source;
mod stream;
#[cfg(feature = "vtk")]
pub mod vtk;

pub use description::Description;
pub use element::{FileElement, Scalar};
pub use source::{Piece, Sink, Source};
pub use stream::{Options, Progress};

/// The programs in the manual are tests.
#[cfg(all(doctest, feature = "hdf5", feature = "npz", feature = "vtk"))]
#[doc = include_str!("../../../docs/files.md")]
struct Manual;
