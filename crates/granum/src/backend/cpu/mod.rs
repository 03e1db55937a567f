//! The `cpu` and `serial` devices, which run the code that rustc compiled. A launch returns when it is done.

mod blocks;
pub(crate) mod cores;
pub(crate) mod fiber;
mod pool;
mod run;
mod threads;
pub(crate) mod worker;

use super::host_memory::{Heap, LARGE};
use super::spare::{Cache, Source};
use super::{Backend, Launch, diagnostics, fault};
use crate::device::Device;
use crate::error::Result;
use crate::fork;
use crate::order::Order;
use crate::profile::{self, Timeline, Work};
use crate::work::{Memory, Signal};
use granum_ir::ir::Kernel;
use std::sync::Arc;
use std::{ffi::c_void, ops::Range, time::Instant};
use threads::Workers;

const HEAP: Heap = Heap { zeroed: false };

/// What one call of a kernel's native code does.
#[derive(Clone)]
pub struct Part<'a> {
    /// The first index and the extents of a box.
    pub(crate) lower: &'a [u64; 8],
    pub(crate) extents: &'a [u64; 8],
    /// Counted in the order of traversal.
    pub(crate) positions: Range<u64>,
    pub(crate) first_fastest: bool,
    /// What a reduction or a scan joins its values to.
    pub(crate) total: *mut u8,
    /// Whether a scan runs its second kernel too.
    pub(crate) emits: bool,
    /// The thread to run, in teams of several.
    pub(crate) member: Option<fiber::Member>,
}

pub(crate) struct Cpu {
    device: Device,
    workers: Workers,
    timeline: Timeline,
}

/// Uses the cache of the large blocks of arrays. The system's allocator keeps small ones itself.
fn with_cache<R>(work: impl FnOnce(&Cache) -> R) -> R {
    static CACHE: Cache = Cache::new();
    let _delay = fork::delay();
    work(&CACHE)
}

/// Runs `task` once for each number below `blocks`, on this many threads. It must not unwind.
pub(crate) fn share(threads: Option<usize>, blocks: u64, task: &(dyn Fn(u64) + Sync)) -> Result<()> {
    let workers = || Workers::new(threads.unwrap_or_else(threads::default_count_or_all));
    let pool = (blocks > 1).then(|| workers()?.pool()).transpose()?;
    match pool.and_then(|pool| pool.hire(pool.threads().min(blocks as usize), blocks)) {
        None => (0..blocks).for_each(task),
        Some(crew) => {
            let work = |me| crew.blocks(me, true).for_each(task);
            crew.run(false, || work(0), &work);
        }
    }
    Ok(())
}

impl Cpu {
    pub fn new(device: &Device, threads: Option<usize>) -> Result<Cpu> {
        let workers = Workers::new(threads.map_or_else(threads::default_count, Ok)?)?;
        Ok(Cpu { device: device.clone(), workers, timeline: Timeline::new(device) })
    }

    pub fn describe(threads: Option<usize>) -> String {
        let threads = threads.unwrap_or_else(threads::default_count_or_all);
        format!("{threads} thread{}", if threads == 1 { "" } else { "s" })
    }
}

impl Backend for Cpu {
    fn memory(&self) -> Memory {
        Memory::Host
    }

    fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    fn order(&self) -> Order {
        Order::Right
    }

    fn team_size(&self, _: &Kernel, _: Option<usize>) -> usize {
        1
    }

    fn allocate(&self, _: &str, bytes: usize, zeroed: bool) -> Result<Option<u64>> {
        // Fresh pages are zero without being touched.
        let heap = Heap { zeroed };
        if bytes < LARGE { heap.obtain(bytes) } else { with_cache(|cache| cache.take(&heap, bytes, zeroed)) }
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the caller returns what `allocate` gave.
        unsafe {
            if bytes < LARGE {
                HEAP.release(address, bytes)
            } else {
                with_cache(|cache| cache.give(&HEAP, address, bytes))
            }
        }
    }

    fn cached_bytes(&self) -> Result<usize> {
        Ok(with_cache(Cache::spare_bytes))
    }

    fn trim(&self) -> Result<()> {
        with_cache(|cache| cache.trim(&HEAP));
        Ok(())
    }

    fn set_ceiling(&self, bytes: usize) -> Result<()> {
        with_cache(|cache| cache.set_ceiling(&HEAP, bytes));
        Ok(())
    }

    fn host_threads(&self) -> Option<usize> {
        Some(self.workers.count())
    }

    fn foreign_stream(&self) -> Result<Option<*mut c_void>> {
        Ok(Some(std::ptr::null_mut()))
    }

    fn signal(&self, _: bool) -> Result<Arc<dyn Signal>> {
        Ok(Arc::new(Instant::now()))
    }

    unsafe fn launch(&self, launch: &mut Launch) -> Result<()> {
        let Launch { label, kernel, domain, .. } = *launch;
        // A kernel that cannot tell the size of its team runs as plain loops.
        let team_size = domain.team_size.filter(|_| kernel.analysis.sees_team_size.is_some()).unwrap_or(1);
        if kernel.is_team {
            fault::scratch_bytes(label, kernel, launch.words, team_size)?;
        }
        let pool = self.workers.pool()?;
        let blocks = blocks::Blocks::new(kernel, domain, team_size, pool.threads());
        let threads = pool.threads().min(blocks.count as usize).min(fiber::MOST_FIBERS / team_size).max(1);
        diagnostics::explain(label, &self.device, || "native code".into());
        let _span = profile::span(self, label, Work::Kernel(kernel));
        let run = run::Run::new(launch, blocks, team_size);
        // SAFETY: the caller vouches for the launch.
        unsafe { run.on(pool, threads) }
    }
}

/// The work before a signal is over when the signal is made.
impl Signal for Instant {
    fn is_done(&self) -> Result<bool> {
        Ok(true)
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn seconds_since(&self, earlier: &dyn Signal) -> Result<f64> {
        Ok(self.duration_since(*earlier.of_kind()).as_secs_f64())
    }
}
