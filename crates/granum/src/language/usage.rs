//! Lists what device code uses of a struct, and decides whether a kernel takes it whole or [in part](super::partial).

use super::DeviceType;
use super::partial::{Field, List, Missing, Partial};
use std::marker::PhantomData;
use std::ops::Deref;

/// A value, and the list so far of what is used of it.
///
/// Its methods, and those of the types below, are chosen as in [`capture`](super::capture): an inherent one takes the
/// types that have a trait, and one of [`Otherwise`] takes the rest.
pub struct Used<'a, S: ?Sized, L>(&'a S, PhantomData<L>);

#[inline(always)]
pub fn nothing_of<S: ?Sized>(owner: &S) -> Used<'_, S, ()> {
    Used(owner, PhantomData)
}

/// The list of a method that has none.
pub struct Unlisted;

#[inline(always)]
pub fn unlisted<S: ?Sized>(owner: &S) -> Used<'_, S, Unlisted> {
    Used(owner, PhantomData)
}

impl<'a, S: ?Sized, L> Used<'a, S, L> {
    #[inline(always)]
    pub fn and<More>(self, _: PhantomData<More>) -> Used<'a, S, (L, More)> {
        Used(self.0, PhantomData)
    }
}

/// A field whose type may be a device type.
pub struct Candidate<T: ?Sized, Reach>(PhantomData<(Reach, T)>);

#[inline(always)]
pub fn field<S: ?Sized, T: ?Sized, Reach: Fn(&S) -> &T>(_: &S, _: Reach) -> Candidate<T, Reach> {
    Candidate(PhantomData)
}

impl<T: DeviceType, Reach> Candidate<T, Reach> {
    #[inline(always)]
    pub fn listed<Name>(self, _: Name) -> PhantomData<Field<T, Reach, Name>> {
        PhantomData
    }
}

impl<S, L: List<S>> Used<'_, S, L> {
    /// The list of a method, as a part of another.
    #[inline(always)]
    pub fn listed<Name>(self, _: Name) -> PhantomData<L> {
        PhantomData
    }
}

pub trait Otherwise: Sized {
    #[inline(always)]
    fn listed<Name>(self, _: Name) -> PhantomData<Missing<Name>> {
        PhantomData
    }

    #[inline(always)]
    fn own_fields<Name>(self, _: Name) -> PhantomData<()> {
        PhantomData
    }

    #[inline(always)]
    fn peeled(self) -> Self {
        self
    }
}

impl<T: ?Sized, Reach> Otherwise for Candidate<T, Reach> {}
impl<S: ?Sized, L> Otherwise for Used<'_, S, L> {}
impl<T: ?Sized> Otherwise for Captured<'_, T> {}

/// What a kernel captures.
pub struct Captured<'a, T: ?Sized>(pub &'a T);

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<'a, T: ?Sized> Captured<'a, $pointer> {
            #[inline(always)]
            pub fn peeled(self) -> Captured<'a, T> {
                Captured(self.0)
            }
        }
    )*};
}
pointers!(&T, &mut T, Box<T>);

impl<T: Deref> Captured<'_, T> {
    /// What is behind a user's `Deref` cannot be copied into the struct.
    pub fn own_fields<Name>(self, _: Name) -> PhantomData<Missing<Name>> {
        PhantomData
    }
}

/// The whole of a capture, its owner, and the list of one of the methods that are called.
pub struct Choice<'a, T: ?Sized, S: ?Sized, L, OfMethod>(&'a T, &'a S, PhantomData<(L, OfMethod)>);

/// The type of a list names the lifetime of the reference that it was made from, and the kernel's type names the list's.
/// So the lists come from a closure that is never called, whose reference borrows nothing.
#[inline(always)]
pub fn choice<'a, 'unbound, T: ?Sized, S: ?Sized + 'unbound, L, OfMethod>(
    whole: &'a T,
    owner: &'a S,
    _: impl FnOnce(&'unbound S) -> (Used<'unbound, S, L>, Used<'unbound, S, OfMethod>),
) -> Choice<'a, T, S, L, OfMethod> {
    Choice(whole, owner, PhantomData)
}

impl<'a, T: DeviceType, S: ?Sized, L, OfMethod> Choice<'a, T, S, L, OfMethod> {
    #[inline(always)]
    pub fn taken(self) -> &'a T {
        self.0
    }
}

pub trait InPart<'a, S, L> {
    fn taken(self) -> &'a Partial<S, L>;
}

impl<'a, T: ?Sized, S, L, OfMethod: List<S>> InPart<'a, S, L> for Choice<'a, T, S, L, OfMethod> {
    #[inline(always)]
    fn taken(self) -> &'a Partial<S, L> {
        // SAFETY: `Partial` is transparent, and the reference cannot uninitialise anything.
        unsafe { &*std::ptr::from_ref(self.1).cast() }
    }
}

/// Leaves the error to whatever needs a device type.
pub trait InVain<'a, T: ?Sized> {
    fn taken(&self) -> &'a T;
}

impl<'a, T: ?Sized, S: ?Sized, L, OfMethod> InVain<'a, T> for Choice<'a, T, S, L, OfMethod> {
    fn taken(&self) -> &'a T {
        self.0
    }
}
