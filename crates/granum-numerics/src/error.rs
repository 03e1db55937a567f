//! The errors that all modules make.

use granum::{Error, ErrorKind};

/// An argument is wrong, and nothing has been changed.
pub(crate) fn invalid(text: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, text)
}

/// The arithmetic has failed.
pub(crate) fn numerical(text: impl Into<String>) -> Error {
    Error::new(ErrorKind::Numerical, text)
}
