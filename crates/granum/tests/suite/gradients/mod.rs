//! Derivatives from a tape, in both modes, against differences of plain Rust.

#[allow(clippy::needless_range_loop, reason = "one text serves for a view and for a slice")]
mod control;
mod functions;
mod memory;
mod patterns;
mod refusals;
mod rules;
mod stencils;
mod teams;

use crate::support::{Random, each_device, upload};
use granum::{Result, Tape, prelude::*};

type Line = Array<f64, 1>;

/// Numbers between a half and one and a half.
fn sample(seed: u64, len: usize) -> Vec<f64> {
    let mut random = Random::new(seed);
    (0..len).map(|_| 0.5 + random.unit()).collect()
}

/// The derivative of each result along a direction, by differences of fourth order.
fn slope(plain: &dyn Fn(&[f64]) -> Vec<f64>, x: &[f64], direction: &[f64]) -> Vec<f64> {
    const STEP: f64 = 1e-5;
    let at = |steps: f64| plain(&Vec::from_iter(x.iter().zip(direction).map(|(x, change)| x + steps * STEP * change)));
    let [far_left, left, right, far_right] = [-2.0, -1.0, 1.0, 2.0].map(at);
    (0..left.len()).map(|k| (8.0 * (right[k] - left[k]) - (far_right[k] - far_left[k])) / (12.0 * STEP)).collect()
}

#[track_caller]
fn assert_close(what: &str, actual: &[f64], expected: &[f64]) {
    assert_eq!(actual.len(), expected.len(), "the length of {what}");
    let largest = expected.iter().fold(1.0, |largest, value| value.abs().max(largest));
    for (k, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= 1e-7 * largest, "element {k} of {what} is {actual}, not {expected}");
    }
}

/// Checks the values and both derivatives of `taped(tape, y, x)`, where `y` begins as zeros.
#[track_caller]
fn assert_derivatives_on<'a>(
    q: &Queue,
    values: &[f64],
    taped: impl FnOnce(&mut Tape<'a>, &mut Line, &mut Line) -> Result<()>,
    plain: &dyn Fn(&[f64]) -> Vec<f64>,
) -> Result<()> {
    let expected = plain(values);
    let mut x = upload(q, "x", values)?;
    let mut y = Line::zeros(q, "y", [expected.len()])?;
    let mut tape = Tape::new(q);
    taped(&mut tape, &mut y, &mut x)?;
    assert_close("the result", &y.to_vec()?, &expected);

    let direction = sample(2, values.len());
    let tangent = tape.forward(&x, &upload(q, "direction", &direction)?)?.of(&y)?;
    assert_close("the tangent", &tangent.to_vec()?, &slope(plain, values, &direction));

    let weights = sample(3, expected.len());
    let seed = upload(q, "seed", &weights)?;
    let by_one = |k: usize| {
        let unit: Vec<_> = (0..values.len()).map(|i| f64::from(i == k)).collect();
        slope(plain, values, &unit).iter().zip(&weights).map(|(slope, weight)| slope * weight).sum()
    };
    let gradient: Vec<f64> = (0..values.len()).map(by_one).collect();
    for _ in 0..2 {
        assert_close("the gradient", &tape.backward_from(&y, &seed)?.of(&x)?.to_vec()?, &gradient);
    }
    assert_eq!(seed.to_vec()?, weights, "the seed");
    assert_close("the result, afterwards", &y.to_vec()?, &expected);
    Ok(())
}

/// The same on every device, for `len` inputs.
#[track_caller]
fn assert_derivatives<'a>(
    len: usize,
    taped: impl Fn(&mut Tape<'a>, &mut Line, &mut Line) -> Result<()>,
    plain: impl Fn(&[f64]) -> Vec<f64>,
) {
    each_device(|q| assert_derivatives_on(q, &sample(1, len), &taped, &plain));
}

/// Checks one expression of `x` and `i`, as a kernel and as plain Rust.
macro_rules! elementwise {
    ($len:expr, |$x:ident, $i:ident| $body:expr) => {
        $crate::gradients::assert_derivatives(
            $len,
            |tape, y, $x| tape.parallel_for("body", 0..$len, kernel!(|$i: usize| y[$i] = $body)),
            |$x| (0..$len).map(|$i: usize| $body).collect(),
        )
    };
}
use elementwise;
