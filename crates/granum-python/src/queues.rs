//! The queues of each thread of Python.

use crate::interrupt::is_interrupted;
use granum::{Device, Queue};
use std::cell::RefCell;
use std::sync::LazyLock;

/// This thread's queue on the device. Threads have their own, so that none waits for another's kernels or gets their faults.
pub(crate) fn queue_on(device: &Device) -> granum::Result<Queue> {
    thread_local!(static QUEUES: RefCell<Vec<Queue>> = const { RefCell::new(Vec::new()) });
    QUEUES.with_borrow_mut(|queues| match queues.iter().find(|queue| queue.device() == device) {
        Some(queue) => Ok(queue.clone()),
        None => Ok(queues.push_mut(Queue::interruptible(device, is_interrupted)?).clone()),
    })
}

/// The device that `GRANUM_DEVICE` named at the first call.
pub(crate) fn chosen_device() -> granum::Result<Option<Device>> {
    static CHOSEN: LazyLock<granum::Result<Option<Device>>> = LazyLock::new(Device::from_env);
    CHOSEN.clone()
}

/// The device of [`Queue::auto`].
pub(crate) fn automatic_device() -> granum::Result<Device> {
    static BEST: LazyLock<granum::Result<Device>> = LazyLock::new(|| Ok(Queue::auto()?.device().clone()));
    BEST.clone()
}
