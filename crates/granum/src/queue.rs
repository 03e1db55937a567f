//! `Queue`. Its patterns are in [`crate::pattern`].

use crate::array::allocation::Allocation;
use crate::backend::Backend;
use crate::{Device, Result};
use std::{fmt, sync::Arc};

/// Runs work on a device, in order. Clones are the same queue, and threads may share one.
///
/// A launch may return before its work is done. If a kernel faults, the error comes from its launch or from the next
/// call that waits, and the work in between is skipped. After that the queue works again.
#[derive(Clone)]
pub struct Queue {
    device: Device,
    backend: Arc<dyn Backend>,
}

impl Queue {
    /// A new queue on the device that the environment variable `GRANUM_DEVICE` names, or else on the best one.
    ///
    /// If there is a GPU that cannot be used, this says why on standard error, once.
    pub fn auto() -> Result<Queue> {
        Queue::new(&Device::automatic()?)
    }

    /// A new queue on `device`.
    pub fn new(device: &Device) -> Result<Queue> {
        Ok(Queue { device: device.clone(), backend: device.open()? })
    }

    /// The device that runs the work.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Waits for all work so far.
    ///
    /// # Errors
    /// The first fault in that work, if it has not been reported yet.
    pub fn fence(&self) -> Result<()> {
        self.backend.fence()
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub(crate) fn is(&self, other: &Queue) -> bool {
        Arc::ptr_eq(&self.backend, &other.backend)
    }

    pub(crate) fn reaches(&self, allocation: &Allocation) -> bool {
        self.backend.memory() == allocation.queue.backend.memory()
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Queue({})", self.device)
    }
}
