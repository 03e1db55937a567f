//! The conventions, which `conventions.py` compares with those of NumPy and SciPy.

use super::each_engine;
use super::reference::C64;
use crate::support::*;
use granum::{Result, prelude::*};
use granum_numerics::Engine;
use granum_numerics::fft::*;
use std::cell::Cell;
use std::{fs, path::Path};

const SHAPE: [usize; 3] = [4, 3, 5];

fn write_results(q: &Queue, engine: Engine, folder: &Path) -> Result<()> {
    let path = |name: &str| folder.join(format!("{name}.npy"));
    let complex = Array::from_slice(q, "complex", row_major(SHAPE), &random::<C64>(1, 60))?;
    let real = Array::from_slice(q, "real", row_major(SHAPE), &random::<f64>(2, 60))?;
    complex.write_npy(path("complex"))?;
    real.write_npy(path("real"))?;
    let mut result = Array::zeros(q, "result", row_major(SHAPE))?;
    let mut signal = Array::zeros(q, "signal", row_major(SHAPE))?;
    for (name, norm) in [("backward", Norm::Backward), ("ortho", Norm::Ortho), ("forward", Norm::Forward)] {
        for axes in [[0, 2], [2, 0], [1, 2]] {
            let path = |function: &str| path(&format!("{function}-{name}-{}{}", axes[0], axes[1]));
            let mut fft = Fft::new(q, SHAPE, &axes)?.norm(norm).engine(engine);
            fft.forward(&mut result, &complex)?;
            result.write_npy(path("fftn"))?;
            fft.inverse(&mut result, &complex)?;
            result.write_npy(path("ifftn"))?;

            let mut fft = RealFft::new(q, SHAPE, &axes)?.norm(norm).engine(engine);
            let mut spectrum = Array::zeros(q, "spectrum", row_major(fft.spectrum_shape()))?;
            fft.forward(&mut spectrum, &real)?;
            spectrum.write_npy(path("rfftn"))?;
            spectrum.copy_from(&complex.slice::<_, 3>(fft.spectrum_shape().map(|extent| 0..extent)))?;
            fft.inverse(&mut signal, &spectrum)?;
            signal.write_npy(path("irfftn"))?;
        }
    }
    Ok(())
}

#[test]
fn signs_norms_and_halves_are_those_of_numpy() {
    let folder = tempfile::tempdir().unwrap();
    let count = Cell::new(0);
    each_engine(|q, engine| {
        let own = folder.path().join(count.replace(count.get() + 1).to_string());
        fs::create_dir(&own).unwrap();
        write_results(q, engine, &own)
    });
    with_scipy("fft/conventions.py", folder.path());
}

#[test]
fn frequencies_and_shifts_are_those_of_numpy() {
    each_device(|q| {
        let frequencies =
            kernel!(|[i, j]: [usize; 2]| [fftfreq(i, 4, 0.25f32), fftfreq(j, 5, 0.2), rfftfreq(i, 8, 0.5)]);
        let grid = Array::from_fn(q, "frequencies", [4, 5], frequencies)?;
        let expected = |rows: [f32; 4], columns: [f32; 5]| {
            let row = |first: f32| columns.map(|second| [first, second, first.rem_euclid(4.0) / 4.0]);
            rows.map(row).concat()
        };
        assert_eq!(grid.to_vec()?, expected([0.0, 1.0, -2.0, -1.0], [0.0, 1.0, 2.0, -2.0, -1.0]));

        let mut shifted = Array::zeros(q, "shifted", [4, 5])?;
        fftshift(q, &mut shifted, &grid, &[0, 1])?;
        assert_eq!(shifted.to_vec()?, expected([-2.0, -1.0, 0.0, 1.0], [-2.0, -1.0, 0.0, 1.0, 2.0]));
        let mut back = Array::zeros(q, "back", [4, 5])?;
        ifftshift(q, &mut back, &shifted, &[1])?;
        assert_eq!(back.to_vec()?, expected([-2.0, -1.0, 0.0, 1.0], [0.0, 1.0, 2.0, -2.0, -1.0]));
        Ok(())
    });
}
