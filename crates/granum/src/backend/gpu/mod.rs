//! A queue on a GPU, real or interpreted: everything that does not depend on the driver.

mod driver;
mod race;
mod state;
mod variant;

pub(crate) use driver::Driver;
pub(crate) use variant::Compiled;

use super::{Backend, Memory, diagnostics};
use crate::pattern::Launch;
use crate::sync::lock;
use crate::{Device, Order, Result};
use granum_ir::ir::{Domain, Kernel};
use granum_ir::legalise::{layout::word, team_shape};
use state::State;
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::sync::{Arc, Mutex, Once, Weak};

pub(crate) struct Gpu<D: Driver> {
    device: Device,
    driver: D,
    state: Mutex<State>,
    issued: AtomicU64,
    completed: AtomicU64,
}

/// The queues that exist, so that their faults are not lost if the process exits without dropping them.
static QUEUES: Mutex<Vec<Weak<dyn Backend>>> = Mutex::new(Vec::new());

extern "C" fn report_at_exit() {
    let queues: Vec<_> = lock(&QUEUES).iter().filter_map(Weak::upgrade).collect();
    queues.iter().for_each(|queue| report_uncollected(&**queue));
}

fn report_uncollected(queue: &dyn Backend) {
    if queue.issued() > queue.completed()
        && let Err(error) = queue.fence()
    {
        eprintln!("granum: nobody collected this error: {error}");
    }
}

impl<D: Driver> Gpu<D> {
    pub fn open(device: &Device, driver: D) -> Result<Arc<dyn Backend>> {
        static AT_EXIT: Once = Once::new();
        // SAFETY: the handler takes no arguments, and does not unwind.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(report_at_exit) });

        let (state, (issued, completed)) = (Mutex::new(State::new(&driver)?), Default::default());
        let queue: Arc<dyn Backend> = Arc::new(Gpu { device: device.clone(), driver, state, issued, completed });
        let mut queues = lock(&QUEUES);
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(&queue));
        Ok(queue)
    }

    /// Call this after queuing the work, so that no wait that missed the work can cover its ticket.
    fn issue(&self) {
        self.issued.fetch_add(1, AcqRel);
    }

    fn wait(&self, state: &mut State) -> Result<()> {
        let ticket = self.issued();
        self.driver.synchronise()?;
        let outcome = state.collect(&self.driver);
        self.completed.store(ticket, Release);
        outcome
    }

    /// Runs a copy to its end. The driver would not skip it after a fault, so it starts only once none has been found.
    fn copy(&self, bytes: usize, start: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut state = lock(&self.state);
        self.wait(&mut state)?;
        if bytes == 0 { Ok(()) } else { start().and_then(|()| self.driver.synchronise()) }
    }
}

impl<D: Driver> Backend for Gpu<D> {
    fn memory(&self) -> Memory {
        self.driver.memory()
    }

    fn order(&self) -> Order {
        Order::Left
    }

    fn team_size(&self, kernel: &Kernel, lanes: Option<usize>) -> usize {
        team_shape(kernel, &self.driver.target(), &Domain { lanes, ..Domain::default() }).0
    }

    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Option<u64>> {
        // An atomic on a narrow element works on the word around it.
        let Some(address) = self.driver.allocate(bytes.max(1).next_multiple_of(8))? else { return Ok(None) };
        // SAFETY: the memory is new, and has this size.
        let zeroing = if zeroed { unsafe { self.driver.zero(address, bytes) } } else { Ok(()) };
        self.issue();
        zeroing.map(|()| Some(address))
    }

    unsafe fn free(&self, address: u64, _: usize) {
        // SAFETY: the driver frees it after the work that is on this queue.
        unsafe { self.driver.free(address) };
    }

    unsafe fn upload(&self, address: u64, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's range stays valid until the copy is done.
        self.copy(bytes, || unsafe { self.driver.upload(address, from, bytes) })
    }

    unsafe fn download(&self, address: u64, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's range stays valid until the copy is done.
        self.copy(bytes, || unsafe { self.driver.download(address, to, bytes) })
    }

    unsafe fn launch(&self, launch: &mut Launch) -> Result<()> {
        let (geometry, modules) = variant::prepare(&self.driver, launch)?;
        diagnostics::explain(launch.label, &self.device, || variant::describe(launch, &geometry));
        let (kernel, mut state) = (launch.kernel, lock(&self.state));
        if state.must_wait() {
            self.wait(&mut state)?;
        }
        state.provide(&self.driver, launch, &geometry)?;
        let launched = modules.iter().try_for_each(|module| {
            launch.words[kernel.words + word::LAUNCH] = state.begin(launch);
            // SAFETY: `prepare` and `provide` set the words for these modules, and the caller vouches for the views.
            unsafe { self.driver.launch(module, launch.words, &geometry) }
        });
        self.issue();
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

    fn fence(&self) -> Result<()> {
        self.wait(&mut lock(&self.state))
    }

    fn drain(&self) {
        // A device that has failed runs nothing more, and says so again at the next wait.
        self.driver.synchronise().ok();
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
        report_uncollected(self);
        // SAFETY: the queue is idle, and is not used again.
        unsafe { lock(&self.state).release(&self.driver) };
    }
}
