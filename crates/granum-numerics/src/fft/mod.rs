//! Fourier transforms, complex and real, of any length and along any axes, with NumPy's conventions.
//!
//! ```
//! use granum::prelude::*;
//! use granum_numerics::{Complex, fft::RealFft};
//!
//! let q = Queue::auto()?;
//! let signal = Array::from_slice(&q, "signal", [4], &[1.0, 2.0, 3.0, 4.0])?;
//! let mut fft = RealFft::new(&q, signal.shape(), &[0])?;
//! let mut spectrum = Array::zeros(&q, "spectrum", fft.spectrum_shape())?;
//! fft.forward(&mut spectrum, &signal)?;
//! assert!((spectrum.host()?[1] - Complex::new(-2.0, 2.0)).norm() < 1e-14);
//! # Ok::<(), granum::Error>(())
//! ```
//!
//! `docs/fft.md` in the repository is the manual.

#[cfg(feature = "cuda-libraries")]
mod cufft;
mod frequency;
#[cfg(feature = "rustfft")]
mod host;
mod kernels;
mod lines;
mod plan;
mod precision;
mod room;
mod taped;
mod transform;

pub use frequency::{fftfreq, fftshift, ifftshift, rfftfreq};
pub use plan::{Fft, Norm, RealFft};
pub use precision::Precision;
pub use taped::{TapedFft, TapedRealFft};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/fft.md")]
struct Manual;
