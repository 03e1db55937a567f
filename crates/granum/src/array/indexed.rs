//! What `x[i]` means in native code where `x` is not a view: it is what `Index` makes of it.

use crate::language::fact::BuiltIn;
use std::slice::SliceIndex;

/// Lets device code index a type whose `Index`, or with `mut` whose `IndexMut`, lowering knows.
///
/// A type that is `foreign` is an array or a slice of another crate, which cannot be given another `Index`.
#[doc(hidden)]
#[macro_export]
macro_rules! __indexed {
    (own $generics:tt $index:ty => $ty:ty [$($bounds:tt)*]) => {
        $crate::__indexed!(foreign $generics $index => $ty [$($bounds)*]);
        $crate::__indexed!(@at $generics $index => $ty [$($bounds)*]);
    };
    (foreign [$($generics:tt)*] $index:ty => $ty:ty [$($bounds:tt)*]) => {
        $crate::__indexed!(@read [$($generics)*] $index => $ty [$($bounds)*]
            $crate::__private::overload::Site<$crate::__private::op::Index, Self, $index>);

        impl $($generics)* $crate::__private::Within<$index> for $ty $($bounds)* {
            type Part<'granum> = $crate::__private::Projected<'granum, Self, $index> where Self: Sized + 'granum;

            #[inline(always)]
            fn within(whole: $crate::__private::Located<'_, Self>, index: $index) -> Self::Part<'_>
            where
                for<'any> Self: $crate::Element,
            {
                $crate::__private::Projected::new(whole, index)
            }
        }
    };
    (mut own $generics:tt $index:ty => $ty:ty [$($bounds:tt)*]) => {
        $crate::__indexed!(mut foreign $generics $index => $ty [$($bounds)*]);
        $crate::__indexed!(@at mut $generics $index => $ty [$($bounds)*]);
    };
    (mut foreign [$($generics:tt)*] $index:ty => $ty:ty [$($bounds:tt)*]) => {
        impl $($generics)* $crate::__private::IndexedMut<$index> for $ty $($bounds)* {
            #[inline(always)]
            #[track_caller]
            fn device_change(&mut self, index: $index, _: $crate::__private::Caller) -> &mut Self::Item {
                &mut self[index]
            }
        }
    };
    (@read [$($generics:tt)*] $index:ty => $ty:ty [$($bounds:tt)*] $indexing:ty) => {
        impl $($generics)* $crate::__private::Indexed<$index> for $ty $($bounds)* {
            type Item = <Self as ::core::ops::Index<$index>>::Output;
            type Indexing = $indexing;
            type Reader = $crate::__private::Plainly;

            #[inline(always)]
            #[track_caller]
            fn device_read(&self, index: $index, _: $crate::__private::Caller) -> &Self::Item {
                &self[index]
            }
        }
    };
    (@at [$($generics:tt)*] $index:ty => $ty:ty [$($bounds:tt)*]) => {
        #[doc(hidden)]
        impl $($generics)* ::core::ops::Index<$crate::__private::At<'_, $index, ()>> for $ty $($bounds)* {
            type Output = <Self as ::core::ops::Index<$index>>::Output;

            #[inline(always)]
            fn index(&self, at: $crate::__private::At<$index, ()>) -> &Self::Output {
                &self[at.0]
            }
        }
    };
    (@at mut [$($generics:tt)*] $index:ty => $ty:ty [$($bounds:tt)*]) => {
        #[doc(hidden)]
        impl $($generics)* ::core::ops::IndexMut<$crate::__private::At<'_, $index, ()>> for $ty $($bounds)* {
            #[inline(always)]
            fn index_mut(&mut self, at: $crate::__private::At<$index, ()>) -> &mut Self::Output {
                &mut self[at.0]
            }
        }
    };
}

macro_rules! sequences {
    ($($generics:tt $ty:ty;)*) => {$(
        __indexed!(@read $generics I => $ty [] BuiltIn);
        __indexed!(mut foreign $generics I => $ty []);
    )*};
}

sequences! {
    [<T, I: SliceIndex<[T]>>] [T];
    [<T, I: SliceIndex<[T]>, const K: usize>] [T; K];
}

__indexed!(@at [<T, I: SliceIndex<[T]>>] I => [T] []);
__indexed!(@at mut [<T, I: SliceIndex<[T]>>] I => [T] []);
__indexed!(@at [<T, I: SliceIndex<[T]>>] I => Vec<T> []);
__indexed!(@at mut [<T, I: SliceIndex<[T]>>] I => Vec<T> []);
