//! The definition of the transforms, in plain Rust on row-major data.

use granum_numerics::{Complex, Scalar};
use std::f64::consts::TAU;

pub type C64 = Complex<f64>;

pub const FORWARD: f64 = -1.0;
pub const INVERSE: f64 = 1.0;

pub fn widened<T: Scalar>(values: &[T]) -> Vec<C64> {
    use granum::Number;
    values.iter().map(|value| C64::new(value.re().to_f64(), value.im().to_f64())).collect()
}

/// One element of a line's transform.
pub fn element(line: &[C64], k: usize, sign: f64) -> C64 {
    let n = line.len();
    line.iter().enumerate().map(|(j, x)| x * C64::cis(sign * TAU * (j * k % n) as f64 / n as f64)).sum()
}

/// Replaces each line along the axis by `new_extent` numbers.
fn map_lines(
    values: &[C64],
    shape: &[usize],
    axis: usize,
    new_extent: usize,
    map: impl Fn(&[C64], usize) -> C64,
) -> Vec<C64> {
    let stride: usize = shape[axis + 1..].iter().product();
    let mut result = Vec::new();
    for block in values.chunks(shape[axis] * stride) {
        let lines: Vec<Vec<_>> = (0..stride).map(|i| block[i..].iter().step_by(stride).copied().collect()).collect();
        (0..new_extent).for_each(|k| result.extend(lines.iter().map(|line| map(line, k))));
    }
    result
}

/// Without any division.
pub fn dft(values: &[C64], shape: &[usize], axes: &[usize], sign: f64) -> Vec<C64> {
    let along = |values: Vec<C64>, &axis: &usize| {
        map_lines(&values, shape, axis, shape[axis], |line, k| element(line, k, sign))
    };
    axes.iter().fold(values.to_vec(), along)
}

pub fn real_dft(signal: &[C64], shape: &[usize], axes: &[usize]) -> Vec<C64> {
    let halved = axes[axes.len() - 1];
    map_lines(&dft(signal, shape, axes, FORWARD), shape, halved, shape[halved] / 2 + 1, |line, k| line[k])
}

/// The spectrum need not be that of a real signal. `shape` is the signal's.
pub fn inverse_real_dft(spectrum: &[C64], shape: &[usize], axes: &[usize]) -> Vec<C64> {
    let (&halved, others) = axes.split_last().unwrap();
    let n = shape[halved];
    let mut half_shape = shape.to_vec();
    half_shape[halved] = n / 2 + 1;
    let half = dft(spectrum, &half_shape, others, INVERSE);
    let whole =
        map_lines(&half, &half_shape, halved, n, |line, k| if 2 * k <= n { line[k] } else { line[n - k].conj() });
    dft(&whole, shape, &[halved], INVERSE).iter().map(|value| value.re.into()).collect()
}
