//! A queue-ordered pool of device memory, for drivers that have none.

use crate::backend::spare::{Cache, Source};
use crate::error::Result;
use std::sync::{Arc, Weak};

/// A stream. It must be idle when it is dropped.
pub(crate) trait Follow {
    /// Makes later work wait for all that `other` has been given so far.
    fn follow_all(&self, other: &Self) -> Result<()>;
}

/// A block is spare as soon as it is freed. Its stream can use it again at once, and another one follows that stream.
pub(crate) struct Pool<S>(pub Cache<Weak<S>>);

impl<S: Follow> Pool<S> {
    pub fn allocate(&self, source: &impl Source, stream: &Arc<S>, bytes: usize) -> Result<Option<u64>> {
        let Some((address, last)) = self.0.take_noted(source, bytes, false)? else { return Ok(None) };
        if let Some(last) = last.as_ref().and_then(Weak::upgrade).filter(|last| !Arc::ptr_eq(last, stream)) {
            stream.follow_all(&last)?;
        }
        Ok(Some(address))
    }

    /// # Safety
    /// The block must come from `allocate` with this size, and only work that is on the stream may still use it. The
    /// source must let such work finish when it releases a block.
    pub unsafe fn free(&self, source: &impl Source, stream: &Arc<S>, address: u64, bytes: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.0.give_noted(source, address, bytes, Arc::downgrade(stream)) }
    }
}
