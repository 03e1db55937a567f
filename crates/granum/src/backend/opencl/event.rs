//! An OpenCL event.

use super::{CARDS, failed, failed_wait};
use crate::error::Result;
use crate::work::Signal;
use opencl3::command_queue::CommandQueue;
use opencl3::event::{self, CL_COMPLETE};
use std::mem::ManuallyDrop;

pub(crate) struct Event(ManuallyDrop<event::Event>);

impl Event {
    /// The end of all work so far on the queue.
    pub(super) fn mark(queue: &CommandQueue) -> Result<Event> {
        // SAFETY: there are no events to wait for.
        let event = unsafe { queue.enqueue_marker_with_wait_list(&[]) };
        event.and_then(|event| queue.flush().map(|()| Event(ManuallyDrop::new(event)))).map_err(failed)
    }

    /// Makes later work on the queue wait for the event.
    pub(super) fn precede(&self, queue: &CommandQueue) -> Result<()> {
        // SAFETY: the event is valid, has the queue's context, and its own queue has been flushed.
        unsafe { queue.enqueue_barrier_with_wait_list(&[self.raw()?.get()]) }.map(drop).map_err(failed)
    }

    fn raw(&self) -> Result<&event::Event> {
        CARDS.refuse_inherited().map(|()| &*self.0)
    }
}

impl Signal for Event {
    fn is_done(&self) -> Result<bool> {
        match self.raw()?.command_execution_status().map_err(failed)?.0 {
            error @ ..0 => Err(failed_wait(error)),
            status => Ok(status == CL_COMPLETE),
        }
    }

    fn wait(&self) -> Result<()> {
        self.raw()?.wait().map_err(failed_wait)
    }

    fn seconds_since(&self, earlier: &dyn Signal) -> Result<f64> {
        let end = |event: &Event| event.raw()?.profiling_command_end().map_err(failed);
        Ok(end(self)?.wrapping_sub(end(earlier.of_kind())?).cast_signed() as f64 / 1e9)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if CARDS.refuse_inherited().is_ok() {
            // SAFETY: the event is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
}
