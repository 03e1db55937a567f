//! A HIP event.

use super::card::Context;
use super::runtime::{EVENT_DISABLE_TIMING, Handle, NOT_READY};
use crate::error::Result;
use crate::work::Signal;

pub(crate) struct Event {
    context: Context,
    pub(super) handle: Handle,
}

// SAFETY: any thread may use the runtime's handles.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    pub(super) fn new(context: Context, is_timed: bool) -> Result<Event> {
        let flags = if is_timed { 0 } else { EVENT_DISABLE_TIMING };
        // SAFETY: the runtime writes the event.
        let handle = context.create(|hip, event| unsafe { (hip.hipEventCreateWithFlags)(event, flags) })?;
        Ok(Event { context, handle })
    }
}

impl Signal for Event {
    fn is_done(&self) -> Result<bool> {
        let hip = self.context.enter()?;
        // SAFETY: the event is valid.
        match unsafe { (hip.hipEventQuery)(self.handle) } {
            NOT_READY => Ok(false),
            status => hip.checked(status).map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is valid.
        self.context.call(|hip| unsafe { (hip.hipEventSynchronize)(self.handle) })
    }

    fn seconds_since(&self, earlier: &dyn Signal) -> Result<f64> {
        let start = earlier.of_kind::<Event>().handle;
        let mut milliseconds = 0.0;
        // SAFETY: both events are valid, and the runtime writes the time.
        self.context.call(|hip| unsafe { (hip.hipEventElapsedTime)(&mut milliseconds, start, self.handle) })?;
        Ok(f64::from(milliseconds) / 1e3)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again, and the runtime keeps it until it has happened.
        self.context.call(|hip| unsafe { (hip.hipEventDestroy)(self.handle) }).ok();
    }
}
