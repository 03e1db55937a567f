//! Errors of Granum, as exceptions of Python.

use granum::ErrorKind;
use pyo3::PyErr;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use std::fmt;

/// What the body of [`run!`](crate::run) gives.
pub type Result<T> = std::result::Result<T, Error>;

/// An exception. `?` makes one of a [`granum::Error`] or a [`PyErr`].
///
/// | [`ErrorKind`] | Exception |
/// |---|---|
/// | `InvalidInput` | `ValueError` |
/// | `OutOfMemory` | `MemoryError` |
/// | `Io` | `OSError` |
/// | `Interrupted` | `KeyboardInterrupt` |
/// | `Fault`, `Race` and the others | `RuntimeError` |
///
/// All are built into Python, so that `multiprocessing` can send them back.
#[derive(Debug)]
pub struct Error(PyErr);

impl From<granum::Error> for Error {
    fn from(error: granum::Error) -> Error {
        let text = error.to_string();
        Error(match error.kind() {
            ErrorKind::InvalidInput => PyValueError::new_err(text),
            ErrorKind::OutOfMemory => PyMemoryError::new_err(text),
            ErrorKind::Io => PyOSError::new_err(text),
            ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(text),
            _ => PyRuntimeError::new_err(text),
        })
    }
}

impl From<PyErr> for Error {
    fn from(exception: PyErr) -> Error {
        Error(exception)
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> PyErr {
        error.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
