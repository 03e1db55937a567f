//! What `x[i]` means on the CPU.
//!
//! A *bare* access is a plain reference: the prover has shown that its index is in bounds and that no other thread
//! uses the element. A *guarded* one is checked, and works on a copy that is loaded and stored with atomics. Which of
//! the two an access is becomes a constant once the kernel is inlined.

use super::{View, ViewIndex, cell};
use crate::Element;
use granum_ir::source::{Mask, Mode};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

#[derive(Clone, Copy)]
pub struct Access {
    mode: Mode,
    is_guarded: bool,
}

impl Access {
    pub(crate) const HOST: Access = Access { mode: Mode::HOST, is_guarded: true };

    #[inline(always)]
    pub fn new(mode: Mode, mask: Mask) -> Access {
        Access { mode, is_guarded: mode.guards(mask) }
    }

    #[inline(always)]
    pub(crate) fn is_guarded(self) -> bool {
        self.is_guarded
    }

    /// For a built-in method that indexes its receiver.
    #[inline(always)]
    pub(crate) fn of_method(mode: Mode) -> Access {
        Access { mode, is_guarded: mode.guards_indexing() }
    }
}

impl<T: Element, const N: usize> View<T, N> {
    #[inline(always)]
    #[track_caller]
    fn locate(&self, index: impl ViewIndex<N>, access: Access) -> *mut T {
        let index = index.coordinates();
        if access.is_guarded {
            self.raw.check(index, access.mode);
        }
        // SAFETY: the check or the prover bounds the index, and a launch is fast only if the last stride is 1.
        unsafe { self.raw.element(index, access.mode.is_fast()) }
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn loaded(&self, index: impl ViewIndex<N>, access: Access) -> Loaded<'_, T> {
        let at = self.locate(index, access);
        // SAFETY: the element exists. Other threads write it only with atomics, and not at all if the access is bare.
        unsafe { if access.is_guarded { Loaded::Copy(cell::load(at)) } else { Loaded::Bare(&*at) } }
    }

    /// `loads` is false if the whole element is about to be assigned.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn changed<'a>(&mut self, index: impl ViewIndex<N>, access: Access, loads: bool) -> Changed<'a, T> {
        let at = self.locate(index, access);
        // SAFETY: the element exists, and other threads use it only with atomics.
        let old = if access.is_guarded && loads { Some(unsafe { cell::load(at) }) } else { None };
        let copies = if access.is_guarded { Some((old, old.unwrap_or_else(cell::zeroed))) } else { None };
        Changed { at, copies, borrow: PhantomData }
    }
}

pub enum Loaded<'a, T> {
    Bare(&'a T),
    Copy(T),
}

impl<T> Deref for Loaded<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        match self {
            Loaded::Bare(element) => element,
            Loaded::Copy(copy) => copy,
        }
    }
}

pub struct Changed<'a, T: Element> {
    at: *mut T,
    /// For a guarded access, the value that was loaded and the one to store.
    copies: Option<(Option<T>, T)>,
    borrow: PhantomData<&'a mut T>,
}

impl<T: Element> Deref for Changed<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        match &self.copies {
            Some((_, new)) => new,
            // SAFETY: the access is bare, so the element is this thread's alone.
            None => unsafe { &*self.at },
        }
    }
}

impl<T: Element> DerefMut for Changed<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        match &mut self.copies {
            Some((_, new)) => new,
            // SAFETY: the access is bare, so the element is this thread's alone.
            None => unsafe { &mut *self.at },
        }
    }
}

impl<T: Element> Drop for Changed<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((old, new)) = &self.copies {
            // SAFETY: the element exists while the kernel runs, and other threads use it only with atomics.
            unsafe { cell::store(self.at, old.as_ref(), new) };
        }
    }
}

/// Indexing, by what happens to the element.
pub trait Indexed<I> {
    type Shared<'a>
    where
        Self: 'a;
    type Unique<'a>
    where
        Self: 'a;

    fn device_read(&self, index: I, access: Access) -> Self::Shared<'_>;
    fn device_change(&mut self, index: I, access: Access) -> Self::Unique<'_>;

