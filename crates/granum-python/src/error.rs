//! Errors of Granum, as exceptions of Python.

use granum::ErrorKind;
use pyo3::PyErr;
use pyo3::exceptions::{
    PyArithmeticError, PyKeyboardInterrupt, PyMemoryError, PyOSError, PyRuntimeError, PyValueError,
};
use std::fmt;

/// What the body of [`run!`](crate::run) gives.
pub type Result<T> = std::result::Result<T, Exception>;

/// An exception. `?` makes one of a [`granum::Error`], an I/O error or a [`PyErr`], and a `PyErr` of it.
///
/// | [`ErrorKind`] | Exception |
/// |---|---|
/// | `InvalidInput` | `ValueError` |
/// | `OutOfMemory` | `MemoryError` |
/// | `Io` | `OSError` |
/// | `Interrupted` | `KeyboardInterrupt` |
/// | `Numerical` | `ArithmeticError` |
/// | `Fault`, `Race` and the others | `RuntimeError` |
///
/// All are built into Python, so that `multiprocessing` can send them back.
#[derive(Debug)]
pub struct Exception(PyErr);

impl From<granum::Error> for Exception {
    fn from(error: granum::Error) -> Exception {
        let text = error.to_string();
        Exception(match error.kind() {
            ErrorKind::InvalidInput => PyValueError::new_err(text),
            ErrorKind::OutOfMemory => PyMemoryError::new_err(text),
            ErrorKind::Io => PyOSError::new_err(text),
            ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(text),
            ErrorKind::Numerical => PyArithmeticError::new_err(text),
            _ => PyRuntimeError::new_err(text),
        })
    }
}

impl From<std::io::Error> for Exception {
    fn from(error: std::io::Error) -> Exception {
        Exception(error.into())
    }
}

impl From<PyErr> for Exception {
    fn from(exception: PyErr) -> Exception {
        Exception(exception)
    }
}

impl From<Exception> for PyErr {
    fn from(error: Exception) -> PyErr {
        error.0
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Exception {}
