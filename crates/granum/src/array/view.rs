//! `View`, and its shape.

use super::raw::{self, Raw};
use crate::device::Device;
use crate::language::Element;
use crate::language::device_type::{Referent, array_of};
use granum_ir::source::Type;
use granum_macros::builtin;
use std::{fmt, ops::Range, ptr};

/// The elements of an array of rank `N`, or of a part of one.
///
/// It is to [`Array`](crate::Array) what `[T]` is to `Vec<T>`: functions take `&View` or `&mut View`, and arrays,
/// slices and scratch all dereference to it. A kernel indexes it with `usize` for rank 1, or with `[usize; N]`.
/// Outside a kernel, indexing panics unless the view came from [`host`](crate::Array::host) or
/// [`host_mut`](crate::Array::host_mut).
#[repr(C)]
pub struct View<T, const N: usize> {
    pub(crate) raw: Raw<T, N>,
    /// Being unsized keeps `mem::swap` from moving a slice's handle into an array that outlives it.
    unsized_tail: [()],
}

/// An index of a view of rank `N`: `[usize; N]`, or `usize` for rank 1.
#[diagnostic::on_unimplemented(
    message = "a view of rank {N} cannot be indexed by `{Self}`",
    label = "an index is `[usize; {N}]`, or `usize` for rank 1; convert other integers with `as usize`"
)]
pub trait ViewIndex<const N: usize>: Coordinates<N> + Copy {}

#[diagnostic::do_not_recommend]
impl ViewIndex<1> for usize {}
impl<const N: usize> ViewIndex<N> for [usize; N] {}

pub trait Coordinates<const N: usize> {
    fn coordinates(self) -> [usize; N];
}

impl Coordinates<1> for usize {
    #[inline(always)]
    fn coordinates(self) -> [usize; 1] {
        [self]
    }
}

impl<const N: usize> Coordinates<N> for [usize; N] {
    #[inline(always)]
    fn coordinates(self) -> Self {
        self
    }
}

impl<T, const N: usize> View<T, N> {
    #[inline(always)]
    pub(crate) fn of(raw: &Raw<T, N>) -> &Self {
        // SAFETY: a view is a handle followed by nothing.
        unsafe { &*(ptr::slice_from_raw_parts(raw, 0) as *const Self) }
    }

    #[inline(always)]
    pub(crate) fn of_mut(raw: &mut Raw<T, N>) -> &mut Self {
        // SAFETY: a view is a handle followed by nothing.
        unsafe { &mut *(ptr::slice_from_raw_parts_mut(raw, 0) as *mut Self) }
    }
}

impl<T: Element, const N: usize> View<T, N> {
    /// The extent of each axis.
    #[builtin(View)]
    pub fn shape(&self) -> [usize; N] {
        self.raw.shape
    }

    /// The extent of one axis.
    ///
    /// # Panics
    /// If `axis` is not below the rank.
    #[builtin(View)]
    pub fn extent(&self, axis: usize) -> usize {
        self.raw.shape[axis]
    }

    /// The number of elements.
    #[builtin(View)]
    pub fn len(&self) -> usize {
        self.raw.len()
    }

    /// Whether some extent is zero.
    #[builtin(View)]
    pub fn is_empty(&self) -> bool {
        self.raw.len() == 0
    }

    /// The policy that visits every element.
    #[builtin(View)]
    pub fn indices(&self) -> [Range<usize>; N] {
        array_of(|axis| 0..self.raw.shape[axis])
    }

    /// The label of the array, which errors use.
    pub fn label(&self) -> &str {
        raw::label(self.raw.origin).unwrap_or("scratch")
    }

    /// The device of the array.
    pub fn device(&self) -> &Device {
        self.allocation().queue.device()
    }
}

/// Shows the label and the shape. The elements may be on a device.
impl<T: Element, const N: usize> fmt::Debug for View<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("View").field("label", &self.label()).field("shape", &self.shape()).finish_non_exhaustive()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, const N: usize> Referent for View<T, N> {
    type Flat = Raw<T, N>;
    type Owned = &'static Self;
    const WORDS: usize = Raw::<T, N>::WORDS;

    #[inline(always)]
    fn flatten_referent(&self) -> Raw<T, N> {
        self.raw.captured()
    }

    #[inline(always)]
    unsafe fn bind_referent(flat: &mut Raw<T, N>) -> *mut Self {
        View::of_mut(flat)
    }

    fn referent_type() -> Type {
        Raw::<T, N>::ty()
    }

    #[inline]
    fn encode_referent(&self, words: &mut [u64]) {
        self.raw.encode(words);
    }
}

/// Makes a type whose field `raw` is a handle dereference to a view, and lets kernels use it.
macro_rules! view_handle {
    (mut $handle:ty $(, is_distinct: $is_distinct:expr)?) => {
        view_handle!($handle $(, is_distinct: $is_distinct)?);

        impl<T, const N: usize> std::ops::DerefMut for $handle {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut View<T, N> {
                View::of_mut(&mut self.raw)
            }
        }
    };
    ($handle:ty $(, is_distinct: $is_distinct:expr)?) => {
        impl<T, const N: usize> std::ops::Deref for $handle {
            type Target = View<T, N>;

            #[inline(always)]
            fn deref(&self) -> &View<T, N> {
                View::of(&self.raw)
            }
        }

        impl<T, const N: usize> $crate::language::method::Pointer for $handle {
            type Target = View<T, N>;
            type Kind = $crate::language::method::First;
        }

        impl<T: Element, const N: usize> std::fmt::Debug for $handle {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: to lowering the type is the view that it dereferences to.
        unsafe impl<T: Element, const N: usize> $crate::language::DeviceType for $handle {
            type Flat = std::mem::MaybeUninit<Self>;
            type Owned = Self;
            const WORDS: usize = Raw::<T, N>::WORDS;

            #[inline(always)]
            fn flatten(&self) -> Self::Flat {
                // SAFETY: the copy is never dropped, and is used only while `self` is borrowed.
                let mut copy = std::mem::MaybeUninit::new(unsafe { std::ptr::read(self) });
                // SAFETY: it has just been written.
                unsafe { copy.assume_init_mut() }.raw = self.raw.captured();
                copy
            }

            #[inline(always)]
            unsafe fn bind(flat: &mut Self::Flat) -> Self {
                // SAFETY: `flatten` wrote it, and the caller does not drop the copy.
                unsafe { flat.assume_init_read() }
            }

            fn ty() -> granum_ir::source::Type {
                Raw::<T, N>::described(false $(|| $is_distinct)?)
            }

            #[inline]
            fn encode(&self, words: &mut [u64]) {
                self.raw.encode(words);
            }
        }
    };
}
pub(crate) use view_handle;
