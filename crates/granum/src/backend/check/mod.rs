//! The `check` device: the programs that a GPU would run, in an interpreter that watches for races.

mod machine;
#[cfg(test)]
mod tests;

use super::gpu::{Build, Driver};
use super::host_memory::Heap;
use super::spare::{Cache, Source};
use crate::error::Result;
use crate::work::{Memory, Signal, Transfer};
use granum_ir::interpret::Code;
use granum_ir::ir::Program;
use granum_ir::legalise::{Geometry, MAX_THREADS, Target};
use granum_ir::print::Dialect;
use machine::{Point, Work, machine};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::{ffi::c_void, time::Instant};

pub(crate) struct Check {
    target: Target,
    stream: u64,
    /// Tests put one here that is slow, or fails.
    compiler: fn(Program) -> Build<Code>,
}

impl Check {
    /// The device is small, so that small launches already loop over their work.
    pub fn target(warp: usize) -> Target {
        Target {
            warp,
            processors: 2,
            most_threads: MAX_THREADS,
            chip_bytes: 48 << 10,
            local_bytes: if warp == 64 { Target::amd_local_bytes(warp) } else { usize::MAX },
            adds_floats: warp > 1,
            is_fair: warp > 1,
            always_votes: false,
            lacks: &[],
            watches_for_races: true,
        }
    }

    pub fn new(target: Target) -> Check {
        Check { target, stream: machine().open(), compiler: |program| Build::Done(Code::new(&program)) }
    }

    fn push(&self, work: Work) -> Result<()> {
        machine().push(self.stream, work);
        Ok(())
    }
}

impl Drop for Check {
    fn drop(&mut self) {
        machine().close(self.stream);
    }
}

impl Driver for Check {
    type Module = Code;
    type Signal = Mark;

    fn memory(&self) -> Memory {
        Memory::Interpreted(self.target.warp)
    }

    fn target(&self) -> Target {
        self.target
    }

    fn dialects(&self) -> &'static [Dialect] {
        Dialect::with_warp(self.target.warp)
    }

    fn compile(&self, program: Program) -> Result<Build<Code>> {
        Ok((self.compiler)(program))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        Ok(machine().memory.allocate(bytes))
    }

    unsafe fn free(&self, address: u64, _: usize) {
        machine().push(self.stream, Work::Free(address));
    }

    /// Freed memory is gone at once, so that a late use of it is found.
    fn cached_bytes(&self) -> Result<usize> {
        Ok(0)
    }

    fn trim(&self) -> Result<()> {
        machine().finish_all();
        Ok(())
    }

    fn set_ceiling(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn foreign_stream(&self) -> Result<Option<*mut c_void>> {
        Ok(None)
    }

    fn pinned(&self) -> (&Cache, &impl Source) {
        static CACHE: Cache = Cache::new();
        (&CACHE, &Heap { zeroed: false })
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        self.push(Work::Zero { address, bytes })
    }

    unsafe fn transfer(&self, transfer: Transfer) -> Result<()> {
        self.push(Work::Transfer(transfer))
    }

    unsafe fn launch(&self, code: &'static Code, words: &[u64], geometry: &Geometry) -> Result<()> {
        self.push(Work::Launch { code, words: words.into(), blocks: geometry.blocks, chip_bytes: geometry.chip_bytes })
    }

    fn synchronise(&self) -> Result<()> {
        machine().reach(Point { stream: self.stream, count: u64::MAX })
    }

    fn signal(&self, _: bool) -> Result<Mark> {
        let time = Arc::new(OnceLock::new());
        let point = machine().push(self.stream, Work::Clock(time.clone()));
        Ok(Mark { point, time, was_polled: AtomicBool::new(false) })
    }

    fn follow(&self, signal: &Mark) -> Result<()> {
        self.push(Work::Follow(signal.point))
    }

    fn allocate_mailbox(&self, bytes: usize) -> Result<Option<u64>> {
        self.allocate(bytes)
    }

    unsafe fn free_mailbox(&self, address: u64, _: usize) {
        machine().push(self.stream, Work::Free(address));
    }

    unsafe fn read_mailbox(&self, address: u64, words: &mut [u64]) -> Result<()> {
        let mut machine = machine();
        let bytes = machine.bytes(address, size_of_val(words))?.as_chunks().0;
        words.iter_mut().zip(bytes).for_each(|(word, &bytes)| *word = u64::from_ne_bytes(bytes));
        Ok(())
    }
}

pub(crate) struct Mark {
    point: Point,
    time: Arc<OnceLock<Instant>>,
    was_polled: AtomicBool,
}

impl Signal for Mark {
    /// The first poll finds the work still to do, and the second does it.
    fn is_done(&self) -> Result<bool> {
        if self.was_polled.swap(true, Relaxed) {
            self.wait()?;
        }
        Ok(self.time.get().is_some())
    }

    fn wait(&self) -> Result<()> {
        machine().reach(self.point)
    }

    fn seconds_since(&self, earlier: &dyn Signal) -> Result<f64> {
        let [end, start] = [self, earlier.of_kind()].map(|mark: &Mark| mark.time.get().expect("the mark is done"));
        end.seconds_since(start)
    }
}
