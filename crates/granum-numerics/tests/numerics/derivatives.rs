//! Compares the derivatives of a tape with differences of plain Rust.

use crate::support::*;
use granum::{Result, Tape, prelude::*};
use granum_numerics::Scalar;

const TOLERANCE: f64 = 1e-7;

/// The sum of the products of the real parts and of the imaginary ones.
fn real_dot<T: Scalar<Real = f64>>(a: &[T], b: &[T]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| (a.conjugate() * b).re()).sum()
}

/// Checks the value of `output`, and both of its derivatives along a random direction. `plain` computes it from what
/// `input` held when the tape first saw it, which is `start`.
#[track_caller]
pub fn assert_derivatives<T: Scalar<Real = f64>, U: Scalar<Real = f64>, const N: usize>(
    tape: &Tape,
    output: &View<U, N>,
    (input, start): (&View<T, N>, &[T]),
    plain: impl Fn(&[T]) -> Vec<U>,
) -> Result<()> {
    const STEP: f64 = 1e-5;
    let q = tape.queue();
    assert_close(&output.to_vec()?, &plain(start), TOLERANCE);

    let direction = random::<T>(71, input.len());
    let moved = |step| Vec::from_iter(start.iter().zip(&direction).map(|(&value, change)| value + change.scaled(step)));
    let [left, right] = [-STEP, STEP].map(|step| plain(&moved(step)));
    let slope: Vec<_> = right.into_iter().zip(left).map(|(right, left)| (right - left).scaled(0.5 / STEP)).collect();
    let tangent = tape.forward(input, &*Array::from_slice(q, "direction", input.shape(), &direction)?)?.of(output)?;
    assert_close(&tangent.to_vec()?, &slope, TOLERANCE);

    let seed = random::<U>(72, output.len());
    let gradient = tape.backward_from(output, &*Array::from_slice(q, "seed", output.shape(), &seed)?)?.of(input)?;
    assert_close(&[real_dot(&gradient.to_vec()?, &direction)], &[real_dot(&seed, &slope)], 10.0 * TOLERANCE);
    Ok(())
}
