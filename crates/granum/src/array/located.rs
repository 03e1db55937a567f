//! Reads in native code, which load only the part of an element that they name.
//!
//! A compiler removes no atomic load, even an unused one. So `cells[i].flux[k]` must not load the whole cell. The
//! macros turn it into a chain that narrows an address, and loads at the end:
//!
//! ```text
//! *load(cells.device_read(i, caller).device_field(|cell| &cell.flux).device_read(k, caller))
//! ```
//!
//! They cannot tell a view from a local array, for which the same chain passes plain references along.

use super::cell;
use crate::language::Element;
use crate::language::caller::Caller;
use std::marker::PhantomData;
use std::ops::Deref;

/// An element of a view, or a part of one. It exists for `'a`, and other threads write it only with atomics.
pub struct Located<'a, T> {
    at: *mut T,
    borrow: PhantomData<&'a T>,
}

impl<'a, T: Element> Located<'a, T> {
    /// # Safety
    /// `at` must be as the type says.
    #[inline(always)]
    pub(super) unsafe fn new(at: *mut T) -> Self {
        Located { at, borrow: PhantomData }
    }

    /// Finds the field's offset by applying `field` to a blank element, which an optimised build never makes.
    #[inline(always)]
    pub fn device_field<F: Element>(self, field: impl FnOnce(&T) -> &F) -> Located<'a, F> {
        let blank = cell::zeroed::<T>();
        let offset = std::ptr::from_ref(field(&blank)).addr().wrapping_sub((&raw const blank).addr());
        // Only a user's `Deref` could lead elsewhere, and lowering refuses that.
        assert!(offset <= size_of::<T>() && size_of::<F>() <= size_of::<T>() - offset, "a field lies in its struct");
        // SAFETY: one element has an `F` at this offset, so all have.
        unsafe { Located::new(self.at.byte_add(offset).cast()) }
    }
}

impl<'a, T: Element, const K: usize> Located<'a, [T; K]> {
    #[inline(always)]
    #[track_caller]
    pub fn device_read(self, index: usize, _: Caller) -> Located<'a, T> {
        // This panics with the message of any array.
        let () = [(); K][index];
        // SAFETY: the index is below the length.
        unsafe { Located::new(self.at.cast::<T>().add(index)) }
    }
}

/// `Located::device_field` for an item of a local array.
pub trait Fields<'a, T: 'a> {
    /// Applies `field`.
    fn device_field<F: ?Sized>(self, field: impl FnOnce(&'a T) -> &'a F) -> &'a F;
}

impl<'a, T> Fields<'a, T> for &'a T {
    #[inline(always)]
    fn device_field<F: ?Sized>(self, field: impl FnOnce(&'a T) -> &'a F) -> &'a F {
        field(self)
    }
}

/// The end of a chain.
pub trait Load {
    type Value: Deref;
    fn load(self) -> Self::Value;
}

/// Gives something that dereferences to the value.
#[inline(always)]
pub fn load<L: Load>(place: L) -> L::Value {
    place.load()
}

impl<'a, T: Element> Load for Located<'a, T> {
    type Value = Loaded<'a, T>;

    #[inline(always)]
    fn load(self) -> Loaded<'a, T> {
        // SAFETY: the value exists, and other threads write it only with atomics.
        Loaded { copy: unsafe { cell::load(self.at) }, borrow: PhantomData }
    }
}

impl<T: ?Sized> Load for &T {
    type Value = Self;

    #[inline(always)]
    fn load(self) -> Self {
        self
    }
}

/// A copy of what was located.
pub struct Loaded<'a, T> {
    copy: T,
    borrow: PhantomData<&'a T>,
}

impl<T> Deref for Loaded<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.copy
    }
}
