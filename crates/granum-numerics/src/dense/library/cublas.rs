//! cuBLAS, if it can be loaded. It takes column-major matrices, and a row-major one as the transpose of such a one.

#![allow(unsafe_code)]

use super::is_type;
use crate::dense::operand::{Operand, Triangle, Triangular, axes};
use crate::dense::tiles::{Factors, Region};
use crate::dense::triangular::Action;
use crate::scalar::Scalar;
use cudarc::cublas::sys::{self, cublasHandle_t, cublasStatus_t};
use cudarc::cublas::sys::{cublasDiagType_t::*, cublasFillMode_t::*, cublasOperation_t::*, cublasSideMode_t::*};
use cudarc::cublas::{result, result::CublasError};
use granum::{Error, ErrorKind, Foreign, Queue, Result, View};
use num_complex::Complex;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{ffi::c_int, ptr};

/// The number of the queue's card, if that is NVIDIA's and cuBLAS is there.
pub fn card(q: &Queue) -> Option<usize> {
    // SAFETY: loading cuBLAS runs only its initialisers.
    static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
    q.device().to_string().strip_prefix("cuda:")?.parse().ok().filter(|_| *IS_PRESENT)
}

/// It stays with one stream, because the work of two must not share its workspace.
struct Handle {
    card: usize,
    stream: usize,
    raw: cublasHandle_t,
}

// SAFETY: any thread may use a handle, and this one has a single owner.
unsafe impl Send for Handle {}

/// Making a handle takes milliseconds, so those that are not in use wait here, the last used last.
static IDLE: Mutex<Vec<Handle>> = Mutex::new(Vec::new());
/// Nothing tells when a stream has gone, so beyond this many for a card, the oldest is destroyed.
const MOST_IDLE: usize = 16;

/// Makes `call` with a handle for the stream. A new handle's mode of arithmetic never rounds to TF32.
fn with_handle(foreign: &Foreign, card: usize, call: impl FnOnce(cublasHandle_t) -> cublasStatus_t) -> Result<bool> {
    let failed = |CublasError(status)| {
        let is_full = status == cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED;
        let kind = if is_full { ErrorKind::OutOfMemory } else { ErrorKind::Driver };
        Error::new(kind, format!("cuBLAS failed on cuda:{card} with {status:?}; `Engine::Kernels` does without it"))
    };
    let idle = || IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    let take = |choose: &dyn Fn(&[Handle]) -> Option<usize>| {
        let mut idle = idle();
        choose(&idle).map(|position| idle.remove(position))
    };
    let stream = foreign.stream() as usize;
    let handle = match take(&|idle| idle.iter().position(|handle| (handle.card, handle.stream) == (card, stream))) {
        Some(handle) => handle,
        None => {
            let on_card = |idle: &[Handle]| idle.iter().filter(|handle| handle.card == card).count();
            if let Some(oldest) =
                take(&|idle| idle.iter().position(|handle| handle.card == card).filter(|_| on_card(idle) >= MOST_IDLE))
            {
                // SAFETY: nobody else has the handle, and its card is current. cuBLAS waits for the card's work.
                unsafe { result::destroy_handle(oldest.raw) }.map_err(failed)?;
            }
            Handle { card, stream, raw: result::create_handle().map_err(failed)? }
        }
    };
    // SAFETY: the handle was made for this card, and the stream lasts as long as the queue.
    let outcome = unsafe { result::set_stream(handle.raw, foreign.stream().cast()) };
    let outcome = outcome.and_then(|()| call(handle.raw).result());
    idle().push(handle);
    outcome.map(|()| true).map_err(failed)
}

/// Calls the one of four functions that is for `$scalar`, which `is_known`.
macro_rules! call {
    ($scalar:ty, [$single:ident, $double:ident, $complex:ident, $double_complex:ident] $arguments:tt) => {
        match (<$scalar>::IS_COMPLEX, size_of::<<$scalar as Scalar>::Real>()) {
            (false, 4) => sys::$single $arguments,
            (false, _) => sys::$double $arguments,
            (true, 4) => sys::$complex $arguments,
            (true, _) => sys::$double_complex $arguments,
        }
    };
}

fn is_known<T: Scalar>() -> bool {
    is_type!(T, f32) || is_type!(T, f64) || is_type!(T, Complex<f32>) || is_type!(T, Complex<f64>)
}

/// A factor as cuBLAS reads it, which aligns a complex number to its whole size.
#[repr(C, align(16))]
struct Aligned<T>(T);

fn address<T, U>(factor: &Aligned<T>) -> *const U {
    ptr::from_ref(factor).cast()
}

/// The distance between the columns, if cuBLAS can take the view as it is.
fn leading_dimension<T: Scalar>(view: &View<T, 2>) -> Option<c_int> {
    let [rows, columns] = view.shape();
    let [down, across] = view.strides();
    let across = if columns == 1 { rows } else { across };
    let is_aligned = view.as_ptr().addr().is_multiple_of(size_of::<T>());
    let fits = (rows == 1 || down == 1) && across >= rows && is_aligned && c_int::try_from(columns).is_ok();
    c_int::try_from(across).ok().filter(|_| fits)
}

/// Whether cuBLAS must work on the transpose of an output, and the leading dimension of what it works on.
fn output<T: Scalar>(view: &View<T, 2>) -> Option<(bool, c_int)> {
    [false, true].into_iter().find_map(|flips| Some((flips, leading_dimension(&view.permuted(axes(flips)))?)))
}

