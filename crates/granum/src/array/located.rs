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
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, Index, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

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

impl<'a, T: Element> Located<'a, T> {
    #[inline(always)]
    #[track_caller]
    pub fn device_read<I>(self, index: I, _: Caller) -> T::Part<'a>
    where
        T: Within<I>,
    {
        T::within(self, index)
    }
}

/// How an element is indexed in turn.
pub trait Within<I> {
    type Part<'a>
    where
        Self: Sized + 'a;

    fn within(whole: Located<'_, Self>, index: I) -> Self::Part<'_>
    where
        Self: Element;
}

impl<T: Element, const K: usize> Within<usize> for [T; K] {
    type Part<'a> = Located<'a, T>;

    #[inline(always)]
    #[track_caller]
    fn within(whole: Located<'_, Self>, index: usize) -> Located<'_, T> {
        // This panics with the message of any array.
        let () = [(); K][index];
        // SAFETY: the index is below the length.
        unsafe { Located::new(whole.at.cast::<T>().add(index)) }
    }
}

macro_rules! ranges {
    ($($range:ty),*) => {$(
        impl<T: Element, const K: usize> Within<$range> for [T; K] {
            type Part<'a> = Projected<'a, Self, $range>;

            #[inline(always)]
            fn within(whole: Located<'_, Self>, index: $range) -> Self::Part<'_> {
                Projected::new(whole, index)
            }
        }
    )*};
}
ranges!(Range<usize>, RangeFrom<usize>, RangeTo<usize>, RangeInclusive<usize>, RangeToInclusive<usize>, RangeFull);

/// A copy of a whole element, and an index that only `Index` can apply to it. A place dereferences this once.
pub struct Projected<'a, T, I> {
    whole: Loaded<'a, T>,
    index: Cell<Option<I>>,
}

impl<'a, T: Element, I> Projected<'a, T, I> {
    #[inline(always)]
    pub fn new(whole: Located<'a, T>, index: I) -> Self {
        Projected { whole: whole.load(), index: Cell::new(Some(index)) }
    }
}

impl<T: Index<I>, I> Deref for Projected<'_, T, I> {
    type Target = T::Output;

    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &T::Output {
        &self.whole.copy[self.index.take().expect("a place is evaluated once")]
    }
}

impl<T: Index<I>, I> Load for Projected<'_, T, I> {
    type Value = Self;

    #[inline(always)]
    fn load(self) -> Self {
        self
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
