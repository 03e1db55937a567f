//! The one error type.

use std::{fmt, sync::Arc};

/// The result of a call that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call or a kernel failed. Its text names what was wrong, and where.
#[derive(Clone)]
pub struct Error(Arc<(ErrorKind, String)>);

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or a setting is wrong. Nothing was changed.
    InvalidInput,
    /// The device is absent, or so is the software that it needs.
    Unavailable,
    /// The device or the host has too little memory.
    OutOfMemory,
    /// A kernel used a bad index, divided by zero, missed a barrier or panicked. The queue still works.
    Fault,
    /// Two threads of a kernel used one element with nothing to order them, and at least one changed it. A race that is
    /// certain is reported before the launch, on every device. The `check` device finds the others, as it does a fault.
    Race,
    /// A kernel does something that would not mean the same on every device, or needs what its device lacks.
    Unsupported,
    /// A file cannot be read or written.
    Io,
    /// The device or its compiler failed. The queue may be unusable.
    Driver,
    /// The queue was [told to stop](crate::Queue::interrupt_when), and did not make a launch.
    Interrupted,
    /// The arithmetic has failed: a matrix is singular, a number is not finite, or a solver has broken down or has not
    /// converged.
    Numerical,
}

impl Error {
    /// An error of a library or a program that builds on Granum, so that it can return the same [`Result`].
    pub fn new(kind: ErrorKind, text: impl Into<String>) -> Error {
        Error(Arc::new((kind, text.into())))
    }

    pub(crate) fn invalid(text: impl Into<String>) -> Error {
        Error::new(ErrorKind::InvalidInput, text)
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

/// Unescaped, because this is what a `main` that returns the error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}
