//! What DLPack does not tell about the arrays of each library.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyType};
use pyo3::{intern, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Library {
    NumPy,
    PyTorch,
    CuPy,
    Jax,
}

impl Library {
    /// That of the array's class, or of one that it derives from.
    pub fn of(array: &Bound<PyAny>) -> PyResult<Option<Library>> {
        // Most programs have one class, and reading its names takes a tenth of a call.
        static FIRST: PyOnceLock<(Py<PyType>, Option<Library>)> = PyOnceLock::new();
        let class = array.get_type();
        let (first, library) =
            FIRST.get_or_try_init(array.py(), || PyResult::Ok((class.clone().unbind(), Library::of_class(&class)?)))?;
        if class.is(first) { Ok(*library) } else { Library::of_class(&class) }
    }

    fn of_class(class: &Bound<PyType>) -> PyResult<Option<Library>> {
        for class in class.mro() {
            let module = class.getattr(intern!(class.py(), "__module__"))?;
            let Ok(module) = module.cast::<PyString>() else { continue };
            return Ok(Some(match module.to_cow()?.split('.').next() {
                Some("numpy") => Library::NumPy,
                Some("torch") => Library::PyTorch,
                Some("cupy") => Library::CuPy,
                Some("jax" | "jaxlib") => Library::Jax,
                _ => continue,
            }));
        }
        Ok(None)
    }

    /// The module that has `from_dlpack`.
    pub fn module(self) -> &'static str {
        match self {
            Library::NumPy => "numpy",
            Library::PyTorch => "torch",
            Library::CuPy => "cupy",
            Library::Jax => "jax.numpy",
        }
    }

    /// Follows an error about a type.
    pub fn advice_on_types(self) -> &'static str {
        match self {
            Library::Jax => ". JAX has numbers of 64 bits only after `jax.config.update(\"jax_enable_x64\", True)`",
            _ => "",
        }
    }

    /// The array to import. This fails if its memory is not all there is to it, or is not to be written.
    pub fn admit<'py>(self, label: &str, array: &Bound<'py, PyAny>, writes: bool) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Library::NumPy if is_masked(array)? => {
                let problem = format!("{label:?} has a mask, which the kernels would not see");
                Err(PyTypeError::new_err(format!("{problem}; pass its `.filled(..)`, or its `.data` and its `.mask`")))
            }
            Library::Jax if writes => {
                let problem = format!("{label:?} is an array of JAX, which never changes, and would be written");
                Err(PyTypeError::new_err(format!("{problem}; call a function that returns a new array")))
            }
            Library::PyTorch => admit_tensor(label, array, writes),
            _ => Ok(array.clone()),
        }
    }
}

fn is_masked(array: &Bound<PyAny>) -> PyResult<bool> {
    static PLAIN: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static MASKED: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = array.py();
    // Most programs never import the module of masks.
    Ok(!array.is_exact_instance(PLAIN.import(py, "numpy", "ndarray")?)
        && array.is_instance(MASKED.import(py, "numpy.ma", "MaskedArray")?)?)
}

/// PyTorch shares a tensor's memory whatever its state.
fn admit_tensor<'py>(label: &str, tensor: &Bound<'py, PyAny>, writes: bool) -> PyResult<Bound<'py, PyAny>> {
    static IS_RECORDING: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static NOTE_CHANGE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = tensor.py();
    let refusal = |problem, remedy| Err(PyValueError::new_err(format!("{label:?} {problem}; pass its `.{remedy}()`")));
    if tensor.call_method0(intern!(py, "is_conj"))?.is_truthy()? {
        return refusal("is conjugated without its memory", "resolve_conj");
    } else if tensor.call_method0(intern!(py, "is_neg"))?.is_truthy()? {
        return refusal("is negated without its memory", "resolve_neg");
    }
    let has_gradient = tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()?;
    if has_gradient && IS_RECORDING.import(py, "torch", "is_grad_enabled")?.call0()?.is_truthy()? {
        return refusal("requires a gradient, which would not pass through the kernels", "detach");
    } else if writes {
        // A backward pass that needs the old values then fails, as it does after PyTorch's own writes.
        NOTE_CHANGE.import(py, "torch.autograd.graph", "increment_version")?.call1((tensor,))?;
    }
    if has_gradient { tensor.call_method0(intern!(py, "detach")) } else { Ok(tensor.clone()) }
}
