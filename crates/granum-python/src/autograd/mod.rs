//! Functions with a tape, which PyTorch differentiates.
//!
//! A tape must stay on its thread, and PyTorch runs the backward pass of a GPU on another. So no tape outlives a call:
//! PyTorch saves the inputs, and each derivative records the body again. `function.py` is the side of PyTorch.

mod arrays;

use crate::call::{Arguments, Call};
use crate::error::Result;
use crate::library::Library;
use arrays::{Arrays, Inputs, Objects, Outputs, Results, Sweep};
use granum::Tape;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use std::ffi::CString;
use std::marker::PhantomData;

/// What [`differentiable!`](crate::differentiable) calls.
pub fn differentiable<I: Inputs, O: Outputs>(
    inputs: I,
    labels: &'static [&'static str],
    body: impl for<'t> Fn(&mut Tape<'t>, &'t I::Arrays) -> Result<O> + Send + Sync + 'static,
) -> PyResult<Py<PyAny>> {
    Python::attach(|py| {
        let inputs = inputs.into_objects();
        let body = Body(Box::new(Typed { body, labels, types: PhantomData::<fn(I::Arrays) -> O> }));
        let libraries = inputs.iter().map(|input| Library::of(input.bind(py))).collect::<PyResult<Vec<_>>>()?;
        let results = if libraries.contains(&Some(Library::PyTorch)) {
            pytorch_function(py)?.call1((body, inputs))?.extract()?
        } else {
            body.run(py, inputs)?
        };
        let results = PyTuple::new(py, results)?;
        Ok(if O::IS_TUPLE { results.into_any() } else { results.get_item(0)? }.unbind())
    })
}

fn pytorch_function(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static APPLY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let define = || {
        // Each extension has its own, whatever the version of this crate in the others.
        let globals = PyDict::new(py);
        globals.set_item("__name__", "granum")?;
        py.run(&CString::new(include_str!("function.py"))?, Some(&globals), None)?;
        globals.as_any().get_item("apply").map(Bound::unbind)
    };
    Ok(APPLY.get_or_try_init(py, define)?.bind(py))
}

/// The body of a function, for `function.py`. A seed is a gradient of a result or a tangent of an input, and `wanted`
/// says which arrays on the other side need a derivative.
#[pyclass(frozen, module = "granum")]
struct Body(Box<dyn AnyBody>);

#[pymethods]
impl Body {
    fn run(&self, py: Python, inputs: Vec<Py<PyAny>>) -> PyResult<Objects> {
        self.0.call(py, inputs, Task::Run)
    }

    fn backward(&self, py: Python, inputs: Vec<Py<PyAny>>, seeds: Objects, wanted: Vec<bool>) -> PyResult<Objects> {
        self.0.call(py, inputs, Task::Backward { seeds, wanted })
    }

    fn forward(&self, py: Python, inputs: Vec<Py<PyAny>>, seeds: Objects, wanted: Vec<bool>) -> PyResult<Objects> {
        self.0.call(py, inputs, Task::Forward { seeds, wanted })
    }
}

enum Task {
    Run,
    Backward { seeds: Objects, wanted: Vec<bool> },
    Forward { seeds: Objects, wanted: Vec<bool> },
}

trait AnyBody: Send + Sync {
    fn call(&self, py: Python, inputs: Vec<Py<PyAny>>, task: Task) -> PyResult<Objects>;
}

struct Typed<F, I, O> {
    body: F,
    labels: &'static [&'static str],
    types: PhantomData<fn(I) -> O>,
}

impl<F, I: Arrays, O: Outputs> AnyBody for Typed<F, I, O>
where
    F: for<'t> Fn(&mut Tape<'t>, &'t I) -> Result<O> + Send + Sync,
{
    fn call(&self, py: Python, inputs: Vec<Py<PyAny>>, task: Task) -> PyResult<Objects> {
        let inputs: Objects = inputs.into_iter().map(Some).collect();
        let tangents = if let Task::Forward { seeds, .. } = &task { &seeds[..] } else { &[] };
        let gradients = if let Task::Backward { seeds, .. } = &task { &seeds[..] } else { &[] };
        let mut arguments = Arguments::new(py, None)?;
        let mut inputs = I::lend(&inputs, |k| self.labels[k].into(), &mut arguments)?;
        let mut tangents = I::lend(tangents, |k| format!("the tangent of {}", self.labels[k]), &mut arguments)?;
        let mut gradients = O::Arrays::lend(gradients, |k| format!("the gradient of result {k}"), &mut arguments)?;

        let results = arguments.run(|call| -> Result<Results> {
            // A tape would copy an import for each launch that needs it, and takes no derivative by a broadcast.
            let inputs = I::complete(I::copy(&mut inputs, call)?)?;
            let tangents = I::copy(&mut tangents, call)?;
            let gradients = O::Arrays::copy(&mut gradients, call)?;
            call.run(|call: &Call| {
                let mut tape = Tape::new(call);
                let outputs = (self.body)(&mut tape, &inputs)?.into_arrays();
                Ok(match &task {
                    Task::Run => O::Arrays::deliver(outputs.into_options(), call),
                    Task::Backward { wanted, .. } => {
                        let sweep = outputs.seed(Sweep::Backward(&tape, None), &gradients)?;
                        I::deliver(inputs.derive(&sweep, wanted)?, call)
                    }
                    Task::Forward { wanted, .. } => {
                        let sweep = inputs.seed(Sweep::Forward(&tape, None), &tangents)?;
                        O::Arrays::deliver(outputs.derive(&sweep, wanted)?, call)
                    }
                })
            })
        })?;
        results.into_iter().map(|result| result.map(|convert| convert(py)).transpose()).collect()
    }
}
