//! The back ends, behind one trait through which nothing generic passes.

pub(crate) mod check;
pub(crate) mod cpu;
pub(crate) mod cuda;
pub(crate) mod damage;
pub(crate) mod diagnostics;
pub(crate) mod failure;
pub(crate) mod fault;
mod float_mode;
pub(crate) mod fusion;
pub(crate) mod gpu;
pub(crate) mod hip;
pub(crate) mod host_memory;
mod job;
pub(crate) mod opencl;
mod plan;
pub(crate) mod race;
pub(crate) mod recording;
mod spare;
pub(crate) mod sweep;
pub(crate) mod unwind;

pub(crate) use job::{Generated, Job, Joining, Launch};
pub(crate) use plan::Plan;
pub(crate) use recording::Recording;

use crate::error::{Error, ErrorKind, Result};
use crate::order::Order;
use crate::profile::{Observed, Timeline};
use crate::work::{ForeignOrder, Memory, Signal, Transfer};
use granum_ir::{ir::Domain, ir::Kernel, lower::STACK_BYTES};
use std::{ffi::c_void, sync::Arc};

/// One queue of a device.
pub(crate) trait Backend: Observed {
    fn memory(&self) -> Memory;

    fn timeline(&self) -> &Timeline;

    /// The layout that suits the device.
    fn order(&self) -> Order;

    fn largest_team(&self) -> usize {
        granum_ir::legalise::MAX_THREADS
    }

    /// The size of a team whose policy gives none.
    fn team_size(&self, kernel: &Kernel, lanes: Option<usize>) -> usize;

    /// The address of memory that is aligned to 128 bytes, or `None` if there is no room.
    fn allocate(&self, label: &str, bytes: usize, zeroed: bool) -> Result<Option<u64>>;

    /// # Safety
    /// The memory must come from `allocate` with this size. Only work that is already on this queue may still use it.
    unsafe fn free(&self, address: u64, bytes: usize);

    /// The bytes that the device keeps for later allocations.
    fn cached_bytes(&self) -> Result<usize>;

    /// Gives all of those back, and the spare pinned memory too.
    fn trim(&self) -> Result<()>;

    /// Makes the device keep no spare memory that takes it above `bytes` in all.
    fn set_ceiling(&self, bytes: usize) -> Result<()>;

    /// `None` if the host can use the device's memory itself.
    fn link(&self) -> Option<&dyn Link> {
        None
    }

    /// The threads that share a copy within the host's memory, or `None` for all.
    fn host_threads(&self) -> Option<usize> {
        None
    }

    /// The driver's handle for the queue, made current on this thread. `None` if other code cannot use the device.
    fn foreign_stream(&self) -> Result<Option<*mut c_void>>;

    /// # Safety
    /// The device must have a [`foreign_stream`](Self::foreign_stream), and the handle must be valid on it.
    unsafe fn order_with_foreign(&self, _: ForeignOrder) -> Result<()> {
        Ok(())
    }

    /// Gives a ticket to the work that other code has put on the stream.
    fn note_foreign_work(&self) {}

    /// Fails, and queues nothing, if the kernel would read what an earlier fault has damaged.
    ///
    /// # Safety
    /// The words must be those of the job. Its views must be in this device's memory, and work on other queues that
    /// conflicts with it must be over.
    unsafe fn launch(&self, launch: &mut Launch) -> Result<()>;

    /// Whether it can run a kernel that has no native copy.
    fn generates_code(&self) -> bool {
        true
    }

