//! A queue on a GPU, real or interpreted: everything that does not depend on the driver.

pub(crate) mod card;
mod disk;
mod driver;
mod graph;
mod library;
mod log;
mod pool;
mod race;
mod rtc;
mod state;
mod variant;

pub(super) use disk::Entry;
pub(crate) use driver::Driver;
pub(super) use driver::{read_pinned, with_pointers};
pub(super) use graph::Node;
pub(crate) use library::{Search, functions, loader_says};
pub(super) use pool::{Follow, Pool};
#[cfg(test)]
pub(super) use rtc::tests::compile_dump;
pub(super) use rtc::{Rtc, rejected};
pub(crate) use variant::Compiled;

use super::{Backend, Launch, Link, Memory, Recording, Signal, Transfer, diagnostics};
use crate::profile::{self, Timeline, Work};
use crate::sync::lock;
use crate::{Device, Order, Result};
use granum_ir::ir::{Domain, Kernel};
use granum_ir::legalise::{layout::word, team_shape};
use state::State;
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::sync::{Arc, Mutex, Weak};
use std::{any::TypeId, collections::BTreeSet, ffi::c_void};

pub(crate) struct Gpu<D: Driver> {
    device: Device,
    driver: D,
    state: Mutex<State>,
    timeline: Timeline,
    issued: AtomicU64,
    completed: AtomicU64,
    /// The ticket of the last launch that can fault.
    last_fallible: AtomicU64,
}

/// The queues that exist, so that their faults are not lost if the process exits without dropping them.
static QUEUES: Mutex<Vec<Weak<dyn Backend>>> = Mutex::new(Vec::new());

pub(crate) fn queues() -> Vec<Arc<dyn Backend>> {
    lock(&QUEUES).iter().filter_map(Weak::upgrade).collect()
}

extern "C" fn finish_all() {
    // A tool that exits in a hook may have been called with a queue's lock held.
    if !profile::is_in_tool() {
        queues().iter().for_each(|queue| finish(&**queue));
    }
}

/// Reports what would be lost with the queue: its fault, and the times of its work.
fn finish(queue: &dyn Backend) {
    if queue.issued() > queue.completed()
        && let Err(error) = queue.fence()
    {
        eprintln!("granum: nobody collected this error: {error}");
    }
    queue.timeline().flush().ok();
}

/// An atomic on a narrow element works on the word around it.
fn padded(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of(8)
}

impl<D: Driver> Gpu<D> {
    pub fn open(device: &Device, driver: D) -> Result<Arc<dyn Backend>> {
        // Exit handlers run in reverse, and a driver may have one of its own. So each driver is followed by one of
        // ours.
        static DRIVERS: Mutex<BTreeSet<TypeId>> = Mutex::new(BTreeSet::new());
        if lock(&DRIVERS).insert(TypeId::of::<D>()) {
            // SAFETY: the handler takes no arguments, and does not unwind.
            unsafe { libc::atexit(finish_all) };
        }

        let (device, state, timeline) = (device.clone(), Mutex::new(State::new(&driver)?), Timeline::new(device));
        let (issued, completed, last_fallible) = Default::default();
        let queue: Arc<dyn Backend> =
            Arc::new(Gpu { device, driver, state, timeline, issued, completed, last_fallible });
        queue.timeline().set_clock(&*queue)?;
        let mut queues = lock(&QUEUES);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        Ok(queue)
    }

    /// Call this after queuing the work, so that no wait that missed the work can cover its ticket.
    fn issue(&self) -> u64 {
        self.issued.fetch_add(1, AcqRel) + 1
    }

    fn issue_launch(&self, can_fault: bool) {
        let ticket = self.issue();
        if can_fault {
            self.last_fallible.store(ticket, Release);
        }
    }

    fn wait(&self, state: &mut State) -> Result<()> {
        let ticket = self.issued();
        self.driver.synchronise()?;
        let outcome = state.collect(&self.driver);
        self.completed.fetch_max(ticket, Release);
        outcome
    }
}

impl<D: Driver> Link for Gpu<D> {
    fn allocate_pinned(&self, bytes: usize) -> Result<Option<u64>> {
        let (cache, source) = self.driver.pinned();
        cache.take(source, bytes, false)
    }

    unsafe fn free_pinned(&self, address: u64, bytes: usize) {
        let (cache, source) = self.driver.pinned();
        // SAFETY: as the caller promises.
        unsafe { cache.give(source, address, bytes) }
    }

    fn pinned_bytes(&self) -> usize {
        self.driver.pinned().0.total_bytes()
    }

    unsafe fn transfer(&self, transfer: Transfer) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.driver.transfer(transfer) }.map(|()| _ = self.issue())
    }
}

impl<D: Driver> Backend for Gpu<D> {
    fn memory(&self) -> Memory {
        self.driver.memory()
    }

    fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    fn order(&self) -> Order {
        Order::Left
    }

