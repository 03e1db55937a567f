//! A CUDA event.

use super::api::{EVENT_DISABLE_TIMING, Handle, NOT_READY};
use super::context::Context;
use crate::error::Result;
use crate::work::Signal;

pub(crate) struct Event {
    context: &'static Context,
    pub(super) handle: Handle,
}

// SAFETY: any thread may use the driver's handles, once it has made their context current.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    pub(super) fn new(context: &'static Context, is_timed: bool) -> Result<Event> {
        let flags = if is_timed { 0 } else { EVENT_DISABLE_TIMING };
        // SAFETY: the driver writes the event.
        let handle = unsafe { context.output(|cuda, event| (cuda.cuEventCreate)(event, flags))? };
        Ok(Event { context, handle })
    }
}

impl Signal for Event {
    fn is_done(&self) -> Result<bool> {
        let cuda = self.context.enter()?;
        // SAFETY: the event is valid.
        match unsafe { (cuda.cuEventQuery)(self.handle) } {
            NOT_READY => Ok(false),
            status => cuda.checked(status).map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is valid.
        self.context.call(|cuda| unsafe { (cuda.cuEventSynchronize)(self.handle) })
    }

    fn seconds_since(&self, earlier: &dyn Signal) -> Result<f64> {
        let start = earlier.of_kind::<Event>().handle;
        // SAFETY: both events are valid, and the driver writes the time.
        let milliseconds =
            unsafe { self.context.output(|cuda, time| (cuda.cuEventElapsedTime)(time, start, self.handle))? };
        Ok(f64::from(milliseconds) / 1e3)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again, and the driver keeps it for as long as streams wait for it.
        self.context.call(|cuda| unsafe { (cuda.cuEventDestroy_v2)(self.handle) }).ok();
    }
}