    #[inline(always)]
    #[track_caller]
    fn device_replace(&mut self, index: I, access: Access) -> Self::Unique<'_> {
        self.device_change(index, access)
    }
}

impl<T: Element, I: ViewIndex<N>, const N: usize> Indexed<I> for View<T, N> {
    type Shared<'a> = Loaded<'a, T>;
    type Unique<'a> = Changed<'a, T>;

    #[inline(always)]
    #[track_caller]
    fn device_read(&self, index: I, access: Access) -> Loaded<'_, T> {
        self.loaded(index, access)
    }

    #[inline(always)]
    #[track_caller]
    fn device_change(&mut self, index: I, access: Access) -> Changed<'_, T> {
        self.changed(index, access, true)
    }

    #[inline(always)]
    #[track_caller]
    fn device_replace(&mut self, index: I, access: Access) -> Changed<'_, T> {
        self.changed(index, access, false)
    }
}

impl<T> Indexed<usize> for [T] {
    type Shared<'a>
        = &'a T
    where
        T: 'a;
    type Unique<'a>
        = &'a mut T
    where
        T: 'a;

    #[inline(always)]
    #[track_caller]
    fn device_read(&self, index: usize, _: Access) -> &T {
        &self[index]
    }

    #[inline(always)]
    #[track_caller]
    fn device_change(&mut self, index: usize, _: Access) -> &mut T {
        &mut self[index]
    }
}

/// The index of an element on which a method is called. Going through `Index` and `IndexMut` lets rustc choose between
/// them. They can only return references, so the index brings the room for a copy along.
pub struct At<'h, I, T: Element>(pub I, pub Access, pub &'h mut Held<T>);

/// A temporary of the statement that calls the method.
pub struct Held<T: Element> {
    loaded: Option<T>,
    changed: Option<Changed<'static, T>>,
}

impl<T: Element> Held<T> {
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Held { loaded: None, changed: None }
    }
}

/// An element, with a lifetime that keeps a reference to it from outliving its [`Held`].
#[repr(transparent)]
pub struct Lent<'h, T>(T, PhantomData<&'h ()>);

impl<T> Deref for Lent<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Lent<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<'h, T: Element, I: ViewIndex<N>, const N: usize> Index<At<'h, I, T>> for View<T, N> {
    type Output = Lent<'h, T>;

    #[inline(always)]
    fn index(&self, At(index, access, held): At<'h, I, T>) -> &Lent<'h, T> {
        let element: *const T = match self.loaded(index, access) {
            Loaded::Bare(element) => element,
            Loaded::Copy(copy) => held.loaded.insert(copy),
        };
        // SAFETY: `Lent` is transparent, and the result lives no longer than `self` or `'h`.
        unsafe { &*element.cast() }
    }
}

impl<'h, T: Element, I: ViewIndex<N>, const N: usize> IndexMut<At<'h, I, T>> for View<T, N> {
    #[inline(always)]
    fn index_mut(&mut self, At(index, access, held): At<'h, I, T>) -> &mut Lent<'h, T> {
        let element: *mut T = &mut **held.changed.insert(self.changed(index, access, true));
        // SAFETY: `Lent` is transparent, and the result lives no longer than `self` or `'h`.
        unsafe { &mut *element.cast() }
    }
}

impl<T> Index<At<'_, usize, ()>> for [T] {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: At<usize, ()>) -> &T {
        &self[at.0]
    }
}

impl<T> IndexMut<At<'_, usize, ()>> for [T] {
    #[inline(always)]
    fn index_mut(&mut self, at: At<usize, ()>) -> &mut T {
        &mut self[at.0]
    }
}

impl<T: Element, I: ViewIndex<N>, const N: usize> Index<I> for View<T, N> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        // SAFETY: the view is of the host's copy, which no kernel touches while it is borrowed.
        unsafe { &*self.locate(index, Access::HOST) }
    }
}

impl<T: Element, I: ViewIndex<N>, const N: usize> IndexMut<I> for View<T, N> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut T {
        // SAFETY: the view is of the host's copy, which no kernel touches while it is borrowed.
        unsafe { &mut *self.locate(index, Access::HOST) }
    }
}
