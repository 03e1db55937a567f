//! Refuses a captured field that lies behind a user's `DerefMut`.
//!
//! The kernel would borrow it through `deref_mut`, but copy it through `deref`, and the two need not agree. Stable Rust
//! cannot ask whether a trait is *not* implemented, so an inherent method takes the types that have it, and a trait
//! method of the same name takes the rest.

use std::marker::PhantomData;
use std::ops::DerefMut;

/// The type of the value whose field is captured.
pub struct Owner<T: ?Sized>(PhantomData<T>);

/// A pointer whose `deref` and `deref_mut` give the same place.
pub trait Faithful: DerefMut {}

impl<T: ?Sized> Faithful for &mut T {}
impl<T: ?Sized> Faithful for Box<T> {}
impl<T: ?Sized> Faithful for std::cell::RefMut<'_, T> {}
impl<T: ?Sized> Faithful for std::sync::MutexGuard<'_, T> {}
impl<T: ?Sized> Faithful for std::sync::RwLockWriteGuard<'_, T> {}

impl<T: ?Sized> Owner<T> {
    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Owner(PhantomData)
    }
}

impl<T: Faithful> Owner<T> {
    #[inline(always)]
    pub fn pointee(self) -> Owner<T::Target> {
        Owner(PhantomData)
    }
}

impl<T: DerefMut> Owner<T> {
    pub fn verdict(self) -> Self {
        self
    }
}

pub trait Otherwise: Sized {
    #[inline(always)]
    fn pointee(self) -> Self {
        self
    }

    #[inline(always)]
    fn verdict(self) {}
}

impl<T: ?Sized> Otherwise for Owner<T> {}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a field of a type that implements `DerefMut`",
    label = "reached through `DerefMut`",
    note = "borrow the field before the kernel, as in `let u = &mut self.u;`, and capture that"
)]
pub trait Accepted {}

#[diagnostic::do_not_recommend]
impl Accepted for () {}

/// After an unrelated error the owner's type may be unknown. It can then be this one, which has no field.
#[diagnostic::do_not_recommend]
impl Accepted for Owner<&mut std::convert::Infallible> {}

#[inline(always)]
pub fn require(_: impl Accepted) {}
