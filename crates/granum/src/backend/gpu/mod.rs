//! A queue on a GPU, real or interpreted: everything that does not depend on the driver.

mod branches;
pub(crate) mod card;
mod compilation;
mod driver;
mod exit;
mod graph;
mod habits;
mod log;
mod pool;
mod rtc;
mod state;
mod stream;
mod usage;
mod variant;

pub(crate) use compilation::Build;
pub(crate) use driver::Driver;
pub(super) use driver::{read_pinned, with_pointers};
pub(super) use graph::Node;
pub(super) use pool::{Follow, Pool};
#[cfg(test)]
pub(super) use rtc::tests::compile_dump;
pub(super) use rtc::{Rtc, rejected};
pub(crate) use variant::Variants;

use super::{Backend, Launch, Link, Recording, diagnostics};
use crate::backend::failure::Failure;
use crate::device::Device;
use crate::error::Result;
use crate::fork::Process;
use crate::order::Order;
use crate::profile::{self, Timeline, Work};
use crate::sync::lock;
use crate::work::{ForeignOrder, Memory, Signal, Transfer};
use card::Family;
use granum_ir::ir::{Domain, Kernel};
use granum_ir::legalise::{layout::word, team_shape};
use state::State;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{any::TypeId, ffi::c_void};
use stream::Stream;

pub(crate) struct Gpu<D: Driver> {
    device: Device,
    /// Those of the driver, which the interpreter lacks.
    cards: Option<&'static dyn Family>,
    stream: Stream<D>,
    state: Mutex<State>,
    timeline: Timeline,
    /// The one that opened the queue.
    process: Process,
    issued: AtomicU64,
    completed: AtomicU64,
    /// The ticket of the last launch that can fault.
    last_fallible: AtomicU64,
    is_reported_lost: AtomicBool,
}

/// An atomic on a narrow element works on the word around it.
fn padded(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of(8)
}

impl<D: Driver> Gpu<D> {
    pub fn open(device: &Device, cards: Option<&'static dyn Family>, driver: D) -> Result<Arc<dyn Backend>> {
        let stream = Stream::new(driver);
        let queue: Arc<dyn Backend> = Arc::new(Gpu {
            device: device.clone(),
            cards,
            state: Mutex::new(State::new(&stream)?),
            stream,
            timeline: Timeline::new(device),
            process: Process::current(),
            issued: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            last_fallible: AtomicU64::new(0),
            is_reported_lost: AtomicBool::new(false),
        });
        queue.timeline().set_clock(&*queue)?;
        profile::watch(queue.clone());
        exit::register(&queue, TypeId::of::<D>());
        Ok(queue)
    }

    fn refuse_inherited(&self) -> Result<()> {
        self.cards.map_or(Ok(()), Family::refuse_inherited)
    }

    /// A forked child fails here, and so does not wait for a lock that a thread of its parent held.
    fn state(&self) -> Result<MutexGuard<'_, State>> {
        self.refuse_inherited().map(|()| lock(&self.state))
    }

    /// Notes a failure of the driver that is on its way to the user. A device that is lost repeats it for ever.
    fn reporting(&self, outcome: Result<()>) -> Result<()> {
        outcome.inspect_err(|_| self.is_reported_lost.store(true, Relaxed))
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
        self.reporting(self.stream.synchronise())?;
        let outcome = state.collect(&self.stream);
        self.completed.fetch_max(ticket, Release);
        outcome
    }
}

impl<D: Driver> Link for Gpu<D> {
    fn allocate_pinned(&self, bytes: usize) -> Result<Option<u64>> {
        let (cache, source) = self.stream.driver.pinned();
        cache.take(source, bytes, false)
    }

    unsafe fn free_pinned(&self, address: u64, bytes: usize) {
        let (cache, source) = self.stream.driver.pinned();
        // SAFETY: as the caller promises.
        unsafe { cache.give(source, address, bytes) }
    }

    fn pinned_bytes(&self) -> usize {
        self.stream.driver.pinned().0.total_bytes()
    }

    unsafe fn transfer(&self, transfer: Transfer) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.stream.caught_up().transfer(transfer) }.map(|()| _ = self.issue())
    }
}

impl<D: Driver> Backend for Gpu<D> {
    fn memory(&self) -> Memory {
        self.stream.driver.memory()
    }

    fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    fn order(&self) -> Order {
        Order::Left
    }

    fn largest_team(&self) -> usize {
        self.stream.driver.target().most_threads
    }

    fn team_size(&self, kernel: &Kernel, lanes: Option<usize>) -> usize {
        team_shape(kernel, &self.stream.driver.target(), &Domain { lanes, ..Domain::default() }).0
    }

    fn allocate(&self, label: &str, bytes: usize, zeroed: bool) -> Result<Option<u64>> {
        let Some(address) = self.stream.driver.allocate(padded(bytes))? else { return Ok(None) };
        let _span = zeroed.then(|| profile::span(self, label, Work::Zeroing { bytes }));
        // SAFETY: the memory is new, and has this size.
        let zeroing = if zeroed { unsafe { self.stream.driver.zero(address, bytes) } } else { Ok(()) };
        self.issue();
        zeroing.map(|()| Some(address))
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the driver frees it after the work that is on this queue.
        unsafe { self.stream.free(address, padded(bytes)) };
    }

    fn cached_bytes(&self) -> Result<usize> {
        self.stream.caught_up().cached_bytes()
    }

    fn trim(&self) -> Result<()> {
        let (cache, source) = self.stream.driver.pinned();
        cache.trim(source);
        self.stream.caught_up().trim()
    }

