//! Any device with OpenCL 1.2 or later. The loader of its drivers is found at run time, so building needs none.

mod card;
mod context;
mod module;
mod stream;

pub(crate) use card::CARDS;
pub(crate) use stream::Stream;

use crate::{Error, ErrorKind};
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
