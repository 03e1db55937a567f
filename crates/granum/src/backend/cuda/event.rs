//! A CUDA event.

use super::{checked, context::Context, output};
use crate::Result;
use crate::backend::Signal;
use cudarc::driver::sys::{self, CUevent_flags::*};

pub(crate) struct Event {
    context: &'static Context,
    handle: sys::CUevent,
}

// SAFETY: any thread may use the driver's handles, once it has made their context current.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    pub(super) fn new(context: &'static Context, is_timed: bool) -> Result<Event> {
        let flags = if is_timed { CU_EVENT_DEFAULT } else { CU_EVENT_DISABLE_TIMING };
        context.enter()?;
        // SAFETY: the driver writes the event.
        Ok(Event { context, handle: unsafe { output(|event| sys::cuEventCreate(event, flags as u32))? } })
    }

    /// The event's handle, once its context is that of this thread.
    pub(super) fn current(&self) -> Result<sys::CUevent> {
        self.context.enter().map(|()| self.handle)
    }
}

impl Signal for Event {
    fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is valid.
        match unsafe { sys::cuEventQuery(self.current()?) } {
            sys::CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            status => checked(status).map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is valid.
        checked(unsafe { sys::cuEventSynchronize(self.current()?) })
    }

    fn seconds_since(&self, earlier: &dyn Signal) -> Result<f64> {
        // SAFETY: both events are valid.
        let elapsed =
            unsafe { cudarc::driver::result::event::elapsed(earlier.of_kind::<Event>().handle, self.current()?) };
        elapsed.map(|milliseconds| f64::from(milliseconds) / 1e3).or_else(|error| checked(error.0).map(|()| 0.0))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again, and the driver keeps it for as long as streams wait for it.
        self.current().map(|event| unsafe { sys::cuEventDestroy_v2(event) }).ok();
    }
}