    fn set_ceiling(&self, bytes: usize) -> Result<()> {
        self.stream.caught_up().set_ceiling(bytes)
    }

    fn link(&self) -> Option<&dyn Link> {
        Some(self)
    }

    fn foreign_stream(&self) -> Result<Option<*mut c_void>> {
        self.stream.shared().foreign_stream()
    }

    unsafe fn order_with_foreign(&self, order: ForeignOrder) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.stream.caught_up().order_with_foreign(order) }.map(|()| _ = self.issue())
    }

    fn note_foreign_work(&self) {
        self.issue();
    }

    unsafe fn launch(&self, launch: &mut Launch) -> Result<()> {
        self.refuse_inherited()?;
        let (geometry, modules) = variant::prepare(&self.stream.driver, &self.device, launch, false)?;
        diagnostics::explain(launch.label, &self.device, || variant::describe(launch, &geometry));
        let kernel = launch.kernel;
        let mut state = lock(&self.state);
        if state.must_wait() {
            self.wait(&mut state)?;
        }
        state.provide(&self.stream, launch, &geometry, 0)?;
        // The lock keeps another thread from collecting a fault between this check and the launch.
        let renews = usage::admit(launch)?;
        let total = launch.job.total().filter(|_| kernel.finish.is_none());
        // A launch is skipped after an earlier fault. So if it has none of its own, its total shows that all is well.
        let is_watched = D::HAS_LIVE_MAILBOX
            && total.is_some()
            && !(modules.can_fault || kernel.output.is_some() || kernel.analysis.prints || profile::is_on());
        if is_watched {
            // SAFETY: the mailbox is live.
            unsafe { state.blank_result(kernel) };
        }
        let span = profile::span(self, launch.label, Work::Kernel(kernel));
        let numbers = state.numbers(modules.in_order.len());
        state.pending.push_launch(numbers.clone(), launch, renews);
        let launched = modules.in_order.iter().zip(numbers).try_for_each(|(module, number)| {
            launch.words[kernel.words + word::LAUNCH] = number;
            if modules.copy_words {
                state.copy_words(&self.stream, launch)?;
            }
            // SAFETY: `prepare` and `provide` set the words for these modules, and the caller vouches for the views.
            unsafe { self.stream.launch(number, module, launch.words, &geometry) }
        });
        self.issue_launch(modules.can_fault);
        drop(span);
        self.reporting(launched)?;
        if renews {
            usage::renew(launch);
        }

        if kernel.analysis.prints {
            self.stream.synchronise().and_then(|()| state.print(&self.stream, launch))?;
        }
        if is_watched && !self.stream.has_refused() && state.result_arrives(&self.stream, kernel)? {
            state.pending.clear();
        } else if total.is_some() || kernel.analysis.prints {
            self.wait(&mut state)?;
        }
        total.map_or(Ok(()), |total| state.result(&self.stream, kernel).map(|words| total.receive(words)))
    }

    unsafe fn replay(&self, recording: &mut Recording, rounds: usize) -> Result<Option<usize>> {
        // SAFETY: as the caller promises.
        unsafe { self.replay_in_batches(recording, rounds) }
    }

    fn fence(&self) -> Result<()> {
        self.wait(&mut *self.state()?)
    }

    fn drain(&self) {
        // A device that has failed runs nothing more, and says so again at the next wait.
        self.stream.synchronise().ok();
    }

    fn finish(&self) {
        let mut state = lock(&self.state);
        let ticket = self.issued();
        if ticket > self.completed() {
            match self.stream.synchronise().and_then(|()| state.find_fault(&self.stream)) {
                // The queue may be dropped later in the exit, when its driver has shut down.
                Ok(None) => _ = self.completed.fetch_max(ticket, Release),
                Err(error) if !self.is_reported_lost.swap(true, Relaxed) => exit::report_lost(&error),
                _ => {}
            }
        }
        state.uncollected().for_each(|error| exit::report_lost(&error));
        drop(state);
        self.timeline.flush().ok();
    }

    fn may_fault(&self) -> bool {
        // In a forked child the backlog is the parent's.
        self.last_fallible.load(Acquire) > self.completed() || self.process.is_current() && self.stream.has_refused()
    }

    fn last_failure(&self) -> Option<Arc<Failure>> {
        self.state().ok()?.last_failure.clone()
    }

    fn settle(&self) -> Result<()> {
        let mut state = self.state()?;
        if self.may_fault() || state.must_wait() { self.wait(&mut state) } else { Ok(()) }
    }

    fn confirm(&self, ticket: u64) -> Result<()> {
        let mut state = self.state()?;
        if state.must_wait() || state.failed_launch(&self.stream)?.is_some() {
            return self.wait(&mut state);
        }
        self.completed.fetch_max(ticket, Release);
        Ok(())
    }

    fn signal(&self, is_timed: bool) -> Result<Arc<dyn Signal>> {
        Ok(Arc::new(self.stream.caught_up().signal(is_timed)?))
    }

    fn follow(&self, signal: &dyn Signal) -> Result<()> {
        // Launches of the backlog then wait for the signal too, which does them no harm: it needs none of them.
        self.stream.driver.follow(signal.of_kind()).map(|()| _ = self.issue())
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
        // In a forked child the work, its faults and the memory are the parent's.
        if !self.process.is_current() {
            return;
        }
        self.finish();
        exit::unregister(self);
        // SAFETY: the queue is idle, and is not used again.
        unsafe { lock(&self.state).release(&self.stream) };
    }
}
