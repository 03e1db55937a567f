//! Elements that other threads may be using, reached one scalar at a time with relaxed atomics.
//!
//! Every function here needs a pointer that is valid for the access, to memory that no thread uses non-atomically
//! meanwhile. A scalar always has one width, so atomics of different sizes never overlap. An enum of several
//! scalars goes through [`wide_enum`].

#![allow(clippy::useless_conversion, reason = "one expression serves atomics of every width")]

use super::wide_enum;
use crate::language::Element;
use granum_ir::ir::Scalar;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

/// Evaluates `$body` with `$cell` as the atomic of the scalar's width at `$at`.
macro_rules! with_atomic {
    ($at:expr, $scalar:expr, |$cell:ident| $body:expr) => {
        with_atomic!($at, $scalar, |$cell| $body, 1 AtomicU8, 2 AtomicU16, 4 AtomicU32, _ AtomicU64)
    };
    ($at:expr, $scalar:expr, |$cell:ident| $body:expr, $($bytes:tt $atomic:ident),*) => {
        match $scalar.bytes() {
            $($bytes => {
                // SAFETY: the caller's pointer is valid, and aligned for this scalar.
                let $cell = unsafe { $atomic::from_ptr($at.cast()) };
                $body
            })*
        }
    };
}

/// The bits of the scalar at `at`, which no other thread may be writing.
#[inline(always)]
pub(super) unsafe fn get(at: *const u8, scalar: Scalar) -> u64 {
    // SAFETY: the caller's pointer is valid, and aligned for this scalar.
    unsafe {
        match scalar.bytes() {
            1 => at.read().into(),
            2 => at.cast::<u16>().read().into(),
            4 => at.cast::<u32>().read().into(),
            _ => at.cast::<u64>().read(),
        }
    }
}

/// Sets the scalar at `at`, which no other thread may be using.
#[inline(always)]
pub(super) unsafe fn set(at: *mut u8, scalar: Scalar, bits: u64) {
    // SAFETY: the caller's pointer is valid, and aligned for this scalar.
    unsafe {
        match scalar.bytes() {
            1 => at.write(bits as u8),
            2 => at.cast::<u16>().write(bits as u16),
            4 => at.cast::<u32>().write(bits as u32),
            _ => at.cast::<u64>().write(bits),
        }
    }
}

/// The scalar at `offset` in a value.
#[inline(always)]
pub(crate) fn part<T: Element>(value: &T, offset: usize, scalar: Scalar) -> u64 {
    // SAFETY: the callers pass what `T::scalars` gave them.
    unsafe { get(std::ptr::from_ref(value).cast::<u8>().add(offset), scalar) }
}

/// Builds an element without enums from the bits of each of its scalars, which must be valid ones.
#[inline(always)]
pub(crate) fn assemble<T: Element>(bits: impl FnMut(usize, Scalar) -> u64) -> T {
    assert!(!T::MAKEUP.holds_enum, "atomics and the `Scatter`s of kernels take no enums");
    // SAFETY: such an element consists of its scalars and padding.
    unsafe { with_scalars(bits).assume_init() }
}

/// An element in which only the scalars are set.
#[inline(always)]
fn with_scalars<T: Element>(mut bits: impl FnMut(usize, Scalar) -> u64) -> MaybeUninit<T> {
    let mut value = MaybeUninit::<T>::uninit();
    let start = value.as_mut_ptr().cast::<u8>();
    // SAFETY: the scalars lie within the value.
    T::scalars(
        0,
        &mut visitor(
            #[inline(always)]
            |offset, scalar| unsafe { set(start.add(offset), scalar, bits(offset, scalar)) },
        ),
    );
    value
}

/// The element of [`Array::zeros`](super::Array::zeros).
#[inline(always)]
pub(crate) fn zeroed<T: Element>() -> T {
    T::BLANK_ELEMENT
}

/// Turns zeroed memory into blank elements. For most types it is that already.
///
/// # Safety
/// There must be room for `len` elements in the host's memory, which nothing else uses meanwhile.
#[inline(always)]
pub(crate) unsafe fn make_blank<T: Element>(start: *mut T, len: usize) {
    if const { !T::MAKEUP.is_blank_zero } {
        // SAFETY: as the caller promises.
        (0..len).for_each(|position| unsafe { start.add(position).write(T::BLANK_ELEMENT) });
    }
}

#[inline(always)]
pub(crate) unsafe fn load<T: Element>(at: *mut T) -> T {
    let mut value = with_scalars::<T>(
        #[inline(always)]
        |offset, scalar| {
            let bits = with_atomic!(at.wrapping_byte_add(offset), scalar, |cell| u64::from(cell.load(Relaxed)));
            // Memory from another library may have any byte for `true`.
            if matches!(scalar, Scalar::Bool) { (bits != 0).into() } else { bits }
        },
    );
    // SAFETY: the caller's pointer is valid, and an element consists of its scalars, its wide enums and padding.
    unsafe {
        if const { T::MAKEUP.holds_enum } {
            wide_enum::load(at, value.as_mut_ptr());
        }
        value.assume_init()
    }
}

/// Stores the scalars of `new` that differ from those of `old`, or all of them. Leaving out one that is unchanged is
/// the same as storing it at the moment when `old` was loaded.
#[inline(always)]
pub(crate) unsafe fn store<T: Element>(at: *mut T, old: Option<&T>, new: &T) {
    T::scalars(
        0,
        &mut visitor(
            #[inline(always)]
            |offset, scalar| {
                let bits = part(new, offset, scalar);
                if old.is_none_or(|old| part(old, offset, scalar) != bits) {
                    with_atomic!(at.wrapping_byte_add(offset), scalar, |cell| cell.store(bits as _, Relaxed));
                }
            },
        ),
    );
    if const { T::MAKEUP.holds_enum } {
        // SAFETY: the caller's pointer is valid.
        unsafe { wide_enum::store(at, old, new) };
    }
}

/// Replaces a scalar with `change` of it, and returns the old bits.
#[inline(always)]
pub(super) unsafe fn update(at: *mut u8, scalar: Scalar, mut change: impl FnMut(u64) -> u64) -> u64 {
    with_atomic!(at, scalar, |cell| {
        let mut old = cell.load(Relaxed);
        loop {
            let new = change(old.into());
            if new == u64::from(old) {
                break new;
            }
            match cell.compare_exchange_weak(old, new as _, Relaxed, Relaxed) {
                Ok(_) => break old.into(),
                Err(current) => old = current,
            }
        }
    })
}

/// Adds to an integer, and returns the old bits.
#[inline(always)]
pub(super) unsafe fn add(at: *mut u8, scalar: Scalar, bits: u64) -> u64 {
    with_atomic!(at, scalar, |cell| cell.fetch_add(bits as _, Relaxed).into())
}

/// Lets a closure take an attribute, which only an argument can.
#[inline(always)]
fn visitor<F: FnMut(usize, Scalar)>(visit: F) -> F {
    visit
}
