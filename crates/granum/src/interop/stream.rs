//! Queues on the streams of other code, and waits for its work.

use crate::device::Device;
use crate::error::{Error, Result};
use crate::profile;
use crate::queue::{Embedding, Queue};
use crate::work::ForeignOrder;
use std::ffi::c_void;

/// In CUDA and HIP this handle stands for another stream on each thread.
const PER_THREAD_STREAM: usize = 2;

/// A stream is a `cudaStream_t`, a `CUstream` or a `hipStream_t`, and null is the default one. A CPU has no streams,
/// and takes null. OpenCL and `check` take none.
impl Queue {
    /// A queue whose work goes on someone else's stream, in order with theirs. Making it waits for the stream, so keep
    /// it.
    ///
    /// A fault skips only Granum's later work. So call [`settle`](Self::settle) before the stream's owner uses the
    /// results.
    ///
    /// # Errors
    /// If the stream is not of the device's primary context, or is the default stream of each thread.
    ///
    /// # Safety
    /// The stream must be of `device`. It must outlast the queue, its clones, and the arrays that are made on it.
    #[doc(alias("cuda_stream", "hip_stream"))]
    pub unsafe fn from_stream(device: &Device, stream: *mut c_void) -> Result<Queue> {
        profile::set_up()?;
        if stream.addr() == PER_THREAD_STREAM {
            let problem = "a queue cannot be on the default stream of each thread, because threads may share it";
            return Err(Error::invalid(format!("{problem}; pass a stream that you have created, or null")));
        }
        // SAFETY: as the caller promises.
        let queue = match unsafe { device.open_on(stream)? } {
            Some(backend) => Queue::embedded(device, backend, Embedding { owns_stream: true, ..Embedding::default() }),
            None => Queue::new(device)?,
        };
        // From here on no launch waits on the host, where the owner's work could overtake it.
        queue.admit_handle(stream)?;
        Ok(queue)
    }

    /// Makes later work on this queue wait for someone else's `cudaEvent_t` or `hipEvent_t`. The device does the
    /// waiting.
    ///
    /// # Safety
    /// The event must be valid during the call.
    pub unsafe fn wait_for_raw_event(&self, event: *mut c_void) -> Result<()> {
        self.admit_handle(event)?;
        // SAFETY: as the caller promises.
        unsafe { self.backend().order_with_foreign(ForeignOrder::AfterEvent(event)) }
    }

    /// Makes later work on this queue wait for the work so far on someone else's stream. The device does the waiting.
    ///
    /// # Safety
    /// The stream must be of the queue's device, and valid during the call.
    pub unsafe fn wait_for_stream(&self, stream: *mut c_void) -> Result<()> {
        self.admit_handle(stream)?;
        // SAFETY: as the caller promises.
        unsafe { self.backend().order_with_foreign(ForeignOrder::AfterStream(stream)) }
    }

    /// Makes later work on someone else's stream wait for the work so far on this queue. It first
    /// [settles](Self::settle) the queue, because a fault would not stop that work.
    ///
    /// # Safety
    /// As for [`wait_for_stream`](Self::wait_for_stream).
    pub unsafe fn precede_stream(&self, stream: *mut c_void) -> Result<()> {
        self.admit_handle(stream)?;
        self.settle()?;
        // SAFETY: as the caller promises.
        unsafe { self.backend().order_with_foreign(ForeignOrder::BeforeStream(stream)) }
    }

    /// Fails if the device can have no such stream or event.
    fn admit_handle(&self, handle: *mut c_void) -> Result<()> {
        self.stream()?;
        if self.is_host() && !handle.is_null() {
            let problem = format!("{} has no streams or events, and cannot wait for {handle:p}", self.device());
            return Err(Error::invalid(format!("{problem}; pass null, or name the GPU that it is of")));
        }
        Ok(())
    }
}