/// cuBLAS can conjugate only what it transposes.
fn input<T: Scalar>(a: Operand<T>) -> Option<(sys::cublasOperation_t, c_int)> {
    let plain = leading_dimension(&a.view()).filter(|_| !a.is_conjugated).map(|leading| (CUBLAS_OP_N, leading));
    let operation = if a.is_conjugated { CUBLAS_OP_C } else { CUBLAS_OP_T };
    plain.or_else(|| Some((operation, leading_dimension(&a.transposed().view())?)))
}

fn fill_mode(triangle: Triangle, flips: bool) -> sys::cublasFillMode_t {
    if (triangle == Triangle::Lower) != flips { CUBLAS_FILL_MODE_LOWER } else { CUBLAS_FILL_MODE_UPPER }
}

pub fn product<T: Scalar>(
    q: &Queue,
    card: usize,
    c: &mut View<T, 2>,
    region: Region,
    factors: Factors<T>,
    a: Operand<T>,
    b: Operand<T>,
) -> Result<bool> {
    let Some((flips, ldc)) = output(c).filter(|_| is_known::<T>()) else { return Ok(false) };
    let [a, b] = if flips { [b.transposed(), a.transposed()] } else { [a, b] };
    let Some((op_a, lda)) = input(a) else { return Ok(false) };
    let Some((op_b, ldb)) = input(b) else { return Ok(false) };
    // A rank-k update transposes with conjugation if and only if it is Hermitian.
    if region.triangle().is_some() && op_a != CUBLAS_OP_N && (op_a == CUBLAS_OP_C) != region.is_hermitian {
        return Ok(false);
    }
    let [m, k] = a.shape().map(|extent| extent as c_int);
    let n = b.shape()[1] as c_int;
    let alpha = &Aligned(factors.alpha);
    let beta = &Aligned(factors.beta);
    let views = [a.view(), b.view()];
    q.foreign(|foreign| {
        let a = foreign.read(&views[0])?;
        let b = foreign.read(&views[1])?;
        let c = foreign.write(c)?;
        // SAFETY: the addresses are on the stream's card, and have the function's type. The shapes agree, and
        // `leading_dimension` has found that they describe the views. `herk` reads the factors' real parts, which lead.
        with_handle(foreign, card, |handle| unsafe {
            match region.triangle().map(|triangle| fill_mode(triangle, flips)) {
                None => call!(
                    T,
                    [cublasSgemm_v2, cublasDgemm_v2, cublasCgemm_v2, cublasZgemm_v2](
                        handle,
                        op_a,
                        op_b,
                        m,
                        n,
                        k,
                        address(alpha),
                        a.cast(),
                        lda,
                        b.cast(),
                        ldb,
                        address(beta),
                        c.cast(),
                        ldc
                    )
                ),
                Some(fill) if region.is_hermitian => call!(
                    T,
                    [cublasSsyrk_v2, cublasDsyrk_v2, cublasCherk_v2, cublasZherk_v2](
                        handle,
                        fill,
                        op_a,
                        n,
                        k,
                        address(alpha),
                        a.cast(),
                        lda,
                        address(beta),
                        c.cast(),
                        ldc
                    )
                ),
                Some(fill) => call!(
                    T,
                    [cublasSsyrk_v2, cublasDsyrk_v2, cublasCsyrk_v2, cublasZsyrk_v2](
                        handle,
                        fill,
                        op_a,
                        n,
                        k,
                        address(alpha),
                        a.cast(),
                        lda,
                        address(beta),
                        c.cast(),
                        ldc
                    )
                ),
            }
        })
    })
}

pub fn triangular<T: Scalar>(
    q: &Queue,
    card: usize,
    action: Action,
    b: &mut View<T, 2>,
    alpha: T,
    t: Triangular<T>,
) -> Result<bool> {
    let Some((flips, ldb)) = output(b).filter(|_| is_known::<T>()) else { return Ok(false) };
    let (side, t) = if flips { (CUBLAS_SIDE_RIGHT, t.transposed()) } else { (CUBLAS_SIDE_LEFT, t) };
    let Some((op, lda)) = input(t.matrix) else { return Ok(false) };
    let fill = fill_mode(t.triangle, op != CUBLAS_OP_N);
    let diagonal = if t.is_unit { CUBLAS_DIAG_UNIT } else { CUBLAS_DIAG_NON_UNIT };
    let [m, n] = axes(flips).map(|axis| b.extent(axis) as c_int);
    let alpha = &Aligned(alpha);
    let view = t.matrix.view();
    q.foreign(|foreign| {
        let a = foreign.read(&view)?;
        let b = foreign.write(b)?;
        // SAFETY: as in `product`. `trmm` may write its result over its input.
        with_handle(foreign, card, |handle| unsafe {
            match action {
                Action::Solve => call!(
                    T,
                    [cublasStrsm_v2, cublasDtrsm_v2, cublasCtrsm_v2, cublasZtrsm_v2](
                        handle,
                        side,
                        fill,
                        op,
                        diagonal,
                        m,
                        n,
                        address(alpha),
                        a.cast(),
                        lda,
                        b.cast(),
                        ldb
                    )
                ),
                Action::Multiply => call!(
                    T,
                    [cublasStrmm_v2, cublasDtrmm_v2, cublasCtrmm_v2, cublasZtrmm_v2](
                        handle,
                        side,
                        fill,
                        op,
                        diagonal,
                        m,
                        n,
                        address(alpha),
                        a.cast(),
                        lda,
                        b.cast(),
                        ldb,
                        b.cast(),
                        ldb
                    )
                ),
            }
        })
    })
}
