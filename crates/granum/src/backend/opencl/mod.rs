//! Any device with OpenCL 1.2 or later. The loader of its drivers is found at run time, so building needs none.

mod card;
mod context;
mod event;
mod module;
mod stream;

pub(crate) use card::CARDS;
pub(crate) use stream::Stream;

use crate::backend::gpu::card::WATCHDOG;
use crate::error::{Error, ErrorKind};
use opencl3::error_codes::{self as code, ClError};

fn failed(error: impl Into<ClError>) -> Error {
    let error = error.into();
    let kind = match error.0 {
        code::CL_MEM_OBJECT_ALLOCATION_FAILURE | code::CL_OUT_OF_HOST_MEMORY | code::CL_INVALID_BUFFER_SIZE => {
            ErrorKind::OutOfMemory
        }
        _ => ErrorKind::Driver,
    };
    Error::new(kind, format!("the OpenCL driver failed with {error}"))
}

/// As [`failed`], for a wait. OpenCL has no code for a kernel that ran out of time, and drivers give one of these.
fn failed_wait(error: impl Into<ClError>) -> Error {
    match error.into() {
        error @ ClError(
            code::CL_OUT_OF_RESOURCES
            | code::CL_INVALID_COMMAND_QUEUE
            | code::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        ) => Error::new(ErrorKind::Driver, format!("{}; one cause is that {WATCHDOG}", failed(error))),
        error => failed(error),
    }
}
