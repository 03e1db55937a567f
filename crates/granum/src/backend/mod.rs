//! The back ends, behind one trait through which nothing generic passes.

pub(crate) mod check;
pub(crate) mod cpu;
pub(crate) mod cuda;
mod diagnostics;
pub(crate) mod fault;
pub(crate) mod gpu;
pub(crate) mod host_memory;

use crate::pattern::Launch;
use crate::{Error, ErrorKind, Order, Result};
use granum_ir::{ir::Kernel, lower::STACK_BYTES};

/// Identifies the memory that a device uses.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Memory {
    Host,
    Interpreted,
    Cuda(usize),
}

/// One queue of a device.
pub(crate) trait Backend: Send + Sync {
    fn memory(&self) -> Memory;

    /// The layout that suits the device.
    fn order(&self) -> Order;

    /// The size of a team whose policy gives none.
    fn team_size(&self, kernel: &Kernel, lanes: Option<usize>) -> usize;

    /// The address of memory that is aligned to 64 bytes, or `None` if there is no room.
    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Option<u64>>;

    /// # Safety
    /// The memory must come from `allocate` with this size. Only work that is already on this queue may still use it.
    unsafe fn free(&self, address: u64, bytes: usize);

    /// Waits as `fence` does, then copies from the host.
    ///
    /// # Safety
    /// Both ranges must be valid, and nothing else may use them meanwhile.
    unsafe fn upload(&self, address: u64, from: *const u8, bytes: usize) -> Result<()>;

    /// Waits as `fence` does, then copies to the host.
    ///
    /// # Safety
    /// Both ranges must be valid, and nothing else may use the host's meanwhile.
    unsafe fn download(&self, address: u64, to: *mut u8, bytes: usize) -> Result<()>;

    /// # Safety
    /// The words must be those of the job. Its views must be in this device's memory, and work on other queues that
    /// conflicts with it must be over.
    unsafe fn launch(&self, launch: &mut Launch) -> Result<()>;

    /// Waits for all work, and reports its fault.
    fn fence(&self) -> Result<()> {
        Ok(())
    }

    /// Waits for all work, and leaves its fault to be reported later.
    fn drain(&self) {}

    /// A ticket for all work so far. Tickets grow.
    fn issued(&self) -> u64 {
        0
    }

    /// The ticket up to which work is over, and its faults have been reported.
    fn completed(&self) -> u64 {
        0
    }
}

/// Runs a part of the compiler, which recurses as deeply as the kernel nests.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("granum compiler".into())
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work);
        let failed =
            |error| Error::new(ErrorKind::OutOfMemory, format!("cannot start the kernel compiler's thread: {error}"));
        Ok(thread.map_err(failed)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
