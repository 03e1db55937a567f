//! Transforms as steps of a tape.
//!
//! The transpose of a transform is the one in the other direction, with the first one's scale. A half spectrum stands for
//! most of its elements twice: the inverse counts those double, and the forward transform gives them once. So the
//! transposes of real transforms make up for that.

use super::Precision;
use super::plan::{Fft, Norm, RealFft};
use granum::{Result, Tape, prelude::*};
use num_complex::Complex;
use std::cell::RefCell;
use std::rc::Rc;

/// An [`Fft`] whose transforms are steps of a [`Tape`]. It serves any number of steps and tapes, which keep no values.
///
/// ```
/// # use granum::{Tape, prelude::*};
/// # use granum_numerics::{Complex, fft::{Fft, TapedFft}};
/// # let q = Queue::auto()?;
/// let fft = TapedFft::new(Fft::new(&q, [4], &[0])?);
/// let mut u = Array::full(&q, "u", [4], Complex::new(1.0f64, 0.0))?;
/// let mut tape = Tape::new(&q);
/// fft.forward_in_place(&mut tape, &mut u)?;
/// tape.parallel_reduce("power", 0..4, Sum, kernel!(|k| u[k].norm_sqr()))?;
/// assert!((tape.backward()?.of(&u)?.host()?[0] - 8.0).norm() < 1e-12);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TapedFft<T: Precision, const N: usize>(Rc<RefCell<Fft<T, N>>>);

/// As [`TapedFft`], for a [`RealFft`].
#[derive(Clone, Debug)]
pub struct TapedRealFft<T: Precision, const N: usize>(Rc<RefCell<RealFft<T, N>>>);

/// The norm that gives each direction the scale of the other.
fn opposite(norm: Norm) -> Norm {
    match norm {
        Norm::Backward => Norm::Forward,
        Norm::Ortho => Norm::Ortho,
        Norm::Forward => Norm::Backward,
    }
}

/// Makes a closure for a tape that calls a method of the plan, or does so with the [`opposite`] norm.
macro_rules! with_plan {
    ($taped:ident, |$plan:ident, $($view:ident),*| $body:expr) => {{
        let shared = $taped.0.clone();
        move |$($view),*| {
            let $plan = &mut *shared.borrow_mut();
            $body
        }
    }};
    ($taped:ident, opposite |$plan:ident, $($view:ident),*| $body:expr) => {
        with_plan!($taped, |$plan, $($view),*| {
            $plan.0.norm = opposite($plan.0.norm);
            let outcome = $body;
            $plan.0.norm = opposite($plan.0.norm);
            outcome
        })
    };
}

/// Each of these does as the method of [`Fft`] that has its name.
impl<T: Precision, const N: usize> TapedFft<T, N> {
    /// Takes over a plan.
    pub fn new(plan: Fft<T, N>) -> Self {
        TapedFft(Rc::new(RefCell::new(plan)))
    }

    /// The spectrum of `from`.
    pub fn forward(&self, tape: &mut Tape, to: &mut View<Complex<T>, N>, from: &View<Complex<T>, N>) -> Result<()> {
        tape.linear(
            "fft",
            to,
            from,
            with_plan!(self, |plan, to, from| plan.forward(to, from)),
            with_plan!(self, opposite | plan, gradient, seed | plan.inverse(gradient, seed)),
        )
    }

    /// The signal whose spectrum is `from`.
    pub fn inverse(&self, tape: &mut Tape, to: &mut View<Complex<T>, N>, from: &View<Complex<T>, N>) -> Result<()> {
        tape.linear(
            "inverse fft",
            to,
            from,
            with_plan!(self, |plan, to, from| plan.inverse(to, from)),
            with_plan!(self, opposite | plan, gradient, seed | plan.forward(gradient, seed)),
        )
    }

    /// Replaces a signal by its spectrum.
    pub fn forward_in_place(&self, tape: &mut Tape, values: &mut View<Complex<T>, N>) -> Result<()> {
        tape.linear_in_place(
            "fft",
            values,
            with_plan!(self, |plan, values| plan.forward_in_place(values)),
            with_plan!(self, opposite | plan, values | plan.inverse_in_place(values)),
        )
    }

