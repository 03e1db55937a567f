//! Transforms on a tape.

use super::each_engine;
use super::reference::{C64, FORWARD, INVERSE, dft, inverse_real_dft, real_dft, widened};
use crate::derivatives::assert_derivatives;
use crate::support::*;
use granum::{Tape, prelude::*};
use granum_numerics::fft::{Fft, Norm, RealFft, TapedFft, TapedRealFft};

fn scaled(values: Vec<C64>, scale: f64) -> Vec<C64> {
    values.into_iter().map(|value| value * scale).collect()
}

#[test]
fn complex_transforms_have_derivatives() {
    each_engine(|q, engine| {
        let shape = [2, 3];
        let start = random::<C64>(1, 6);
        for (norm, scale) in [(Norm::Backward, 1.0), (Norm::Ortho, 3f64.sqrt().recip()), (Norm::Forward, 1.0 / 3.0)] {
            let fft = TapedFft::new(Fft::new(q, shape, &[1])?.norm(norm).engine(engine));
            let forward = |x: &[C64]| scaled(dft(x, &shape, &[1], FORWARD), scale);
            let inverse = |x: &[C64]| scaled(dft(x, &shape, &[1], INVERSE), 1.0 / (3.0 * scale));
            let mut x = Array::from_slice(q, "x", shape, &start)?;
            let mut y = Array::zeros(q, "y", shape)?;
            let mut z = Array::from_slice(q, "z", shape, &start)?;
            let mut tape = Tape::new(q);
            fft.forward(&mut tape, &mut y, &x)?;
            assert_derivatives(&tape, &y, (&x, &start), forward)?;
            fft.inverse(&mut tape, &mut y, &x)?;
            assert_derivatives(&tape, &y, (&x, &start), inverse)?;
            fft.forward_in_place(&mut tape, &mut x)?;
            assert_derivatives(&tape, &x, (&x, &start), forward)?;
            fft.inverse_in_place(&mut tape, &mut z)?;
            assert_derivatives(&tape, &z, (&z, &start), inverse)?;
        }
        Ok(())
    });
}

#[test]
fn real_transforms_have_derivatives_for_even_and_odd_lengths() {
    each_engine(|q, engine| {
        for (shape, axes) in [([3, 4], [0, 1]), ([5, 2], [1, 0]), ([3, 1], [0, 1])] {
            let points = shape[0] * shape[1];
            let fft = TapedRealFft::new(RealFft::new(q, shape, &axes)?.engine(engine));
            let start = random::<f64>(1, points);
            let mut signal = Array::from_slice(q, "signal", shape, &start)?;
            let mut spectrum = Array::zeros(q, "spectrum", fft.spectrum_shape())?;
            let mut tape = Tape::new(q);
            fft.forward(&mut tape, &mut spectrum, &signal)?;
            assert_derivatives(&tape, &spectrum, (&signal, &start), |x| real_dft(&widened(x), &shape, &axes))?;

            // It is not the spectrum of a real signal, so some of its parts are ignored.
            let start = random::<C64>(2, spectrum.len());
            spectrum.copy_from_slice(&start)?;
            let mut tape = Tape::new(q);
            fft.inverse(&mut tape, &mut signal, &spectrum)?;
            assert_derivatives(&tape, &signal, (&spectrum, &start), |x| {
                inverse_real_dft(x, &shape, &axes).iter().map(|value| value.re / points as f64).collect()
            })?;
        }
        Ok(())
    });
}

#[test]
fn real_transforms_in_place_have_derivatives() {
    each_engine(|q, engine| {
        for n in [4, 5] {
            let fft = TapedRealFft::new(RealFft::new(q, [n], &[0])?.engine(engine));
            let start = random::<C64>(1, 3);
            let mut signal = line(q, &start)?;
            let mut spectrum = line(q, &start)?;
            let mut tape = Tape::new(q);
            fft.forward_in_place(&mut tape, &mut signal)?;
            assert_derivatives(&tape, &signal, (&signal, &start), |pairs| {
                let samples: Vec<_> = pairs.iter().flat_map(|pair| [pair.re, pair.im]).take(n).collect();
                real_dft(&widened(&samples), &[n], &[0])
            })?;
            fft.inverse_in_place(&mut tape, &mut spectrum)?;
            assert_derivatives(&tape, &spectrum, (&spectrum, &start), |x| {
                let samples = inverse_real_dft(x, &[n], &[0]);
                let sample = |j: usize| samples.get(j).map_or(0.0, |value| value.re / n as f64);
                (0..3).map(|j| C64::new(sample(2 * j), sample(2 * j + 1))).collect()
            })?;
        }
        Ok(())
    });
}
