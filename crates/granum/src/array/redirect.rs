//! What a graph needs of the handles that kernels capture: to find the variable that an array was in, and to point
//! its saved copies at other arrays.
//!
//! Every captured handle passes through `DeviceType::flatten`, however deep in a value it lies. So that is where both
//! are done, and a graph redirects its copies by flattening them once more.

use super::allocation::Allocation;
use super::raw::Raw;
use crate::Element;
use std::cell::Cell;

/// Moves the views of one allocation to the same places in another. The first may be gone.
#[derive(Clone, Copy)]
pub(crate) struct Redirection {
    pub from: Base,
    pub to: Base,
}

/// The two addresses from which all views of an allocation derive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Base {
    pub origin: *const Allocation,
    pub memory: u64,
}

// SAFETY: a base is only compared, and copied into handles.
unsafe impl Send for Base {}
// SAFETY: as above.
unsafe impl Sync for Base {}

impl Base {
    pub fn of(allocation: &Allocation) -> Base {
        Base { origin: allocation, memory: allocation.address }
    }
}

impl Redirection {
    pub fn find(all: &[Redirection], origin: *const Allocation) -> Option<&Redirection> {
        all.iter().find(|redirection| redirection.from.origin == origin)
    }

    pub fn moved(&self, address: u64) -> u64 {
        address.wrapping_sub(self.from.memory).wrapping_add(self.to.memory)
    }
}

thread_local!(static ACTIVE: Cell<Option<*const [Redirection]>> = const { Cell::new(None) });

/// Redirects the handles that `flatten` copies.
pub(crate) fn redirecting<R>(redirections: &[Redirection], flatten: impl FnOnce() -> R) -> R {
    struct Reset;
    impl Drop for Reset {
        fn drop(&mut self) {
            ACTIVE.set(None);
        }
    }
    let _reset = Reset;
    ACTIVE.set(Some(redirections));
    flatten()
}

/// Runs a `flatten` of handles that are copies already, and so lie in no variable of the user's.
pub(crate) fn recapturing<R>(flatten: impl FnOnce() -> R) -> R {
    if ACTIVE.get().is_some() { flatten() } else { redirecting(&[], flatten) }
}

impl<T: Element, const N: usize> Raw<T, N> {
    /// The copy of a handle that a kernel captures.
    #[inline]
    pub(crate) fn captured(&self) -> Self {
        if ACTIVE.get().is_none() {
            self.note_variable();
        }
        self.redirected()
    }

    /// Tells the allocation where its owner lies, unless this is the handle of a part. Whatever makes such a part on
    /// the host calls this first.
    pub(crate) fn note_variable(&self) {
        // SAFETY: a handle borrows its array, which owns the allocation.
        if let Some(allocation) = unsafe { self.origin.as_ref() }
            && allocation.form.is_that_of::<T, N>(&self.shape)
        {
            allocation.note_variable(self.address());
        }
    }

    /// As [`captured`](Self::captured), for a handle that cannot be an array's own.
    #[inline]
    pub(crate) fn redirected(self) -> Self {
        // SAFETY: `redirecting` keeps the list alive for as long as it is active.
        match ACTIVE.get().and_then(|all| Redirection::find(unsafe { &*all }, self.origin)) {
            Some(found) => Raw { start: found.moved(self.start as u64) as *mut T, origin: found.to.origin, ..self },
            None => self,
        }
    }

    /// Where the handle itself lies, which for an array's own is in the user's variable.
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}
