//! Has rustc confirm that no inherent method hides one of a trait of `std`.
//!
//! The witness imports the trait around its call of the method, and denies `unused_imports`. If Rust calls another
//! method, the import is unused. That is in order unless the twin is the trait's and the type is a user's, so in every
//! other case an *excuse* uses the import.

use super::method::{Method, OfStd};
use super::overload::op;
use super::witness::{Slot, never};
use std::iter::Empty;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// For the import of the trait `O`, around a call of a method of `S`. It dereferences to a type that has that trait.
pub struct Excuse<O, Owner, S: ?Sized>(PhantomData<fn(O, Owner, &S)>);

pub fn excuse<O, D, Owner, By, S: ?Sized>(_: O, _: Slot<Method<D, Owner, By, S>>) -> Excuse<O, Owner, S> {
    never()
}

impl<O: Sampled, Owner, S: ?Sized> Deref for Excuse<O, Owner, S> {
    type Target = O::Sample;

    fn deref(&self) -> &O::Sample {
        never()
    }
}

impl<O: Sampled, Owner, S: ?Sized> DerefMut for Excuse<O, Owner, S> {
    fn deref_mut(&mut self) -> &mut O::Sample {
        never()
    }
}

pub trait Sampled {
    type Sample;
}

/// A type to which a user can give an inherent method, or a reference to one. The derives implement it.
pub trait Hiding {}

impl<T: Hiding> Hiding for &T {}
impl<T: Hiding> Hiding for &mut T {}

/// Where there is no excuse, an inherent method takes the call that would use the import.
macro_rules! inexcusable {
    ($($marker:ident for $sample:ty: $method:ident($($argument:ty),*);)*) => {$(
        impl Sampled for op::$marker {
            type Sample = $sample;
        }

        #[allow(clippy::should_implement_trait, clippy::len_without_is_empty, reason = "it hides that of the trait")]
        impl<S: Hiding> Excuse<op::$marker, OfStd<op::$marker>, S> {
            pub fn $method(self $(, _: $argument)*) {}
        }
    )*};
}

inexcusable! {
    PartialEq for (): eq(&());
    PartialOrd for (): lt(&());
    Ord for (): cmp(&());
    Clone for (): clone();
    Iterator for Empty<()>: size_hint();
    DoubleEndedIterator for Empty<()>: next_back();
    ExactSizeIterator for Empty<()>: len();
    IntoIterator for Option<()>: into_iter();
}

#[allow(clippy::should_implement_trait, reason = "it hides that of the trait")]
impl<S: Hiding> Excuse<op::Into, OfStd<op::Into>, S> {
    pub fn into(self) -> Self {
        self
    }
}