    fn largest_team(&self) -> usize {
        self.driver.target().most_threads
    }

    fn team_size(&self, kernel: &Kernel, lanes: Option<usize>) -> usize {
        team_shape(kernel, &self.driver.target(), &Domain { lanes, ..Domain::default() }).0
    }

    fn allocate(&self, label: &str, bytes: usize, zeroed: bool) -> Result<Option<u64>> {
        let Some(address) = self.driver.allocate(padded(bytes))? else { return Ok(None) };
        let _span = zeroed.then(|| profile::span(self, label, Work::Zeroing { bytes }));
        // SAFETY: the memory is new, and has this size.
        let zeroing = if zeroed { unsafe { self.driver.zero(address, bytes) } } else { Ok(()) };
        self.issue();
        zeroing.map(|()| Some(address))
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the driver frees it after the work that is on this queue.
        unsafe { self.driver.free(address, padded(bytes)) };
    }

    fn cached_bytes(&self) -> Result<usize> {
        self.driver.cached_bytes()
    }

    fn trim(&self) -> Result<()> {
        let (cache, source) = self.driver.pinned();
        cache.trim(source);
        self.driver.trim()
    }

    fn set_ceiling(&self, bytes: usize) -> Result<()> {
        self.driver.set_ceiling(bytes)
    }

    fn link(&self) -> Option<&dyn Link> {
        Some(self)
    }

    fn foreign_stream(&self) -> Result<Option<*mut c_void>> {
        self.driver.foreign_stream()
    }

    fn note_foreign_work(&self) {
        self.issue();
    }

    unsafe fn launch(&self, launch: &mut Launch) -> Result<()> {
        let (geometry, modules) = variant::prepare(&self.driver, &self.device, launch)?;
        diagnostics::explain(launch.label, &self.device, || variant::describe(launch, &geometry));
        let (kernel, mut state) = (launch.kernel, lock(&self.state));
        if state.must_wait() {
            self.wait(&mut state)?;
        }
        state.provide(&self.driver, launch, &geometry)?;
        let span = profile::span(self, launch.label, Work::Kernel(kernel));
        let launched = modules.in_order.iter().try_for_each(|module| {
            let number = state.number();
            launch.words[kernel.words + word::LAUNCH] = number;
            state.pending.push_launch(number, launch);
            if modules.copy_words {
                state.copy_words(&self.driver, launch)?;
            }
            // SAFETY: `prepare` and `provide` set the words for these modules, and the caller vouches for the views.
            unsafe { self.driver.launch(module, launch.words, &geometry) }
        });
        self.issue_launch(modules.can_fault);
        drop(span);
        launched?;

        let total = launch.job.total().filter(|_| kernel.finish.is_none());
        if kernel.analysis.prints {
            self.driver.synchronise().and_then(|()| state.print(&self.driver, launch))?;
        }
        if total.is_some() || kernel.analysis.prints {
            self.wait(&mut state)?;
        }
        total.map_or(Ok(()), |total| state.result(&self.driver, kernel).map(|words| total.receive(words)))
    }

    unsafe fn replay(&self, recording: &mut Recording) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            let has_run = !profile::is_on() && self.replay_frozen(recording)?;
            if has_run { Ok(()) } else { recording.each(|launch| self.launch(launch)) }
        }
    }

    fn fence(&self) -> Result<()> {
        self.wait(&mut lock(&self.state))
    }

    fn drain(&self) {
        // A device that has failed runs nothing more, and says so again at the next wait.
        self.driver.synchronise().ok();
    }

    fn may_fault(&self) -> bool {
        self.last_fallible.load(Acquire) > self.completed()
    }

    fn settle(&self) -> Result<()> {
        let mut state = lock(&self.state);
        if self.may_fault() || state.must_wait() { self.wait(&mut state) } else { Ok(()) }
    }

    fn confirm(&self, ticket: u64) -> Result<()> {
        let mut state = lock(&self.state);
        if state.must_wait() || state.failed_launch(&self.driver)?.is_some() {
            return self.wait(&mut state);
        }
        self.completed.fetch_max(ticket, Release);
        Ok(())
    }

    fn signal(&self, is_timed: bool) -> Result<Arc<dyn Signal>> {
        Ok(Arc::new(self.driver.signal(is_timed)?))
    }

    fn follow(&self, signal: &dyn Signal) -> Result<()> {
        self.driver.follow(signal.of_kind()).map(|()| _ = self.issue())
    }

    fn issued(&self) -> u64 {
        self.issued.load(Acquire)
    }

    fn completed(&self) -> u64 {
        self.completed.load(Acquire)
    }
}

impl<D: Driver> Drop for Gpu<D> {
    fn drop(&mut self) {
        finish(self);
        // SAFETY: the queue is idle, and is not used again.
        unsafe { lock(&self.state).release(&self.driver) };
    }
}