    /// Replaces a spectrum by its signal.
    pub fn inverse_in_place(&self, tape: &mut Tape, values: &mut View<Complex<T>, N>) -> Result<()> {
        tape.linear_in_place(
            "inverse fft",
            values,
            with_plan!(self, |plan, values| plan.inverse_in_place(values)),
            with_plan!(self, opposite | plan, values | plan.forward_in_place(values)),
        )
    }
}

/// Each of these does as the method of [`RealFft`] that has its name. What that ignores has the derivative zero.
impl<T: Precision, const N: usize> TapedRealFft<T, N> {
    /// Takes over a plan.
    pub fn new(plan: RealFft<T, N>) -> Self {
        TapedRealFft(Rc::new(RefCell::new(plan)))
    }

    /// The shape of a spectrum.
    pub fn spectrum_shape(&self) -> [usize; N] {
        self.0.borrow().spectrum_shape()
    }

    /// The spectrum of a real signal.
    pub fn forward(&self, tape: &mut Tape, spectrum: &mut View<Complex<T>, N>, signal: &View<T, N>) -> Result<()> {
        tape.linear(
            "real fft",
            spectrum,
            signal,
            with_plan!(self, |plan, spectrum, signal| plan.forward(spectrum, signal)),
            with_plan!(
                self,
                opposite | plan,
                gradient,
                seed | {
                    copy_of(seed).and_then(|mut seed| {
                        scale_doubled(plan, &mut seed, 0.5)?;
                        plan.inverse(gradient, &seed)
                    })
                }
            ),
        )
    }

    /// The real signal of a spectrum.
    pub fn inverse(&self, tape: &mut Tape, signal: &mut View<T, N>, spectrum: &View<Complex<T>, N>) -> Result<()> {
        tape.linear(
            "inverse real fft",
            signal,
            spectrum,
            with_plan!(self, |plan, signal, spectrum| plan.inverse(signal, spectrum)),
            with_plan!(
                self,
                opposite | plan,
                gradient,
                seed | { plan.forward(gradient, seed).and_then(|()| scale_doubled(plan, gradient, 2.0)) }
            ),
        )
    }

    /// Replaces a signal by its spectrum, in a view of the spectrum's shape.
    pub fn forward_in_place(&self, tape: &mut Tape, values: &mut View<Complex<T>, N>) -> Result<()> {
        tape.linear_in_place(
            "real fft",
            values,
            with_plan!(self, |plan, values| plan.forward_in_place(values)),
            with_plan!(
                self,
                opposite | plan,
                values | { scale_doubled(plan, values, 0.5).and_then(|()| plan.inverse_in_place(values)) }
            ),
        )
    }

    /// Undoes [`forward_in_place`](Self::forward_in_place).
    pub fn inverse_in_place(&self, tape: &mut Tape, values: &mut View<Complex<T>, N>) -> Result<()> {
        tape.linear_in_place(
            "inverse real fft",
            values,
            with_plan!(self, |plan, values| plan.inverse_in_place(values)),
            with_plan!(
                self,
                opposite | plan,
                values | { plan.forward_in_place(values).and_then(|()| scale_doubled(plan, values, 2.0)) }
            ),
        )
    }
}

fn copy_of<E: Element, const N: usize>(view: &View<E, N>) -> Result<Array<E, N>> {
    let mut copy = Array::zeros(view.queue(), view.label(), view.shape())?;
    copy.copy_from(view).map(|()| copy)
}

/// Scales the elements of a half spectrum that also stand for their conjugates in the other half.
fn scale_doubled<T: Precision, const N: usize>(
    plan: &RealFft<T, N>,
    spectrum: &mut View<Complex<T>, N>,
    factor: f64,
) -> Result<()> {
    let q = spectrum.queue().clone();
    let axis = plan.halved_axis();
    let factor = T::of(factor);
    let mut doubled = spectrum.indices();
    doubled[axis] = 1..plan.shape()[axis].div_ceil(2).max(1);
    let scale = kernel!(|at: [usize; N]| {
        let value = spectrum[at];
        spectrum[at] = Complex { re: value.re * factor, im: value.im * factor };
    });
    q.parallel_for("fft: scale the doubled", doubled, scale)
}
