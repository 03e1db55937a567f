//! The handle that every array, slice and view holds.

use super::View;
use super::allocation::Allocation;
use super::layout::dense_strides;
use crate::backend::damage::Span;
use crate::backend::{fault, unwind};
use crate::error::Result;
use crate::language::Element;
use crate::language::caller::Caller;
use crate::order::Order;
use granum_ir::source::{Type, view_words};

/// Where the elements lie.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Space {
    /// In an allocation, which only kernels and queues may touch.
    Device,
    /// In an allocation's copy on the host.
    Host,
    /// In the scratch of a team on the CPU.
    Scratch,
}

/// Set in the encoded origin of a view in [`Space::Host`].
pub(crate) const ON_HOST: u64 = 1;

/// Every index below `shape` gives an element within the memory of `origin`. If the handle is borrowed mutably, no two
/// give the same.
pub struct Raw<T, const N: usize> {
    /// An address on the device, which need not be valid on the host.
    pub(crate) start: *mut T,
    pub(crate) shape: [usize; N],
    /// In elements. That of a reversed axis is negative, in two's complement.
    pub(crate) strides: [usize; N],
    /// Null for scratch.
    pub(crate) origin: *const Allocation,
    pub(crate) space: Space,
}

impl<T, const N: usize> Copy for Raw<T, N> {}

impl<T, const N: usize> Clone for Raw<T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

// SAFETY: elements are plain data, `Allocation` is `Sync`, and the types that hold a handle enforce `&` and `&mut`.
unsafe impl<T: Element, const N: usize> Send for Raw<T, N> {}
// SAFETY: as above.
unsafe impl<T: Element, const N: usize> Sync for Raw<T, N> {}

impl<T: Element, const N: usize> Raw<T, N> {
    pub(crate) const WORDS: usize = view_words::count(N);

    #[inline(always)]
    pub(crate) fn scratch(start: *mut T, shape: [usize; N]) -> Self {
        let strides = dense_strides(shape, Order::Right);
        Raw { start, shape, strides, origin: std::ptr::null(), space: Space::Scratch }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        // The product can wrap only on its way to an extent of zero.
        self.shape.into_iter().fold(1, usize::wrapping_mul)
    }

    pub(crate) fn span(&self) -> Span {
        let axes = (0..N).map(|axis| (self.shape[axis] as u64, self.strides[axis] as u64));
        Span::of_view(self.start as u64, size_of::<T>(), axes)
    }

    /// Panics unless the elements may be touched from here.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn require_access(&self, caller: Caller) {
        if self.space != Space::Host && caller.is_host() {
            not_on_host(self.origin);
        }
    }

    /// Faults, or on the host panics, unless the element exists and may be touched from here.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn check(&self, index: [usize; N], caller: Caller) {
        self.require_access(caller);
        for axis in 0..N {
            if index[axis] >= self.shape[axis] {
                // Copies, so that only this branch needs them in memory.
                out_of_bounds(self.origin, &{ index }, &{ self.shape });
            }
        }
    }

    /// The address of an element.
    ///
    /// # Safety
    /// The index must be within the shape, and the memory that of the host.
    #[inline(always)]
    pub(crate) unsafe fn element(&self, index: [usize; N]) -> *mut T {
        let mut at = self.start;
        for (axis, position) in index.into_iter().enumerate() {
            // SAFETY: each partial sum is the offset of an element too.
            at = unsafe { at.offset(position.wrapping_mul(self.strides[axis]).cast_signed()) };
        }
        at
    }

    /// The handle of the host's copy. This must be an owner's handle, borrowed mutably if `writes`.
    pub(crate) fn on_host_side(&self, writes: bool) -> Result<Self> {
        let allocation = View::of(self).allocation();
        // The first element of an import need not be the lowest.
        let start = allocation.on_host(writes)? + (self.start as u64 - allocation.address);
        Ok(Raw { start: start as *mut T, space: Space::Host, ..*self })
    }

    pub(crate) fn ty() -> Type {
        Self::described(false)
    }

    pub(crate) fn described(is_distinct: bool) -> Type {
        Type::View { element: Box::new(T::stored_type()), element_size: size_of::<T>(), rank: N, is_distinct }
    }

    #[inline]
    pub(crate) fn encode(&self, words: &mut [u64]) {
        words[view_words::ADDRESS] = self.start as u64;
        words[view_words::ORIGIN] = self.origin as u64 | if self.space == Space::Host { ON_HOST } else { 0 };
        for axis in 0..N {
            words[view_words::extent(axis)] = self.shape[axis] as u64;
            words[view_words::stride(N, axis)] = self.strides[axis] as u64;
        }
    }
}

/// The label of a live view's origin.
pub(crate) fn label<'a>(origin: *const Allocation) -> Option<&'a str> {
    // SAFETY: a view borrows its array, which owns the allocation.
    unsafe { origin.as_ref() }.map(|allocation| &*allocation.label)
}

#[cold]
#[track_caller]
fn out_of_bounds(origin: *const Allocation, index: &[usize], shape: &[usize]) -> ! {
    unwind::raise(fault::bad_index(label(origin), index, shape))
}

#[cold]
#[track_caller]
fn not_on_host(origin: *const Allocation) -> ! {
    let name = fault::name(label(origin));
    panic!("the elements of {name} cannot be reached outside a kernel; use `host()`, `host_mut()` or `to_vec()`")
}
