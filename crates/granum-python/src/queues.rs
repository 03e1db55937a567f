//! The devices of a call, and the queues of each thread of Python.

use crate::interrupt::is_interrupted;
use granum::{Array, Device, Element, Queue, Result, View, column_major, row_major};
use std::cell::RefCell;
use std::sync::LazyLock;

/// The stream that a queue's work goes on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stream {
    Own,
    /// That of a GPU, on which PyTorch and CuPy work unless they are told otherwise.
    Default,
}

/// This thread's queue on the device. Threads have their own, so that none gets another's faults.
pub(crate) fn queue_on(device: &Device, stream: Stream) -> Result<Queue> {
    thread_local!(static QUEUES: RefCell<Vec<(Queue, Stream)>> = const { RefCell::new(Vec::new()) });
    QUEUES.with_borrow_mut(|queues| {
        if let Some((queue, _)) = queues.iter().find(|(queue, own)| queue.device() == device && *own == stream) {
            return Ok(queue.clone());
        }
        let queue = match stream {
            Stream::Own => Queue::new(device)?,
            // SAFETY: the default stream is never destroyed.
            Stream::Default => unsafe { Queue::from_stream(device, std::ptr::null_mut())? },
        };
        queue.interrupt_when(is_interrupted)?;
        queues.push((queue.clone(), stream));
        Ok(queue)
    })
}

/// The device that `GRANUM_DEVICE` named at the first call.
pub(crate) fn chosen_device() -> Result<Option<Device>> {
    static CHOSEN: LazyLock<Result<Option<Device>>> = LazyLock::new(Device::from_env);
    CHOSEN.clone()
}

/// The device of [`Queue::auto`].
pub(crate) fn automatic_device() -> Result<Device> {
    static BEST: LazyLock<Result<Device>> = LazyLock::new(|| Ok(Queue::auto()?.device().clone()));
    BEST.clone()
}

/// As [`copy_on`], unless the view is in that device's memory already.
pub(crate) fn copy_if_elsewhere<T: Element, const N: usize>(
    q: &Queue,
    view: &View<T, N>,
) -> Result<Option<Array<T, N>>> {
    if q.device().to_dlpack().is_some_and(|memory| view.device().to_dlpack() == Some(memory)) {
        return Ok(None);
    }
    copy_on(q, view).map(Some)
}

/// A copy of the view on the queue's device. A column-major view stays so.
pub(crate) fn copy_on<T: Element, const N: usize>(q: &Queue, view: &View<T, N>) -> Result<Array<T, N>> {
    let steps = view.strides().map(|stride| stride.cast_signed().unsigned_abs());
    let layout = if steps.first() < steps.last() { column_major } else { row_major };
    let mut copy = Array::zeros(q, view.label(), layout(view.shape()))?;
    copy.copy_from(view)?;
    Ok(copy)
}
