//! What DLPack does not tell about the arrays of each library.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::types::PyString;
use pyo3::{intern, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Library {
    NumPy,
    PyTorch,
    CuPy,
    Jax,
}

/// PyTorch's quick way to share a tensor passes over these: the attribute, the problem and the remedy.
const PYTORCH_STATES: [(&str, &str, &str); 3] = [
    ("requires_grad", "requires a gradient, which would not pass through the kernels", "detach"),
    ("is_conj", "is conjugated without its memory", "resolve_conj"),
    ("is_neg", "is negated without its memory", "resolve_neg"),
];

impl Library {
    /// That of the array's class, or of one that it derives from.
    pub fn of(array: &Bound<PyAny>) -> PyResult<Option<Library>> {
        for class in array.get_type().mro() {
            let module = class.getattr(intern!(array.py(), "__module__"))?;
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

    /// Fails if the array's memory does not hold its values, or is not to be written.
    pub fn admit(self, label: &str, array: &Bound<PyAny>, writes: bool) -> PyResult<()> {
        if self == Library::Jax && writes {
            let problem = format!("{label:?} is an array of JAX, which never changes, and would be written");
            return Err(PyTypeError::new_err(format!("{problem}; call a function that returns a new array")));
        } else if self == Library::PyTorch {
            for (attribute, problem, remedy) in PYTORCH_STATES {
                let state = array.getattr(attribute)?;
                if if state.is_callable() { state.call0()? } else { state }.is_truthy()? {
                    return Err(PyValueError::new_err(format!("{label:?} {problem}; pass its `.{remedy}()`")));
                }
            }
        }
        Ok(())
    }
}
