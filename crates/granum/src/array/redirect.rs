//! What a graph needs of a view's handle: the variable that its array is in, and a copy that points at another array.

use super::raw::Raw;
use crate::language::Element;
use crate::language::redirect::{self, is_redirecting};

impl<T: Element, const N: usize> Raw<T, N> {
    /// The copy of a handle that a kernel captures.
    #[inline]
    pub(crate) fn captured(&self) -> Self {
        if !is_redirecting() {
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
        match redirect::active_for(self.origin.cast()) {
            Some(found) => {
                Raw { start: found.moved(self.start as u64) as *mut T, origin: found.to.origin.cast(), ..self }
            }
            None => self,
        }
    }

    /// Where the handle itself lies, which for an array's own is in the user's variable.
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}
