//! `Queue`. Its patterns are in [`crate::pattern`].

mod event;
pub(crate) mod held;
mod pool;

pub use event::Event;
pub use pool::{MemoryPool, PoolStats};

use crate::backend::Backend;
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::profile::{self, Work};
use crate::work::{Direction, Transfer};
use pool::Ledger;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// Runs work on a device, in order. Clones are the same queue, and threads may share one.
///
/// A launch may return before its work is done. If a kernel faults, the error comes from its launch or from the next
/// call that waits, and the work in between is skipped. After that the queue works again, but an array that the skipped
/// work was to write cannot be read until it is overwritten or [salvaged](Queue::salvage). A fault that no call has
/// returned by the end of the process makes that exit with the status 1.
#[doc(alias("ExecutionSpace", "stream"))]
pub struct Queue {
    shared: Arc<Shared>,
    /// Whether this is the handle of a [scope](Queue::fused).
    pub(crate) holds: bool,
}

/// Arrays keep clones, which must not bring a scope to the library's own launches or outlast it.
impl Clone for Queue {
    fn clone(&self) -> Queue {
        Queue { shared: self.shared.clone(), holds: false }
    }
}

struct Shared {
    device: Device,
    backend: Arc<dyn Backend>,
    ledger: &'static Ledger,
    /// The number of transfers and their bytes, for each [`Direction`].
    transfers: [[AtomicU64; 2]; 2],
    zeroed_bytes: AtomicU64,
    held: held::Held,
    embedding: Embedding,
}

/// What a queue knows of a program in another language that it works for.
#[derive(Default)]
pub(crate) struct Embedding {
    /// Whether the stream is the program's, which may then count on its order.
    pub owns_stream: bool,
    pub is_interrupted: OnceLock<Box<dyn Fn() -> bool + Send + Sync>>,
}

/// The data that a queue has moved or cleared outside kernels, from [`Queue::traffic`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The transfers from the host to the device. A CPU has none.
    pub uploads: u64,
    /// The bytes in those.
    pub uploaded_bytes: u64,
    /// The transfers from the device to the host.
    pub downloads: u64,
    /// The bytes in those.
    pub downloaded_bytes: u64,
    /// The bytes of new arrays that began as zeroes.
    pub zeroed_bytes: u64,
}

impl Queue {
    /// A new queue on the device that the environment variable `GRANUM_DEVICE` names, or else on the best one.
    ///
    /// If there is a GPU that cannot be used, this says why on standard error, once.
    pub fn auto() -> Result<Queue> {
        Queue::new(&Device::automatic()?)
    }

    /// A new queue on `device`.
    ///
    /// # Errors
    /// If the device fails to open, or `GRANUM_PROFILE` or `KOKKOS_TOOLS_LIBS` asks for what cannot be done.
    pub fn new(device: &Device) -> Result<Queue> {
        profile::set_up()?;
        device.open().map(|backend| Queue::on(device, backend))
    }

    /// Makes the queue call `is_interrupted` before each launch of your kernels, and between the rounds of a graph. If
    /// that gives `true`, the launch is not made, and its error is [`Interrupted`](ErrorKind::Interrupted). Earlier
    /// launches run to their end.
    ///
    /// Granum's own copies, sorts and containers are never interrupted, because they would be left half done.
    ///
    /// # Errors
    /// If the queue already has such a test.
    pub fn interrupt_when(&self, is_interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Result<()> {
        let refusal = |_| Error::invalid("the queue already has a test for interrupts; make one that asks both");
        self.embedding().is_interrupted.set(Box::new(is_interrupted)).map_err(refusal)
    }

    pub(crate) fn on(device: &Device, backend: Arc<dyn Backend>) -> Queue {
        Queue::embedded(device, backend, Embedding::default())
    }

    pub(crate) fn embedded(device: &Device, backend: Arc<dyn Backend>, embedding: Embedding) -> Queue {
        let ledger = Ledger::of(backend.memory());
        let (transfers, zeroed_bytes, held) = Default::default();
        let device = device.clone();
        let shared = Arc::new(Shared { device, backend, ledger, transfers, zeroed_bytes, held, embedding });
        Queue { shared, holds: false }
    }

    pub(crate) fn embedding(&self) -> &Embedding {
        &self.shared.embedding
    }

    #[inline]
    pub(crate) fn is_interruptible(&self) -> bool {
        self.embedding().is_interrupted.get().is_some()
    }

    pub(crate) fn refuse_if_interrupted(&self, work: fmt::Arguments) -> Result<()> {
        if self.embedding().is_interrupted.get().is_some_and(|is_interrupted| is_interrupted()) {
            return Err(Error::new(ErrorKind::Interrupted, format!("the queue was interrupted before {work}")));
        }
        Ok(())
    }

    pub(crate) fn holding(&self) -> Queue {
        Queue { shared: self.shared.clone(), holds: true }
    }

    /// The device that runs the work.
    pub fn device(&self) -> &Device {
        &self.shared.device
    }

    /// Waits for all work so far.
    ///
    /// # Errors
    /// The first fault in that work, if it has not been reported yet.
    #[doc(alias("wait", "synchronize"))]
    pub fn fence(&self) -> Result<()> {
        self.release()?;
        profile::fence(self.backend());
        self.backend().fence()
    }

    /// Reports a fault of the work so far, as [`fence`](Self::fence) does, but waits only if some unfinished kernel can
    /// fault. Call it before other code on the same stream uses the results.
    pub fn settle(&self) -> Result<()> {
        self.release().and_then(|()| self.backend().settle())
    }

    /// What has been queued so far. `host` and `host_mut` count on the queue that made the array.
    pub fn traffic(&self) -> Traffic {
        let [[uploads, uploaded_bytes], [downloads, downloaded_bytes]] =
            self.shared.transfers.each_ref().map(|counters| counters.each_ref().map(|counter| counter.load(Relaxed)));
        Traffic {
            uploads,
            uploaded_bytes,
            downloads,
            downloaded_bytes,
            zeroed_bytes: self.shared.zeroed_bytes.load(Relaxed),
        }
    }

    /// # Safety
    /// As for [`Link::transfer`](crate::backend::Link::transfer).
    pub(crate) unsafe fn transfer(&self, label: &str, transfer: Transfer) -> Result<()> {
        let Some(link) = self.backend().link().filter(|_| transfer.bytes > 0) else { return Ok(()) };
        let [count, bytes] = &self.shared.transfers[usize::from(transfer.direction == Direction::Download)];
        count.fetch_add(1, Relaxed);
        bytes.fetch_add(transfer.bytes as u64, Relaxed);
        let _span = profile::span(self.backend(), label, Work::transfer(self.backend().memory(), transfer));
        // SAFETY: as the caller promises.
        unsafe { link.transfer(transfer) }
    }

    pub(crate) fn count_zeroed(&self, bytes: usize) {
        self.shared.zeroed_bytes.fetch_add(bytes as u64, Relaxed);
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }

    /// Whether kernels run on the host's threads, in its memory.
    pub(crate) fn is_host(&self) -> bool {
        self.backend().link().is_none()
    }

    fn ledger(&self) -> &'static Ledger {
        self.shared.ledger
    }

    /// Tells apart the queues that exist.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.shared).addr()
    }

    pub(crate) fn shares_memory_with(&self, other: &Queue) -> bool {
        self.backend().memory() == other.backend().memory()
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Queue({})", self.device())
    }
}
