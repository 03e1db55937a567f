//! Compares a tape's derivatives with finite differences.

use super::Tape;
use crate::array::{Array, View};
use crate::error::{Error, ErrorKind, Result};
use crate::language::{Element, Real};
use crate::random::Rng;

const DIRECTIONS: u64 = 3;
/// Each step is a tenth of the one before, from a hundredth of the size of the inputs.
const STEPS: i32 = 7;

/// Checks both modes of a tape against finite differences, along a few random directions.
///
/// `loss` gets an empty tape and a copy of `x`. It must end in a reduction, and return its total. The result is the
/// largest relative error, each time for the step that suits best.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// let x = Array::from_slice(&q, "x", [3], &[0.3f64, -1.0, 2.0])?;
/// let error = granum::check_gradient(&x, |tape, x| tape.parallel_reduce("loss", 0..3, Sum, kernel!(|i| x[i].sin())))?;
/// assert!(error < 1e-8);
/// # Ok::<(), granum::Error>(())
/// ```
///
/// # Errors
/// [`Numerical`](ErrorKind::Numerical) if that error is above 1e-5, or 1e-2 for `f32`. A kink at `x` causes that too.
pub fn check_gradient<'a, T: Real + Element, const N: usize>(
    x: &View<T, N>,
    mut loss: impl FnMut(&mut Tape<'a>, &mut Array<T, N>) -> Result<T>,
) -> Result<f64> {
    let q = x.queue();
    let tolerance = if size_of::<T>() == size_of::<f32>() { 1e-2 } else { 1e-5 };
    let values = x.to_vec()?;
    let array = |values: &[T]| Array::from_slice(q, x.label(), x.shape(), values);
    let mut tape = Tape::new(q);
    let mut input = array(&values)?;
    loss(&mut tape, &mut input)?;
    let gradient = tape.backward()?.of(&input)?.to_vec()?;

    let largest = values.iter().map(|value| value.to_f64().abs()).fold(0.0, f64::max);
    let size = if largest > 0.0 { largest } else { 1.0 };
    let mut along = |number: u64, is_relative: bool| {
        let mut rng = Rng::new(0, [number, 0]);
        let step = |value: &T| if is_relative && *value != T::ZERO { value.to_f64().abs() } else { size };
        let direction: Vec<_> = values.iter().map(|value| T::of(step(value) * rng.range(-1.0..1.0))).collect();
        let terms = || gradient.iter().zip(&direction).map(|(slope, change)| slope.to_f64() * change.to_f64());
        let backward: f64 = terms().sum();
        let forward = tape.forward(&input, &array(&direction)?)?.of_total()?;
        // The terms may happen to cancel.
        let scale = terms().map(|term| term * term).sum::<f64>().sqrt().max(backward.abs());
        let mut best = (f64::INFINITY, f64::NAN);
        for step in (0..STEPS).map(|power| 1e-2 / 10f64.powi(power)) {
            let mut at = |step: f64| {
                let moved: Vec<_> =
                    values.iter().zip(&direction).map(|(&value, &change)| value + T::of(step) * change).collect();
                loss(&mut Tape::new(q), &mut array(&moved)?).map(T::to_f64)
            };
            let quotient = (at(step)? - at(-step)?) / (2.0 * step);
            let [first, second] = [backward, forward]
                .map(|own| if own == quotient { 0.0 } else { (own - quotient).abs() / scale.max(quotient.abs()) });
            let error = if first.is_nan() || second.is_nan() { f64::INFINITY } else { first.max(second) };
            if error <= best.0 {
                best = (error, quotient);
            }
        }
        if best.0 > tolerance {
            let text = format!(
                "the derivative by {:?} along a random direction is {backward:e} backwards and {forward:e} forwards, but finite \
                 differences give {:e}, and the limit of the relative error is {tolerance:e}; look for a kink, a wrong rule, \
                 or work that does not run on the tape",
                x.label(),
                best.1
            );
            return Err(Error::new(ErrorKind::Numerical, text));
        }
        Ok(best.0)
    };
    // Inputs of very different sizes need steps in proportion.
    (0..DIRECTIONS).try_fold(0.0, |worst: f64, number| {
        along(number, false).or_else(|_| along(number, true)).map(|error| worst.max(error))
    })
}
