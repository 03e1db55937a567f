//! Iterators over the elements of a view.

use super::raw::Raw;
use super::{Array, Slice, SliceMut, View};
use crate::language::Element;
use crate::language::caller::Caller;
use crate::language::standard::intrinsic::*;
use granum_macros::kernel_std;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ops::Range;

macro_rules! iterators {
    ($($(#[$doc:meta])* $name:ident: $item:ty, |$at:ident| $reference:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name<'a, T, const N: usize> {
            raw: Raw<T, N>,
            positions: Range<usize>,
            borrow: PhantomData<$item>,
        }

        impl<'a, T: Element, const N: usize> $name<'a, T, N> {
            #[inline(always)]
            #[track_caller]
            fn new(raw: Raw<T, N>) -> Self {
                raw.require_access(Caller::Unknown);
                $name { raw, positions: 0..raw.len(), borrow: PhantomData }
            }

            #[inline(always)]
            fn item(&self, mut position: usize) -> $item {
                let mut index = [0; N];
                for axis in (0..N).rev() {
                    let extent = if axis == 0 { usize::MAX } else { self.raw.shape[axis] };
                    (index[axis], position) = (position % extent, position / extent);
                }
                // SAFETY: each position is in range and is taken once, and `new` has found that the element may be
                // reached. A kernel that writes the array then runs on one thread.
                unsafe {
                    let $at = self.raw.element(index);
                    $reference
                }
            }
        }

        impl<'a, T: Element, const N: usize> Iterator for $name<'a, T, N> {
            type Item = $item;

            #[inline(always)]
            fn next(&mut self) -> Option<$item> {
                self.nth(0)
            }

            #[inline(always)]
            fn nth(&mut self, count: usize) -> Option<$item> {
                self.positions.nth(count).map(|position| self.item(position))
            }

            #[inline(always)]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.positions.size_hint()
            }
        }

        impl<'a, T: Element, const N: usize> DoubleEndedIterator for $name<'a, T, N> {
            #[inline(always)]
            fn next_back(&mut self) -> Option<$item> {
                self.positions.next_back().map(|position| self.item(position))
            }
        }

        impl<T: Element, const N: usize> ExactSizeIterator for $name<'_, T, N> {}
        impl<T: Element, const N: usize> FusedIterator for $name<'_, T, N> {}

        impl<T, const N: usize> std::fmt::Debug for $name<'_, T, N> {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).field("positions", &self.positions).finish_non_exhaustive()
            }
        }
    )*};
}

iterators! {
    /// The elements of a view, from [`View::iter`].
    Iter: &'a T, |at| &*at;
    /// The elements of a view, from [`View::iter_mut`].
    IterMut: &'a mut T, |at| &mut *at;
}

impl<T, const N: usize> Clone for Iter<'_, T, N> {
    fn clone(&self) -> Self {
        Iter { positions: self.positions.clone(), ..*self }
    }
}

impl<T: Element, const N: usize> View<T, N> {
    /// The elements in row-major order, whatever the layout. In a kernel one thread visits them all.
    ///
    /// # Panics
    /// Outside a kernel, as indexing does.
    #[track_caller]
    pub fn iter(&self) -> Iter<'_, T, N> {
        Iter::new(self.raw)
    }

    /// As [`iter`](Self::iter), but mutably.
    #[track_caller]
    pub fn iter_mut(&mut self) -> IterMut<'_, T, N> {
        IterMut::new(self.raw)
    }

    #[kernel_std]
    #[native(self.iter())]
    pub fn iter(&self) -> Iter<'_, T, N> {
        own(self)
    }

    #[kernel_std]
    #[native(self.iter_mut())]
    pub fn iter_mut(&mut self) -> IterMut<'_, T, N> {
        own(self)
    }
}

macro_rules! into_iterators {
    ($iterator:ident $item:ty: $($source:ty),*) => {$(
        impl<'a, T: Element, const N: usize> IntoIterator for $source {
            type Item = $item;
            type IntoIter = $iterator<'a, T, N>;

            #[inline(always)]
            #[track_caller]
            fn into_iter(self) -> Self::IntoIter {
                let view: &View<T, N> = &self;
                $iterator::new(view.raw)
            }
        }
    )*};
}
into_iterators!(Iter &'a T: &'a View<T, N>, &'a Array<T, N>, &'a Slice<'_, T, N>, &'a SliceMut<'_, T, N>, Slice<'a, T, N>);
into_iterators!(IterMut &'a mut T: &'a mut View<T, N>, &'a mut Array<T, N>, &'a mut SliceMut<'_, T, N>, SliceMut<'a, T, N>);
