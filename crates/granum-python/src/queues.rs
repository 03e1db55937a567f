//! The devices of a call, and the queues of each thread of Python.

use crate::interrupt::is_interrupted;
use granum::{Array, Device, Element, Queue, Result, View, column_major, row_major};
use std::cell::RefCell;
use std::sync::LazyLock;

/// This thread's queue on the device. Threads have their own, so that none waits for another's kernels or gets their
/// faults.
pub(crate) fn queue_on(device: &Device) -> Result<Queue> {
    thread_local!(static QUEUES: RefCell<Vec<Queue>> = const { RefCell::new(Vec::new()) });
    QUEUES.with_borrow_mut(|queues| match queues.iter().find(|queue| queue.device() == device) {
        Some(queue) => Ok(queue.clone()),
        None => Ok(queues.push_mut(Queue::interruptible(device, is_interrupted)?).clone()),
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

/// A copy of the view on the queue's device, unless it is in that device's memory already. A column-major view stays
/// so.
pub(crate) fn copy_if_elsewhere<T: Element, const N: usize>(
    q: &Queue,
    view: &View<T, N>,
) -> Result<Option<Array<T, N>>> {
    if q.device().to_dlpack().is_some_and(|memory| view.device().to_dlpack() == Some(memory)) {
        return Ok(None);
    }
    let steps = view.strides().map(|stride| stride.cast_signed().unsigned_abs());
    let layout = if steps.first() < steps.last() { column_major } else { row_major };
    let mut copy = Array::zeros(q, view.label(), layout(view.shape()))?;
    copy.copy_from(view)?;
    Ok(Some(copy))
}
