//! The public plans, and the checks of their arguments.

use super::Precision;
use super::lines::Direction::{self, Forward, Inverse};
use super::transform::Transformer;
use crate::engine::Engine;
use crate::error::invalid;
use granum::{Result, prelude::*};
use num_complex::Complex;
use std::fmt;

/// Which direction divides by `n`, the product of the transformed extents. With each, the inverse undoes the forward
/// transform. The names are NumPy's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The inverse divides by `n`.
    #[default]
    Backward,
    /// Both divide by the square root of `n`, and so keep the sum of squares.
    Ortho,
    /// The forward transform divides by `n`, and so gives the coefficients of the Fourier series.
    Forward,
}

/// A plan for complex transforms of views of one shape, which may have any strides.
///
/// Along each of its axes, the forward transform is `to[k] = Σ from[j] exp(-2πi jk/n)`, and the inverse has a plus
/// sign. The other axes are a batch. The first transform makes the tables and work arrays, and later ones reuse them.
#[derive(Debug)]
#[doc(alias("fft", "ifft", "fft2", "fftn", "ifftn"))]
pub struct Fft<T: Precision, const N: usize>(pub(super) Plan<T, N>);

/// A plan for transforms between a real signal and the half of its spectrum that determines the rest.
///
/// It is as an [`Fft`], except that the spectrum has `n / 2 + 1` elements along the last of the axes that were named.
#[derive(Debug)]
#[doc(alias("rfft", "irfft", "rfft2", "rfftn", "irfftn"))]
pub struct RealFft<T: Precision, const N: usize>(pub(super) Plan<T, N>);

macro_rules! common_methods {
    ($($plan:ident),*) => {$(
        impl<T: Precision, const N: usize> $plan<T, N> {
            /// A plan that transforms signals of this shape along `axes`, on `q`.
            ///
            /// # Errors
            /// If there is no axis, or one does not exist or is named twice.
            pub fn new(q: &Queue, shape: [usize; N], axes: &[usize]) -> Result<Self> {
                Plan::new(q, shape, axes).map(Self)
            }

            /// The plan with another norm than [`Norm::Backward`].
            #[must_use]
            pub fn norm(mut self, norm: Norm) -> Self {
                self.0.norm = norm;
                self
            }

            /// The plan with another engine than [`Engine::Fastest`].
            #[must_use]
            pub fn engine(mut self, engine: Engine) -> Self {
                self.0.transformer = Transformer::new(self.0.transformer.queue(), engine);
                self
            }

            /// The shape of a signal.
            pub fn shape(&self) -> [usize; N] {
                self.0.shape
            }
        }
    )*};
}

common_methods!(Fft, RealFft);

/// Each of these fails, and changes nothing, if a view has another shape than the plan or is on another device.
impl<T: Precision, const N: usize> Fft<T, N> {
    /// The spectrum of `from`.
    pub fn forward(&mut self, to: &mut View<Complex<T>, N>, from: &View<Complex<T>, N>) -> Result<()> {
        self.run(to, Some(from), Forward)
    }

    /// The signal whose spectrum is `from`.
    pub fn inverse(&mut self, to: &mut View<Complex<T>, N>, from: &View<Complex<T>, N>) -> Result<()> {
        self.run(to, Some(from), Inverse)
    }

    /// Replaces a signal by its spectrum.
    pub fn forward_in_place(&mut self, values: &mut View<Complex<T>, N>) -> Result<()> {
        self.run(values, None, Forward)
    }

    /// Replaces a spectrum by its signal.
    pub fn inverse_in_place(&mut self, values: &mut View<Complex<T>, N>) -> Result<()> {
        self.run(values, None, Inverse)
    }

    fn run(
        &mut self,
        to: &mut View<Complex<T>, N>,
        from: Option<&View<Complex<T>, N>>,
        direction: Direction,
    ) -> Result<()> {
        let plan = &mut self.0;
        from.into_iter().chain([&*to]).try_for_each(|view| check_shape(view, plan.shape, "this transform"))?;
        if to.is_empty() {
            return Ok(());
        }
        let scale = plan.scale(direction);
        plan.transformer.complex(to, from, &plan.axes, direction, scale)
    }
}

impl<T: Precision, const N: usize> RealFft<T, N> {
    /// The shape of a spectrum. That of an empty signal is empty too.
    pub fn spectrum_shape(&self) -> [usize; N] {
        let mut shape = self.0.shape;
        let halved = &mut shape[self.halved_axis()];
        *halved = (*halved / 2 + 1).min(*halved);
        shape
    }

    /// The spectrum of a real signal.
    ///
    /// # Errors
    /// If a view has the wrong shape or is on another device. Nothing has then been changed.
    pub fn forward(&mut self, spectrum: &mut View<Complex<T>, N>, signal: &View<T, N>) -> Result<()> {
        self.check(signal, spectrum)?;
        if signal.is_empty() {
            return Ok(());
        }
        let scale = self.0.scale(Forward);
        self.0.transformer.real_forward(spectrum, signal, &self.0.axes, scale)
    }

