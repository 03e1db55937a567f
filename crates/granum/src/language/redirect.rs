//! Lets a graph point its saved copies of a kernel's captures at other arrays.
//!
//! Every captured handle passes through `DeviceType::flatten`, however deep in a value it lies. So a graph
//! redirects its copies by flattening them once more.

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
    pub origin: *const (),
    pub memory: u64,
}

// SAFETY: a base is only compared, and copied into handles.
unsafe impl Send for Base {}
// SAFETY: as above.
unsafe impl Sync for Base {}

impl Redirection {
    pub fn find(all: &[Redirection], origin: *const ()) -> Option<&Redirection> {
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
    if is_redirecting() { flatten() } else { redirecting(&[], flatten) }
}

#[inline]
pub(crate) fn is_redirecting() -> bool {
    ACTIVE.get().is_some()
}

/// The redirection that applies now to the views of an allocation, if any.
#[inline]
pub(crate) fn active_for(origin: *const ()) -> Option<Redirection> {
    // SAFETY: `redirecting` keeps the list alive for as long as it is active.
    ACTIVE.get().and_then(|all| Redirection::find(unsafe { &*all }, origin).copied())
}
