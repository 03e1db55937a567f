//! The heat equation, as a module for Python. `pip install .` builds it.

use granum::prelude::*;
use granum_python::{In, InOut, Out, Result, differentiable, run};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::ops::Range;

fn interior(u: &View<f64, 2>) -> [Range<usize>; 2] {
    u.shape().map(|extent| 1..extent.max(2) - 1)
}

#[granum::device]
fn curvature(u: &View<f64, 2>, [i, j]: [usize; 2]) -> f64 {
    u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] - 4.0 * u[[i, j]]
}

/// The five-point Laplacian of a float64 array of rank 2. It is zero on the edges.
#[pyfunction]
fn laplacian(u: In<f64, 2>) -> PyResult<Out<f64, 2>> {
    run!(|q, u| {
        let mut result = Array::zeros(q, "result", row_major(u.shape()))?;
        q.parallel_for("laplacian", interior(u), kernel!(|at| result[at] = curvature(u, at)))?;
        Ok(q.output(result))
    })
}

/// Plain Granum, which knows of Python only by its error.
fn take_steps(q: &Queue, u: &mut View<f64, 2>, rate: f64, steps: usize) -> Result<()> {
    if !(0.0..=0.25).contains(&rate) {
        return Err(PyValueError::new_err(format!("a rate of {rate} is unstable; use one from 0 to 0.25")).into());
    }
    let mut change = Array::<f64, 2>::zeros(q, "change", row_major(u.shape()))?;
    for _ in 0..steps {
        q.parallel_for("change", interior(u), kernel!(|at| change[at] = rate * curvature(u, at)))?;
        q.parallel_for("update", interior(u), kernel!(|at| u[at] += change[at]))?;
    }
    Ok(())
}

/// Takes steps of the heat equation in place, and gives the sum of `u`. The edges stay as they are.
#[pyfunction]
#[pyo3(signature = (u, rate, steps = 1))]
fn diffuse(u: InOut<f64, 2>, rate: f64, steps: usize) -> PyResult<f64> {
    run!(|q, u| {
        take_steps(q, u, rate, steps)?;
        Ok(q.parallel_reduce("sum", u.indices(), Sum, kernel!(|at| u[at]))?)
    })
}

/// Gives `u` after steps of the heat equation, with a rate for each cell. PyTorch can differentiate it by both.
#[pyfunction]
fn evolve(u: In<f64, 2>, rate: In<f64, 2>, steps: usize) -> PyResult<Py<PyAny>> {
    differentiable!(|tape, u, rate| {
        let mut now = Array::zeros(tape.queue(), "now", row_major(u.shape()))?;
        let mut change = Array::<f64, 2>::zeros(tape.queue(), "change", row_major(u.shape()))?;
        tape.copy(&mut now, u)?;
        tape.include(rate)?; // Without a step, its derivative is zero.
        tape.checkpointed(steps, |tape, _| {
            tape.parallel_for("change", interior(u), kernel!(|at| change[at] = rate[at] * curvature(&now, at)))?;
            tape.parallel_for("update", interior(u), kernel!(|at| now[at] += change[at]))
        })?;
        Ok(now)
    })
}

/// A field that stays on its device between calls.
#[pyclass]
struct Plate {
    u: Array<f64, 2>,
}

#[pymethods]
impl Plate {
    #[new]
    fn new(u: In<f64, 2>) -> PyResult<Plate> {
        run!(|q, u| {
            let mut own = Array::zeros(q, "plate", row_major(u.shape()))?;
            own.copy_from(u)?;
            Ok(Plate { u: own })
        })
    }

    #[pyo3(signature = (rate, steps = 1))]
    fn advance(&mut self, rate: f64, steps: usize) -> PyResult<()> {
        run!(on self.u.device(), |q| take_steps(q, &mut self.u, rate, steps))
    }

    fn copy_to(&self, out: InOut<f64, 2>) -> PyResult<()> {
        run!(|_, out| Ok(out.copy_from(&self.u)?))
    }
}

#[pymodule]
mod heat {
    #[pymodule_export]
    use super::{Plate, diffuse, evolve, laplacian};
}
