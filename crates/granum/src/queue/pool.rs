//! `MemoryPool`: the accounts of a device's memory. Each back end keeps its spare blocks in its own way.

use super::Queue;
use crate::backend;
use crate::backend::fault::too_large;
use crate::error::{Error, ErrorKind, Result};
use crate::fork;
use crate::profile::{self, Activity, Block};
use crate::sync::lock;
use crate::work::Memory;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::{collections::BTreeMap, sync::Mutex};

/// The memory that the arrays of one device come from. All its queues share it, and so do `serial` and `cpu`.
///
/// A dropped array returns to the pool after the work that uses it, and nobody waits for that. The pool gives its spare
/// memory back to the system before it reports that there is no room.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// q.pool().set_limit(Some(1 << 20))?;
/// let x = Array::<f64, 1>::zeros(&q, "x", [100_000])?;
/// assert_eq!(q.pool().stats()?.in_use, 800_000);
/// assert!(Array::<f64, 1>::zeros(&q, "y", [100_000]).is_err());
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MemoryPool(Queue);

/// The state of a [`MemoryPool`]. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// What the arrays that exist take.
    pub in_use: usize,
    /// The most that `in_use` has been.
    pub peak: usize,
    /// Spare memory, which the pool keeps for later arrays.
    pub cached: usize,
    /// The host's memory for copies of this device's arrays, in use and spare.
    pub pinned: usize,
    /// The bound on `in_use`.
    pub limit: Option<usize>,
    /// How many allocations there have been.
    pub allocations: u64,
}

impl Queue {
    /// The pool of this queue's device.
    pub fn pool(&self) -> MemoryPool {
        MemoryPool(self.clone())
    }
}

impl MemoryPool {
    /// The figures at this moment. On a GPU, a dropped array may count as `cached` only after the next wait.
    pub fn stats(&self) -> Result<PoolStats> {
        let ledger = self.0.ledger();
        let backend = self.0.backend();
        Ok(PoolStats {
            in_use: ledger.in_use.load(Relaxed),
            peak: ledger.peak.load(Relaxed),
            cached: backend.cached_bytes()?,
            pinned: backend.link().map_or(0, |link| link.pinned_bytes()),
            limit: Some(ledger.limit.load(Relaxed)).filter(|&limit| limit < usize::MAX),
            allocations: ledger.allocations.load(Relaxed),
        })
    }

    /// Caps the pool. An array that would take `in_use` above the limit is an error of the kind
    /// [`OutOfMemory`](ErrorKind::OutOfMemory), and spare memory beyond it is given back. Arrays that exist stay.
    pub fn set_limit(&self, bytes: Option<usize>) -> Result<()> {
        let bytes = bytes.unwrap_or(usize::MAX);
        self.0.backend().set_ceiling(bytes).map(|()| self.0.ledger().limit.store(bytes, Relaxed))
    }

    /// Waits for all work on the device, and gives the spare memory back to the system, pinned memory included.
    pub fn trim(&self) -> Result<()> {
        self.0.backend().trim()
    }
}

pub(crate) struct Ledger {
    in_use: AtomicUsize,
    peak: AtomicUsize,
    limit: AtomicUsize,
    allocations: AtomicU64,
}

impl Ledger {
    pub fn of(memory: Memory) -> &'static Ledger {
        static LEDGERS: Mutex<BTreeMap<Memory, &Ledger>> = Mutex::new(BTreeMap::new());
        let _delay = fork::delay();
        lock(&LEDGERS).entry(memory).or_insert_with(|| {
            let (in_use, peak, allocations) = Default::default();
            Box::leak(Box::new(Ledger { in_use, peak, limit: usize::MAX.into(), allocations }))
        })
    }
}

impl Queue {
    /// The address of new memory for the array `label`.
    pub(crate) fn allocate(&self, label: &str, bytes: usize, zeroed: bool) -> Result<u64> {
        let ledger = self.ledger();
        let device = self.device();
        let limit = ledger.limit.load(Relaxed);
        let add = |in_use: usize| in_use.checked_add(bytes).filter(|&total| total <= limit);
        let before = ledger.in_use.try_update(Relaxed, Relaxed, add).map_err(|in_use| match limit {
            usize::MAX => too_large(label, bytes, device),
            _ => {
                let problem = format!("{device} has no room for the {bytes} bytes of {label:?}");
                let cause = format!("{in_use} are in use, and its pool's limit is {limit}");
                Error::new(ErrorKind::OutOfMemory, format!("{problem}: {cause}; free other arrays, or raise the limit"))
            }
        })?;
        let stopwatch = profile::stopwatch(Activity::Allocation, label);
        let address = self.with_room(|| self.backend().allocate(label, bytes, zeroed));
        let no_room = || match device.limits().largest_array.filter(|&most| bytes > most) {
            Some(most) => too_large(label, bytes, format_args!("{device}, whose largest array has {most} bytes,")),
            None => too_large(label, bytes, device),
        };
        let address = address.and_then(|address| address.ok_or_else(no_room));
        let address = address.inspect_err(|_| _ = ledger.in_use.fetch_sub(bytes, Relaxed))?;
        stopwatch.into_iter().for_each(|stopwatch| stopwatch.stop(bytes));
        profile::memory_changed(self.backend(), Block::Allocated, label, address, bytes, before + bytes);
        ledger.peak.fetch_max(before + bytes, Relaxed);
        ledger.allocations.fetch_add(1, Relaxed);
        self.count_zeroed(if zeroed { bytes } else { 0 });
        Ok(address)
    }

    /// Tries an allocation again after a trim, if it finds no room.
    pub(crate) fn with_room(&self, attempt: impl Fn() -> Result<Option<u64>>) -> Result<Option<u64>> {
        backend::with_room(attempt, || self.backend().trim())
    }

    /// # Safety
    /// The memory must come from `allocate` with this size. Only work that is ordered before this call may still use
    /// it.
    pub(crate) unsafe fn free(&self, label: &str, address: u64, bytes: usize) {
        let before = self.ledger().in_use.fetch_sub(bytes, Relaxed);
        profile::memory_changed(self.backend(), Block::Freed, label, address, bytes, before - bytes);
        // SAFETY: as the caller promises.
        unsafe { self.backend().free(address, bytes) }
    }
}
