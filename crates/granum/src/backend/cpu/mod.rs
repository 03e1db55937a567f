//! The `cpu` and `serial` devices. A launch returns when it is done.
//!
//! `cpu` runs a *routine* that is generated from the IR. `serial` runs the *native copy* that rustc has compiled, and
//! so does `cpu` where there is no libLLVM. Both cut a launch into the same blocks, and join their values alike.

mod blocks;
mod call;
pub(crate) mod cores;
pub(crate) mod fiber;
mod llvm;
mod pool;
pub(crate) mod residue;
pub(crate) mod routines;
mod run;
mod threads;
pub(crate) mod worker;

use super::diagnostics::{self, counted};
use super::host_memory::{Heap, LARGE};
use super::spare::{Cache, Source};
use super::{Backend, Launch, fault};
use crate::backend::float_mode::StandardFloats;
use crate::device::Device;
use crate::error::Result;
use crate::fork;
use crate::order::Order;
use crate::profile::{self, Timeline, Work};
use crate::work::{Memory, Signal};
use granum_ir::ir::{Domain, Kernel};
use granum_ir::vectorise::variant::Sharing;
use llvm::Availability;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{ffi::c_void, ops::Range, time::Instant};
use threads::Workers;

const HEAP: Heap = Heap { zeroed: false };

/// What one call of a kernel's code does.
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
    code: &'static Availability,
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

fn availability() -> Result<&'static Availability> {
    llvm::availability(&call::host_functions())
}

/// Whether two threads could accumulate into one element. The native copy changes a copy of an element and stores that
/// back, so it must then run on one.
fn shares_accumulations(Launch { plan, kernel, domain, words, .. }: &Launch, threads: usize) -> bool {
    let is_shared = |array| plan.proof(words, domain, domain.team_size.unwrap_or(1)).is_shared(kernel, array);
    let mut treatments = kernel.analysis.treatments.enumerate();
    threads > 1
        && treatments.any(|(array, treatment)| treatment.accumulates && !treatment.was_atomic && is_shared(array))
}

impl Cpu {
    pub fn new(device: &Device, threads: Option<usize>) -> Result<Cpu> {
        let workers = Workers::new(threads.map_or_else(threads::default_count, Ok)?)?;
        Ok(Cpu { device: device.clone(), workers, code: availability()?, timeline: Timeline::new(device) })
    }

    pub fn serial(device: &Device) -> Result<Cpu> {
        Ok(Cpu {
            device: device.clone(),
            workers: Workers::new(1)?,
            code: &Availability::Off,
            timeline: Timeline::new(device),
        })
    }

    pub fn describe(threads: Option<usize>) -> String {
        let threads = counted(threads.unwrap_or_else(threads::default_count_or_all), "thread");
        match availability() {
            Ok(Availability::Compiler(compiler)) => {
                let instructions = compiler.machine.instructions.name();
                format!("{threads} with {instructions}, by LLVM {} in {}", compiler.version, compiler.file.display())
            }
            Ok(Availability::Off) => format!("{threads} without vectors, because GRANUM_LLVM is off"),
            Ok(Availability::Missing(why)) => format!("{threads} without vectors, because {why}"),
            Err(error) => format!("{threads}, which cannot be used: {error}"),
        }
    }

    pub fn describe_serial() -> String {
        format!("{}, which runs the code that rustc compiled", counted(1, "thread"))
    }

    /// The routine for a launch, or `None` for the native copy.
    fn prepare(&self, launch: &Launch, sharing: Sharing) -> Result<Option<&'static routines::Compiled>> {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        let Availability::Compiler(compiler) = self.code else {
            if let Availability::Missing(why) = self.code
                && !HAS_WARNED.swap(true, Relaxed)
            {
                eprintln!(
                    "granum: kernels on the CPU run without vectors, because {why}. GRANUM_LLVM=off silences this."
                );
            }
            diagnostics::explain(launch.label, &self.device, || {
                "the native copy, which rustc has compiled, with no lanes and every check".into()
            });
            return Ok(None);
        };
        let compiled = launch.plan.routines().prepare(compiler, launch, sharing)?;
        diagnostics::explain(launch.label, &self.device, || compiled.explanation.join("\n    "));
        Ok(Some(compiled))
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

    fn team_size(&self, kernel: &Kernel, _: Option<usize>) -> usize {
        kernel.analysis.widest_warp.max(1)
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

    fn generates_code(&self) -> bool {
        matches!(self.code, Availability::Compiler(_))
    }

    fn obstacle_to_fusing(&self, kernel: &Kernel, domain: &Domain) -> Option<&'static str> {
        if !self.generates_code() {
            return Some("the native copy runs each kernel as rustc has compiled it");
        }
        let (leader, _) = kernel.analysis.leader?;
        let threads = self.workers.count();
        // Loops take uneven times, so a thread needs several blocks, of which others can take some.
        let enough = threads as u64 * if kernel.analysis.has_loops { blocks::BLOCKS_FOR_A_THREAD } else { 1 };
        let busy = |kernel| blocks::Blocks::new(kernel, domain, 1, threads).count.min(enough);
        (busy(leader) < busy(kernel)).then_some("the order of the reduction would leave threads idle")
    }

    unsafe fn launch(&self, launch: &mut Launch) -> Result<()> {
        let Launch { label, plan, kernel, domain, job, .. } = *launch;
        let _floats = StandardFloats::enter();
        // A kernel that cannot tell the size of its team runs as plain loops.
        let team_size = domain
            .team_size
            .filter(|_| kernel.analysis.sees_team_size.is_some())
            .unwrap_or_else(|| self.team_size(kernel, None));
        if kernel.is_team {
            fault::scratch_bytes(label, kernel, launch.words, team_size)?;
        }
        let (leader, leading) = kernel.leader(launch.words);
        let suits_arrays = || {
            kernel.output.is_none()
                && domain.extents[0] > 1
                && leader.analysis.traversal.compare(domain, leading).is_lt()
        };
        let first_fastest = Some(domain.first_fastest.unwrap_or_else(suits_arrays));
        let domain = &Domain { first_fastest, team_size: Some(team_size), ..*domain };
        let launch = &Launch { label, plan, kernel, domain, words: launch.words, job };

        let pool = self.workers.pool()?;
        let rows = self.generates_code().then(|| blocks::without_short_row(kernel, domain)).flatten();
        let blocks = match &rows {
            Some((rows, row)) => blocks::Blocks::new(kernel, rows, row.extent as usize, pool.threads()),
            None => blocks::Blocks::new(leader, domain, team_size, pool.threads()),
        };
        let mut threads = pool.threads().min(blocks.count as usize).max(1);
        let unrolled_row = rows.as_ref().map(|(_, row)| *row);
        let has_short_rows = blocks.has_short_rows(unrolled_row);
        let compiled = self.prepare(launch, Sharing { threads, has_short_rows, unrolled_row })?;
        if compiled.is_none() {
            // Plain references to elements are sound only while no other thread can write those.
            let is_alone = kernel.pins_written || shares_accumulations(launch, threads);
            threads = if is_alone { 1 } else { threads.min(fiber::MOST_FIBERS / team_size) };
        }
        let _span = profile::span(self, label, Work::Kernel(kernel));
        let mut run = run::Run::new(launch, compiled, blocks, team_size);
        // SAFETY: the caller vouches for the launch, and the routine is the one for its words and these threads.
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
