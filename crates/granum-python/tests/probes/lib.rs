//! Small functions that show the tests in Python what Granum sees.

use granum::{Graph, prelude::*};
use granum_python::{In, InOut, Out, differentiable, run};
use pyo3::prelude::*;

#[pymodule]
mod probes {
    use super::*;

    #[pyfunction]
    fn axpy(a: f32, x: In<f32, 2>, y: InOut<f32, 2>) -> PyResult<()> {
        run!(|q, x, y| Ok(q.parallel_for("axpy", y.indices(), kernel!(|at| y[at] += a * x[at]))?))
    }

    #[pyfunction]
    fn dot(x: In<f32, 2>, y: In<f32, 2>) -> PyResult<f32> {
        run!(|q, x, y| Ok(q.parallel_reduce("dot", x.indices(), Sum, kernel!(|at| x[at] * y[at]))?))
    }

    /// The device of the kernels, and the address that they see.
    #[pyfunction]
    fn whereabouts(x: In<f32, 2>) -> PyResult<(String, usize)> {
        run!(|q, x| Ok((q.device().to_string(), x.as_ptr().addr())))
    }

    /// Two results, of which the first is column-major and has the given address.
    #[pyfunction]
    fn doubled_and_signs(x: In<f32, 2>) -> PyResult<(Out<f32, 2>, usize, Out<bool, 2>)> {
        run!(|q, x| {
            let doubled = Array::from_fn(q, "doubled", column_major(x.shape()), kernel!(|at| 2.0 * x[at]))?;
            let signs = Array::from_fn(q, "signs", row_major(x.shape()), kernel!(|at| x[at] < 0.0))?;
            let address = doubled.as_ptr().addr();
            Ok((q.output(doubled), address, q.output(signs)))
        })
    }

    #[pyfunction]
    fn count(n: usize) -> PyResult<Out<i64, 1>> {
        run!(|q| Ok(q.output(Array::from_fn(q, "count", [n], kernel!(|[i]| i as i64))?)))
    }

    #[pyfunction]
    fn rotated(points: In<[f32; 3], 1>) -> PyResult<Out<[f32; 3], 1>> {
        run!(|q, points| {
            let rotate = kernel!(|[i]: [usize; 1]| [points[i][1], points[i][2], points[i][0]]);
            Ok(q.output(Array::from_fn(q, "rotated", points.shape(), rotate)?))
        })
    }

    #[pyfunction]
    #[pyo3(signature = (targets, source = None))]
    fn fill_all(targets: Vec<InOut<i32, 1>>, source: Option<In<i32, 0>>) -> PyResult<()> {
        run!(|_, targets, source| {
            let value = source.map_or(Ok(-1), View::get)?;
            Ok(targets.into_iter().try_for_each(|target| target.fill(value))?)
        })
    }

    #[pyfunction]
    fn takes_single_floats(x: &Bound<PyAny>) -> bool {
        In::<f32, 2>::fits(x)
    }

    /// The number of elements that are true in both masks.
    #[pyfunction]
    fn count_both(masks: [In<bool, 1>; 2]) -> PyResult<(Out<u64, 0>, usize)> {
        let len = run!(|_, masks| Ok(masks[0].len()))?;
        run!(|q, masks| {
            let mut count = Array::zeros(q, "count", [])?;
            let both = kernel!(|i: usize| u64::from(masks[0][i] & masks[1][i]));
            q.parallel_reduce_into("both", 0..len, Sum, &mut count, both)?;
            Ok((q.output(count), len))
        })
    }

    /// Picks and weighs points. It gives those, the sum of their products, and how many lie to the right.
    #[pyfunction]
    fn picked(points: In<[f64; 2], 1>, picks: In<i64, 1>, weight: In<f64, 0>) -> PyResult<Py<PyAny>> {
        differentiable!(|tape, points, picks, weight| {
            let mut picked = Array::<[f64; 2], 1>::zeros(tape.queue(), "picked", picks.shape())?;
            let mut total = Array::zeros(tape.queue(), "total", [])?;
            let mut count = Array::zeros(tape.queue(), "count", [])?;
            let pick = kernel!(|i: usize| {
                let [x, y] = points[picks[i] as usize];
                picked[i] = [weight[[]] * x, y.sin()];
                x * y
            });
            tape.parallel_reduce_into("pick", 0..picks.len(), Sum, &mut total, pick)?;
            let is_right = kernel!(|i: usize| i64::from(picked[i][0] > 0.0));
            tape.parallel_reduce_into("count", 0..picks.len(), Sum, &mut count, is_right)?;
            Ok((picked, total, count))
        })
    }

    /// Forgets to launch on the tape.
    #[pyfunction]
    fn squared_on_the_queue(x: In<f64, 1>) -> PyResult<Py<PyAny>> {
        differentiable!(|tape, x| Ok(Array::from_fn(tape.queue(), "squares", x.shape(), kernel!(|at| x[at] * x[at]))?))
    }

    /// Waits for nothing itself, so on a GPU its fault comes late.
    #[pyfunction]
    #[pyo3(signature = (counts, bins, then_panic = false))]
    fn tally(counts: InOut<i32, 1>, bins: In<i32, 1>, then_panic: bool) -> PyResult<()> {
        run!(|q, counts, bins| {
            let launched = q.parallel_for("tally", 0..bins.len(), kernel!(|i| counts[bins[i] as usize] += 1));
            assert!(!then_panic, "the body gives up");
            Ok(launched?)
        })
    }

    /// Counts up until it is interrupted, which it does not pass on.
    #[pyfunction]
    fn count_forever(counter: InOut<i64, 1>, in_graph: bool) -> PyResult<()> {
        run!(|q, counter| {
            if in_graph {
                let mut graph = Graph::new(q);
                graph.parallel_for("count", 0..1, kernel!(|i| counter[i] += 1))?;
                graph.repeat(usize::MAX, &mut *counter).ok();
            }
            while q.parallel_for("count", 0..1, kernel!(|i| counter[i] += 1)).is_ok() {}
            Ok(())
        })
    }
}
