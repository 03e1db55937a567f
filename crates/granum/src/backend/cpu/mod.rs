//! The `cpu` and `serial` devices, which run the code that rustc compiled. A launch returns when it is done.

mod blocks;
pub(crate) mod fiber;
mod path;
mod pool;
mod run;
mod threads;
pub(crate) mod worker;

pub(crate) use path::Path;

use super::{Backend, Memory, diagnostics, fault, host_memory::HostMemory};
use crate::pattern::Launch;
use crate::{Device, Order, Result};
use granum_ir::ir::Kernel;
use pool::Pool;
use std::{num::NonZero, ops::Range, sync::LazyLock};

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
    pool: &'static Pool,
}

fn thread_count(wanted: Option<usize>) -> usize {
    static AVAILABLE: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    wanted.unwrap_or_else(|| *AVAILABLE)
}

impl Cpu {
    pub fn new(device: &Device, threads: Option<usize>) -> Result<Cpu> {
        Ok(Cpu { device: device.clone(), pool: threads::pool(thread_count(threads))? })
    }

    pub fn describe(threads: Option<usize>) -> String {
        let threads = thread_count(threads);
        format!("{threads} thread{} with {}", if threads == 1 { "" } else { "s" }, Path::best().instructions())
    }
}

impl Backend for Cpu {
    fn memory(&self) -> Memory {
        Memory::Host
    }

    fn order(&self) -> Order {
        Order::Right
    }

    fn team_size(&self, _: &Kernel, _: Option<usize>) -> usize {
        1
    }

    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Option<u64>> {
        Ok(HostMemory::new(bytes, zeroed).map(HostMemory::into_address))
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the caller returns what `allocate` gave.
        drop(unsafe { HostMemory::from_address(address, bytes) });
    }

    unsafe fn upload(&self, address: u64, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives valid ranges.
        unsafe { from.copy_to(address as *mut u8, bytes) };
        Ok(())
    }

    unsafe fn download(&self, address: u64, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives valid ranges.
        unsafe { to.copy_from(address as *const u8, bytes) };
        Ok(())
    }

    unsafe fn launch(&self, launch: &mut Launch) -> Result<()> {
        let Launch { label, kernel, domain, .. } = *launch;
        // A kernel that cannot tell the size of its team runs as plain loops.
        let team_size = domain.team_size.filter(|_| kernel.analysis.sees_team_size.is_some()).unwrap_or(1);
        if kernel.is_team {
            fault::scratch_bytes(label, kernel, launch.words, team_size)?;
        }
        let blocks = blocks::Blocks::new(kernel, domain, team_size, self.pool.threads());
        let threads = self.pool.threads().min(blocks.count as usize).min(fiber::MOST_FIBERS / team_size).max(1);
        let path = Path::choose(launch, team_size, threads);
        diagnostics::explain(label, &self.device, || match &path {
            Ok(path) => format!("fast path ({})", path.instructions()),
            Err(obstacle) => format!("fallback, because {obstacle}"),
        });
        let run = run::Run::new(launch, path.unwrap_or(Path::Fallback), blocks, team_size);
        // SAFETY: the caller vouches for the launch, and `choose` for the path with at most this many threads.
        unsafe { run.on(self.pool, threads) }
    }
}