    /// Says why the device would not run this kernel, or run it slowly, if it were fused.
    fn obstacle_to_fusing(&self, _: &Kernel, _: &Domain) -> Option<&'static str> {
        None
    }

    /// Does as [`Recording::repeat`] with `launch`.
    ///
    /// # Safety
    /// As for those two. The recording must always run on this queue.
    unsafe fn replay(&self, recording: &mut Recording, rounds: usize) -> Result<Option<usize>> {
        // SAFETY: as the caller promises.
        unsafe { recording.repeat(rounds, |launch| self.launch(launch)) }
    }

    /// Waits for all work, and reports its fault.
    fn fence(&self) -> Result<()> {
        Ok(())
    }

    /// Waits for all work, and leaves its fault to be reported later.
    fn drain(&self) {}

    /// Waits for all work, and reports what would be lost with the queue: its faults, and the times of its work.
    fn finish(&self) {}

    /// Whether some work that is not known to be complete has a way to fault.
    fn may_fault(&self) -> bool {
        false
    }

    /// The latest fault that has made the queue skip work.
    fn last_failure(&self) -> Option<Arc<failure::Failure>> {
        None
    }

    /// Does as `fence` if that could report a fault. What is queued next is then not to be skipped.
    fn settle(&self) -> Result<()> {
        Ok(())
    }

    /// Reports the fault of the work up to `ticket`, which must be over.
    fn confirm(&self, _ticket: u64) -> Result<()> {
        Ok(())
    }

    /// A signal for the end of all work so far.
    fn signal(&self, is_timed: bool) -> Result<Arc<dyn Signal>>;

    /// Makes later work wait for a signal from a device with the same memory.
    fn follow(&self, signal: &dyn Signal) -> Result<()> {
        signal.wait()
    }

    /// A ticket for all work so far. Tickets grow.
    fn issued(&self) -> u64 {
        0
    }

    /// The ticket up to which work is over, and its faults have been reported.
    fn completed(&self) -> u64 {
        0
    }
}

impl<B: Backend> Observed for B {
    fn works_in(&self) -> Memory {
        self.memory()
    }

    fn times(&self) -> &Timeline {
        self.timeline()
    }

    fn is_asynchronous(&self) -> bool {
        self.link().is_some()
    }

    fn last_ticket(&self) -> u64 {
        self.issued()
    }

    fn timed_signal(&self) -> Result<Arc<dyn Signal>> {
        self.signal(true)
    }

    fn wait_until_idle(&self) {
        self.drain();
    }
}

/// The way between the host and a device that has memory of its own.
pub(crate) trait Link {
    /// The address of host memory that transfers reach at full speed, or `None` if there is no room.
    fn allocate_pinned(&self, bytes: usize) -> Result<Option<u64>>;

    /// # Safety
    /// The memory must come from `allocate_pinned` with this size, and no transfer may still use it.
    unsafe fn free_pinned(&self, address: u64, bytes: usize);

    /// The pinned memory in use and spare.
    fn pinned_bytes(&self) -> usize;

    /// Queues a transfer. A fault does not skip it.
    ///
    /// # Safety
    /// Both ranges must stay valid until it is done. Nothing else may write either, or read the target, meanwhile.
    unsafe fn transfer(&self, transfer: Transfer) -> Result<()>;
}

/// Tries an allocation again after a trim, if it finds no room.
pub(crate) fn with_room(
    attempt: impl Fn() -> Result<Option<u64>>,
    trim: impl Fn() -> Result<()>,
) -> Result<Option<u64>> {
    match attempt()? {
        None => trim().and_then(|()| attempt()),
        found => Ok(found),
    }
}

/// Turns a lack of memory into `None`.
fn if_room<T>(allocation: Result<T>) -> Result<Option<T>> {
    match allocation {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
        other => other.map(Some),
    }
}

/// Runs a part of the compiler, which recurses as deeply as the kernel nests.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    // The compiler folds constants, and its thread inherits the mode.
    let _floats = float_mode::StandardFloats::enter();
    std::thread::scope(|scope| {
        let thread = compiler_thread().spawn_scoped(scope, work).map_err(no_compiler_thread)?;
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn compiler_thread() -> std::thread::Builder {
    std::thread::Builder::new().name("granum compiler".into()).stack_size(STACK_BYTES)
}

fn no_compiler_thread(error: std::io::Error) -> Error {
    Error::new(ErrorKind::OutOfMemory, format!("cannot start the kernel compiler's thread: {error}"))
}
