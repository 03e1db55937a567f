//! Several axes, strides of every kind, and the same bits with all of them.

use super::each_engine;
use super::reference::*;
use crate::support::*;
use granum::{Result, prelude::*};
use granum_numerics::Engine;
use granum_numerics::fft::{Fft, Norm, RealFft};

const TOLERANCE: f64 = 4e-15;

#[test]
fn any_axes_of_either_layout_match_the_definition() {
    let shape = [4, 5, 6];
    let values = random::<C64>(1, 120);
    let reals = random::<f64>(2, 120);
    each_engine(|q, engine| {
        for layout in [row_major, column_major] {
            for axes in [&[0][..], &[1], &[2], &[0, 1], &[2, 0], &[1, 2], &[0, 1, 2], &[2, 1, 0]] {
                let signal = Array::from_slice(q, "signal", layout(shape), &values)?;
                let mut spectrum = Array::zeros(q, "spectrum", layout(shape))?;
                Fft::new(q, shape, axes)?.engine(engine).forward(&mut spectrum, &signal)?;
                assert_close(&spectrum.to_vec()?, &dft(&values, &shape, axes, FORWARD), TOLERANCE);
                assert_eq!(signal.to_vec()?, values);

                let mut fft = RealFft::new(q, shape, axes)?.engine(engine);
                let mut signal = Array::from_slice(q, "signal", layout(shape), &reals)?;
                let mut spectrum = Array::zeros(q, "spectrum", layout(fft.spectrum_shape()))?;
                fft.forward(&mut spectrum, &signal)?;
                assert_close(&spectrum.to_vec()?, &real_dft(&widened(&reals), &shape, axes), TOLERANCE);

                let given = &values[..spectrum.len()];
                spectrum.copy_from_slice(given)?;
                fft.norm(Norm::Forward).inverse(&mut signal, &spectrum)?;
                assert_close(&widened(&signal.to_vec()?), &inverse_real_dft(given, &shape, axes), TOLERANCE);
                assert_eq!(spectrum.to_vec()?, given);
            }
        }
        Ok(())
    });
}

#[test]
fn views_may_be_reversed_stepped_or_broadcast_and_their_gaps_stay() {
    let shape = [6, 11];
    let gap = C64::new(7.0, 7.0);
    let is_inside = |place: usize| (place / 23 % 2 == 1) && (1..12).contains(&(place % 23));
    each_engine(|q, engine| {
        let mut values = random::<C64>(3, 12 * 23);
        (0..values.len()).filter(|&place| !is_inside(place)).for_each(|place| values[place] = gap);
        let mut whole = Array::from_slice(q, "whole", row_major([12, 23]), &values)?;
        let mut part = whole.slice_mut(((1..12).step_by(2), (1..12).rev()));
        let mut fft = Fft::new(q, shape, &[0, 1])?.engine(engine).norm(Norm::Forward);

        let expected = dft(&part.to_vec()?, &shape, &[0, 1], INVERSE);
        fft.inverse_in_place(&mut part)?;
        assert_close(&part.to_vec()?, &expected, TOLERANCE);

        let row = line(q, &random::<C64>(4, 11))?;
        fft.inverse(&mut part, &row.broadcast(shape))?;
        assert_close(&part.to_vec()?, &dft(&row.broadcast(shape).to_vec()?, &shape, &[0, 1], INVERSE), TOLERANCE);

        let reals = row.field(|value| &value.im);
        let reals = reals.broadcast(shape);
        let mut half = part.slice_mut((..4, ..));
        RealFft::new(q, shape, &[1, 0])?.engine(engine).forward(&mut half, &reals)?;
        assert_close(&half.to_vec()?, &real_dft(&widened(&reals.to_vec()?), &shape, &[1, 0]), TOLERANCE);

        assert!(whole.to_vec()?.iter().enumerate().all(|(place, &value)| is_inside(place) != (value == gap)));
        Ok(())
    });
}

#[test]
fn a_real_transform_in_place_has_two_samples_in_each_element() {
    each_engine(|q, engine| {
        for (n, axes) in [(1, &[1][..]), (2, &[1]), (9, &[0, 1]), (12, &[0, 1]), (22, &[0, 1])] {
            let shape = [3, n];
            let mut fft = RealFft::new(q, shape, axes)?.engine(engine).norm(Norm::Ortho);
            let scale = 1.0 / (axes.iter().map(|&axis| shape[axis] as f64).product::<f64>()).sqrt();
            let scaled = |values: Vec<C64>| values.iter().map(|value| value * scale).collect::<Vec<_>>();
            let samples = |pairs: &[C64]| -> Vec<C64> {
                let lines = pairs.chunks(n / 2 + 1);
                lines.flat_map(|line| line.iter().flat_map(|pair| [pair.re.into(), pair.im.into()]).take(n)).collect()
            };
            let given = random::<C64>(n as u64, 3 * (n / 2 + 1));
            let mut values = Array::from_slice(q, "values", fft.spectrum_shape(), &given)?;
            fft.forward_in_place(&mut values)?;
            assert_close(&values.to_vec()?, &scaled(real_dft(&samples(&given), &shape, axes)), TOLERANCE);

            values.copy_from_slice(&given)?;
            fft.inverse_in_place(&mut values)?;
            let found = values.to_vec()?;
            assert_close(&samples(&found), &scaled(inverse_real_dft(&given, &shape, axes)), TOLERANCE);
            assert_eq!(found[n / 2].im, 0.0);
        }
        Ok(())
    });
}

#[test]
fn a_batch_may_have_many_axes() {
    let shape = [2, 3, 4, 1, 2, 3];
    let values = random::<C64>(5, 144);
    each_engine(|q, engine| {
        let signal = Array::from_slice(q, "signal", column_major(shape), &values)?;
        let mut spectrum = Array::zeros(q, "spectrum", row_major(shape))?;
        Fft::new(q, shape, &[2, 3, 5])?.engine(engine).forward(&mut spectrum, &signal)?;
        assert_close(&spectrum.to_vec()?, &dft(&values, &shape, &[2, 3, 5], FORWARD), TOLERANCE);
        Ok(())
    });
}

/// There and back. Lines of 4200 take one pass where they are contiguous, and two where they are not.
fn bits(q: &Queue, layout: fn([usize; 2]) -> granum::Layout<2>) -> Result<Vec<u64>> {
    let shape = [2, 4200];
    let mut fft = RealFft::new(q, shape, &[0, 1])?.engine(Engine::Kernels).norm(Norm::Ortho);
    let values = random::<f64>(6, 8400);
    let mut signal = Array::from_slice(q, "signal", layout(shape), &values)?;
    let mut spectrum = Array::zeros(q, "spectrum", layout(fft.spectrum_shape()))?;
    fft.forward(&mut spectrum, &signal)?;
    fft.inverse(&mut signal, &spectrum)?;
    let back = signal.to_vec()?;
    assert_close(&back, &values, TOLERANCE);
    Ok(spectrum.to_vec()?.iter().flat_map(|z| [z.re, z.im]).chain(back).map(f64::to_bits).collect())
}

#[test]
fn the_kernels_give_the_same_bits_on_every_device_and_in_every_layout() -> Result<()> {
    let expected = bits(&Queue::new(&"serial".parse()?)?, column_major)?;
    each_device(|q| {
        assert!(bits(q, row_major)? == expected);
        assert!(!q.device().is_gpu() || bits(q, column_major)? == expected);
        Ok(())
    });
    Ok(())
}
