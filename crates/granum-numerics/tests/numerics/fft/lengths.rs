//! Lengths that take each radix, several passes and Bluestein's algorithm.

use super::each_engine;
use super::reference::*;
use crate::support::*;
use granum::{Result, prelude::*};
use granum_numerics::fft::{Fft, Norm, Precision, RealFft};
use granum_numerics::{Complex, Engine, Scalar};

const SHORT: [usize; 21] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 16, 22, 25, 32, 49, 64, 97, 105, 128, 240];

fn tolerance<T: Scalar>() -> f64 {
    16.0 * T::ROUNDING
}

fn complex<T: Precision>(q: &Queue, engine: Engine, n: usize) -> Result<()>
where
    Complex<T>: Scalar,
{
    let shape = [3, n];
    let values = random::<Complex<T>>(n as u64, 3 * n);
    let signal = Array::from_slice(q, "signal", row_major(shape), &values)?;
    let mut spectrum = Array::zeros(q, "spectrum", row_major(shape))?;
    let mut fft = Fft::new(q, shape, &[1])?.engine(engine);
    fft.forward(&mut spectrum, &signal)?;
    assert_close(&widened(&spectrum.to_vec()?), &dft(&widened(&values), &shape, &[1], FORWARD), tolerance::<T>());
    fft.inverse_in_place(&mut spectrum)?;
    assert_close(&spectrum.to_vec()?, &values, tolerance::<T>());
    Ok(())
}

fn real<T: Precision>(q: &Queue, engine: Engine, n: usize) -> Result<()>
where
    Complex<T>: Scalar,
{
    let shape = [3, n];
    let values = random::<T>(n as u64, 3 * n);
    let mut signal = Array::from_slice(q, "signal", row_major(shape), &values)?;
    let mut fft = RealFft::new(q, shape, &[1])?.engine(engine);
    let mut spectrum = Array::zeros(q, "spectrum", row_major(fft.spectrum_shape()))?;
    fft.forward(&mut spectrum, &signal)?;
    assert_close(&widened(&spectrum.to_vec()?), &real_dft(&widened(&values), &shape, &[1]), tolerance::<T>());
    assert_eq!(signal.to_vec()?, values);

    let mut given = random::<Complex<T>>(1, spectrum.len());
    let expected = inverse_real_dft(&widened(&given), &shape, &[1]);
    // What is ignored must not even be multiplied by zero.
    given[0].im = T::of(f64::INFINITY);
    if n.is_multiple_of(2) {
        given[n / 2].im = T::of(f64::INFINITY);
    }
    spectrum.copy_from_slice(&given)?;
    fft.norm(Norm::Forward).inverse(&mut signal, &spectrum)?;
    assert_close(&widened(&signal.to_vec()?), &expected, tolerance::<T>());
    assert_eq!(spectrum.to_vec()?, given);
    Ok(())
}

#[test]
fn short_complex_lines_match_the_definition() {
    each_engine(|q, engine| SHORT.iter().try_for_each(|&n| complex::<f64>(q, engine, n)));
}

#[test]
fn short_real_lines_match_the_definition() {
    each_engine(|q, engine| SHORT.iter().try_for_each(|&n| real::<f64>(q, engine, n)));
}

#[test]
fn single_precision_matches_the_definition() {
    each_engine(|q, engine| {
        [13, 210, 256].iter().try_for_each(|&n| complex::<f32>(q, engine, n).and_then(|()| real::<f32>(q, engine, n)))
    });
}

/// Compares a few frequencies of the last line, and then the way back.
fn long(q: &Queue, engine: Engine, shape: [usize; 2], axis: usize) -> Result<()> {
    let n = shape[axis];
    let noise = kernel!(|[i, j]: [usize; 2]| {
        let mut rng = Rng::new(7, [i as u64, j as u64]);
        Complex::new(rng.range(-1.0..1.0), rng.range(-1.0..1.0))
    });
    let signal = Array::<C64, 2>::from_fn(q, "signal", row_major(shape), noise)?;
    let mut spectrum = Array::zeros(q, "spectrum", row_major(shape))?;
    let mut fft = Fft::new(q, shape, &[axis])?.engine(engine);
    fft.forward(&mut spectrum, &signal)?;

    let last_line = |array: &View<C64, 2>| array.permuted([1 - axis, axis]).slice((shape[1 - axis] - 1, ..)).to_vec();
    let line = last_line(&signal)?;
    let found = last_line(&spectrum)?;
    let frequencies = [1, n / 3 + 1, n - 5];
    assert_close(&frequencies.map(|k| found[k]), &frequencies.map(|k| element(&line, k, FORWARD)), 1e-12);

    fft.inverse_in_place(&mut spectrum)?;
    let is_back = kernel!(|at: [usize; 2]| (spectrum[at] - signal[at]).l1_norm() < 1e-14);
    assert!(q.parallel_reduce("compare", signal.indices(), All, is_back)?);
    Ok(())
}

#[test]
fn long_lines_take_several_passes() {
    each_engine(|q, engine| {
        long(q, engine, [1, 8192], 1)?;
        long(q, engine, [2100, 2], 0)?;
        long(q, engine, [1, 2053], 1)
    });
}

#[test]
fn very_long_lines_take_three_passes_and_large_primes_no_longer() {
    each_device(|q| {
        if !is_quick(q) {
            println!("skipped on {}, which is too slow", q.device());
            return Ok(());
        }
        long(q, Engine::Kernels, [1, 7usize.pow(7)], 1)?;
        long(q, Engine::Kernels, [1, 100_003], 1)
    });
}
