//! The border to C, C++ and Fortran, which neither an `Err` nor a panic can cross.

use crate::error::{Error, ErrorKind};
use std::ffi::{c_char, c_int};
use std::panic::{self, AssertUnwindSafe};

/// The status of an error that is not Granum's.
const OTHER_ERROR: c_int = 100;
const PANIC: c_int = 101;

impl ErrorKind {
    /// The status that [`c_status`] gives for this kind. It never changes.
    pub const fn code(self) -> c_int {
        match self {
            ErrorKind::InvalidInput => 1,
            ErrorKind::Unavailable => 2,
            ErrorKind::OutOfMemory => 3,
            ErrorKind::Fault => 4,
            ErrorKind::Race => 5,
            ErrorKind::Unsupported => 6,
            ErrorKind::Io => 7,
            ErrorKind::Driver => 8,
            ErrorKind::Interrupted => 9,
            ErrorKind::Numerical => 10,
        }
    }
}

/// Runs the body of an `extern "C"` function, and turns its outcome into a status and a message.
///
/// The status is 0 for `Ok`, the [code](ErrorKind::code) of an [`Error`], 100 for any other error, and 101 for a panic.
/// The message is UTF-8, is cut to fit, and ends with a zero byte. After `Ok` it is empty.
///
/// ```
/// # use granum::prelude::*;
/// # use std::ffi::CStr;
/// let mut message = [0; 200];
/// // SAFETY: the buffer has this length.
/// let status = unsafe { granum::c_status(message.as_mut_ptr(), 200, || Ok(drop("abacus".parse::<Device>()?))) };
/// assert_eq!(status, granum::ErrorKind::InvalidInput.code());
/// // SAFETY: the message ends with a zero.
/// assert!(unsafe { CStr::from_ptr(message.as_ptr()) }.to_string_lossy().contains("abacus"));
/// ```
///
/// # Safety
/// `message` must be null, or have room for `capacity` bytes.
pub unsafe fn c_status(
    message: *mut c_char,
    capacity: usize,
    body: impl FnOnce() -> Result<(), Box<dyn std::error::Error>>,
) -> c_int {
    let described = |error: Box<dyn std::error::Error>| {
        (error.downcast_ref::<Error>().map_or(OTHER_ERROR, |error| error.kind().code()), error.to_string())
    };
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| body().map_or_else(described, |()| (0, String::new()))));
    let (status, text) = outcome.unwrap_or_else(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let text = formatted.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        (PANIC, format!("Rust code panicked: {text}"))
    });
    if !message.is_null() && capacity > 0 {
        let len = text.floor_char_boundary(capacity - 1);
        // SAFETY: the text and its zero fit the caller's room.
        unsafe {
            message.copy_from_nonoverlapping(text.as_ptr().cast(), len);
            message.add(len).write(0);
        }
    }
    status
}
