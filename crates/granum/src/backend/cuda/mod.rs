//! NVIDIA GPUs. The driver and NVRTC are loaded at run time, so building needs neither.

mod card;
mod context;
mod event;
mod graph;
mod nvrtc;
mod stream;

pub(crate) use card::CARDS;
pub(crate) use nvrtc::TOOLKIT;
pub(crate) use stream::Stream;

use crate::{Error, ErrorKind, Result};
use cudarc::driver::sys::CUresult;
use std::mem::MaybeUninit;

fn checked(status: CUresult) -> Result<()> {
    let kind = match status {
        CUresult::CUDA_SUCCESS => return Ok(()),
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        _ => ErrorKind::Driver,
    };
    Err(Error::new(kind, format!("the CUDA driver failed with {status:?}")))
}

/// What a call of the driver writes through its first parameter.
///
/// # Safety
/// `call` must write a value if it succeeds.
unsafe fn output<T>(call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    let mut value = MaybeUninit::uninit();
    // SAFETY: as the caller promises.
    checked(call(value.as_mut_ptr())).map(|()| unsafe { value.assume_init() })
}