    /// The real signal of a spectrum, which stays as it is.
    ///
    /// As in NumPy, the other axes are transformed first. Along the halved one, the imaginary part of the first element
    /// is then ignored, and so is that of the last if the signal's extent is even.
    ///
    /// # Errors
    /// As for [`forward`](Self::forward).
    pub fn inverse(&mut self, signal: &mut View<T, N>, spectrum: &View<Complex<T>, N>) -> Result<()> {
        self.check(signal, spectrum)?;
        if signal.is_empty() {
            return Ok(());
        }
        let scale = self.0.scale(Inverse);
        self.0.transformer.real_inverse(signal, spectrum, &self.0.axes, scale)
    }

    /// Replaces a signal by its spectrum, in a view of the spectrum's shape.
    ///
    /// Along the halved axis, element `j` holds the samples `2 * j` and `2 * j + 1` as its real and its imaginary part.
    /// The one or two parts after the last sample are ignored. That is the padded layout of FFTW and cuFFT.
    ///
    /// # Errors
    /// As for [`forward`](Self::forward).
    pub fn forward_in_place(&mut self, values: &mut View<Complex<T>, N>) -> Result<()> {
        self.run_in_place(values, Forward)
    }

    /// Undoes [`forward_in_place`](Self::forward_in_place), and leaves zeros after the last sample. It ignores what
    /// [`inverse`](Self::inverse) does.
    ///
    /// # Errors
    /// As for [`forward`](Self::forward).
    pub fn inverse_in_place(&mut self, values: &mut View<Complex<T>, N>) -> Result<()> {
        self.run_in_place(values, Inverse)
    }

    fn run_in_place(&mut self, values: &mut View<Complex<T>, N>, direction: Direction) -> Result<()> {
        check_shape(values, self.spectrum_shape(), "this transform in place")?;
        if values.is_empty() {
            return Ok(());
        }
        let length = self.0.shape[self.halved_axis()];
        let scale = self.0.scale(direction);
        self.0.transformer.real_in_place(values, length, &self.0.axes, direction, scale)
    }

    pub(super) fn halved_axis(&self) -> usize {
        self.0.axes[self.0.axes.len() - 1]
    }

    fn check(&self, signal: &View<T, N>, spectrum: &View<Complex<T>, N>) -> Result<()> {
        check_shape(signal, self.0.shape, "the signal of this transform")?;
        check_shape(spectrum, self.spectrum_shape(), "the spectrum of this transform")
    }
}

pub(super) struct Plan<T: Precision, const N: usize> {
    shape: [usize; N],
    axes: Vec<usize>,
    pub norm: Norm,
    transformer: Transformer<T>,
}

impl<T: Precision, const N: usize> Plan<T, N> {
    fn new(q: &Queue, shape: [usize; N], axes: &[usize]) -> Result<Self> {
        if axes.is_empty() {
            return Err(invalid(format!("a transform of the shape {shape:?} has no axes; name at least one")));
        }
        check_axes(shape, axes)?;
        Ok(Plan {
            shape,
            axes: axes.to_vec(),
            norm: Norm::default(),
            transformer: Transformer::new(q, Engine::Fastest),
        })
    }

    fn scale(&self, direction: Direction) -> T {
        let points: f64 = self.axes.iter().map(|&axis| self.shape[axis] as f64).product();
        T::of(match (self.norm, direction) {
            (Norm::Ortho, _) => 1.0 / points.sqrt(),
            (Norm::Backward, Inverse) | (Norm::Forward, Forward) => 1.0 / points,
            _ => 1.0,
        })
    }
}

impl<T: Precision, const N: usize> fmt::Debug for Plan<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Plan { shape, axes, norm, .. } = self;
        write!(f, "{shape:?} along {axes:?}, {norm:?}, on {}", self.transformer.queue().device())
    }
}

pub(super) fn check_axes<const N: usize>(shape: [usize; N], axes: &[usize]) -> Result<()> {
    for (position, axis) in axes.iter().enumerate() {
        if *axis >= N {
            return Err(invalid(format!("the shape {shape:?} has no axis {axis}; name axes below {N}")));
        } else if axes[..position].contains(axis) {
            return Err(invalid(format!("the axes {axes:?} have axis {axis} twice; name each once")));
        }
    }
    Ok(())
}

pub(super) fn check_shape<E: Element, const N: usize>(view: &View<E, N>, shape: [usize; N], role: &str) -> Result<()> {
    if view.shape() == shape {
        return Ok(());
    }
    let problem = format!("{:?} has the shape {:?}", view.label(), view.shape());
    Err(invalid(format!("{problem}, but {role} needs {shape:?}; pass a view of that shape")))
}
