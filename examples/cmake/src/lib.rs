//! One kernel for C, C++ and Fortran. `smoothing.h` declares these functions, and says what their callers must see to.

#![allow(clippy::missing_safety_doc, reason = "the header has the contract")]

use granum::{Import, ImportMut, c_status, prelude::*};
use std::ffi::{CStr, c_char, c_int, c_void};

/// Plain Granum, which knows nothing of its callers.
fn smooth(q: &Queue, to: &mut View<f64, 2>, from: &View<f64, 2>) -> granum::Result<()> {
    let interior = to.shape().map(|extent| 1..extent.max(2) - 1);
    let kernel = kernel!(|[i, j]: [usize; 2]| {
        to[[i, j]] = 0.25 * (from[[i - 1, j]] + from[[i + 1, j]] + from[[i, j - 1]] + from[[i, j + 1]]);
    });
    q.parallel_for("smooth", interior, kernel)
}

#[repr(C)]
pub struct Matrix {
    start: *mut f64,
    shape: [usize; 2],
    strides: [isize; 2],
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn smoothing_apply(
    queue: Option<&Queue>,
    to: &Matrix,
    from: &Matrix,
    message: *mut c_char,
    capacity: usize,
) -> c_int {
    // SAFETY: the header asks this of the caller.
    unsafe {
        c_status(message, capacity, || {
            let q = queue.ok_or("the queue is null; open one with smoothing_open")?;
            let mut to = ImportMut::from_raw_parts(q, "to", to.shape, to.strides, to.start)?;
            let from = Import::from_raw_parts(q, "from", from.shape, from.strides, from.start)?;
            smooth(q, &mut to, &from)?;
            Ok(q.settle()?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn smoothing_open(
    queue: &mut *mut Queue,
    device: *const c_char,
    stream: *mut c_void,
    message: *mut c_char,
    capacity: usize,
) -> c_int {
    *queue = std::ptr::null_mut();
    // SAFETY: the header asks this of the caller.
    unsafe {
        c_status(message, capacity, || {
            let device = CStr::from_ptr(device).to_str()?.parse()?;
            *queue = Box::into_raw(Box::new(Queue::from_stream(&device, stream)?));
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn smoothing_close(queue: Option<Box<Queue>>) {
    drop(queue);
}
