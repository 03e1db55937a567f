//! The memory of an array, and which of its two copies is current.

use super::form::Form;
use super::users::{Users, Work};
use crate::backend::damage::{Condition, Span};
use crate::backend::fault::too_large;
use crate::backend::sweep::LastSweep;
use crate::error::{Error, Result};
use crate::language::redirect::Base;
use crate::queue::{Event, Queue};
use crate::sync::lock;
use crate::work::{Direction, Transfer};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard};

pub struct Allocation {
    pub(crate) label: Arc<str>,
    /// No other allocation ever has it.
    pub(crate) id: u64,
    /// Runs the array's own fills and copies.
    pub(crate) queue: Queue,
    pub(crate) address: u64,
    pub(crate) bytes: usize,
    pub(crate) form: Form,
    pub(crate) last_sweep: LastSweep,
    /// The address of its owner's handle, if a kernel or a slice has borrowed that since the last launch, or zero.
    variable: AtomicUsize,
    /// Made at the first launch on a GPU.
    condition: OnceLock<Arc<Condition>>,
    keeper: Keeper,
    /// Whether an array or a `Soa` owns it, and so releases the launches that are held before it frees it.
    is_origin: bool,
    /// Set if a [scope](Queue::fused) has yet to give it valid values. A launch that is held may still fail.
    is_unwritten_in_scope: AtomicBool,
    /// Whether it began as zeros.
    was_zeroed: bool,
    /// Grows with each write, so that a tape can tell whether the values are still those that it has seen.
    changes: AtomicU64,
    /// A tape reads with no borrow. It holds this meanwhile, and a write waits for that.
    readers: OnceLock<RwLock<()>>,
    state: Mutex<State>,
}

/// Who frees the memory.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keeper {
    Queue,
    /// Someone else, who may do so as soon as the allocation is dropped.
    Foreign,
    /// The owner of the queue's stream, after the work on that.
    StreamOwner,
}

#[derive(Default)]
struct State {
    users: Users,
    /// The host's copy in pinned memory, where the device has memory of its own.
    mirror: Option<u64>,
    /// As it will be once `transfer` is done.
    current: Current,
    /// The last transfer to or from the mirror, unless the host has waited for it.
    transfer: Option<Event>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Current {
    #[default]
    Device,
    Host,
    Both,
}

impl Allocation {
    pub fn base(&self) -> Base {
        Base { origin: std::ptr::from_ref(self).cast(), memory: self.address }
    }

    #[inline]
    pub(crate) fn new(queue: &Queue, label: &str, bytes: usize, zeroed: bool) -> Result<Allocation> {
        let mut allocation = Allocation::at(queue, label, queue.allocate(label, bytes, zeroed)?, bytes, Keeper::Queue);
        allocation.is_unwritten_in_scope.store(queue.holds && !zeroed, Relaxed);
        allocation.was_zeroed = zeroed;
        Ok(allocation)
    }

    /// Memory that is ready once the work so far on `queue` is done.
    #[inline]
    pub(crate) fn at(queue: &Queue, label: &str, address: u64, bytes: usize, keeper: Keeper) -> Allocation {
        static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
        let allocation = Allocation {
            label: label.into(),
            id: ALLOCATIONS.fetch_add(1, Relaxed),
            queue: queue.clone(),
            last_sweep: LastSweep::default(),
            address,
            bytes,
            form: Form::of_buffer(bytes),
            variable: AtomicUsize::new(0),
            condition: OnceLock::new(),
            keeper,
            is_origin: false,
            is_unwritten_in_scope: AtomicBool::new(false),
            was_zeroed: false,
            changes: AtomicU64::new(0),
            readers: OnceLock::new(),
            state: Mutex::default(),
        };
        allocation.record(&mut Work::last_on(queue), true);
        allocation
    }

    pub(crate) fn is_on_host(&self) -> bool {
        self.queue.is_host()
    }

    /// Gives the allocation to an array or a `Soa`, which must [free](Self::free) it.
    #[inline]
    pub(crate) fn into_origin(mut self, form: Form) -> *const Allocation {
        self.form = form;
        self.is_origin = true;
        Arc::into_raw(Arc::new(self))
    }

    /// Keeps the memory of a view alive, if that is the queue's.
    ///
    /// # Safety
    /// `origin` must be that of a live view which a user has.
    pub(crate) unsafe fn share(origin: *const Allocation) -> Arc<Allocation> {
        // SAFETY: all such origins point into an `Arc`.
        unsafe {
            Arc::increment_strong_count(origin);
            Arc::from_raw(origin)
        }
    }

    pub(crate) fn is_imported(&self) -> bool {
        self.keeper != Keeper::Queue
    }

    /// Whether it still holds the zeros that it began with.
    pub(crate) fn is_all_zero(&self) -> bool {
        self.was_zeroed && self.changes() == 0
    }

    pub(crate) fn changes(&self) -> u64 {
        self.changes.load(Relaxed)
    }

    /// Must come before each write. Two threads may count as one, which still shows a change.
    #[inline]
    pub(crate) fn note_change(&self) {
        self.changes.store(self.changes() + 1, Relaxed);
        if let Some(readers) = self.readers.get() {
            drop(readers.write());
        }
    }

    /// Holds back every write that [`changes`](Self::changes) does not show afterwards. The first call must be made with a
    /// borrow of what is to be read.
    pub(crate) fn hold_writes(&self) -> RwLockReadGuard<'_, ()> {
        self.readers.get_or_init(RwLock::default).read().unwrap_or_else(PoisonError::into_inner)
    }

    /// # Safety
    /// `origin` must come from [`into_origin`](Self::into_origin), and every view of it must have ended.
    pub(crate) unsafe fn free(origin: *const Allocation) {
        // SAFETY: as the caller promises. A launch that is held may have the origin, and is made before that is freed.
        unsafe {
            // Its scope reports a failure.
            (*origin).queue.release().ok();
            drop(Arc::from_raw(origin));
        }
    }

    pub(crate) fn note_variable(&self, address: usize) {
        self.variable.store(address, Relaxed);
    }

    pub(crate) fn variable(&self) -> Option<usize> {
        Some(self.variable.load(Relaxed)).filter(|&address| address != 0)
    }

    pub(crate) fn condition(&self) -> &Arc<Condition> {
        self.condition.get_or_init(|| Arc::new(Condition::new(self.label.clone())))
    }

    fn whole(&self) -> Span {
        Span::dense(self.address, self.bytes)
    }

    /// Fails if a fault has damaged the span. The faults of all work that writes it must have been looked for.
    pub(crate) fn ensure_intact(&self, span: &Span) -> Result<()> {
        self.condition.get().map_or(Ok(()), |condition| condition.ensure_intact(span))
    }

    /// Runs `write`, which sets or queues every element of the span, and so repairs it unless it fails.
    pub(crate) fn overwrite(&self, span: &Span, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(condition) = self.condition.get() else { return write() };
        // Afterwards would be too late: another thread may by then have found that this write was skipped too.
        let repaired = condition.repair(span);
        write().inspect_err(|_| repaired.into_iter().for_each(|damage| condition.add(damage)))
    }

    /// Takes the contents as valid, whatever writes they lack.
    pub(crate) fn salvage(&self) {
        self.salvage_within(&self.whole());
    }

    /// A span with gaps stays as it is.
    pub(crate) fn salvage_within(&self, span: &Span) {
        self.condition.get().inspect(|condition| _ = condition.repair(span));
    }

    /// Says why `queue` cannot use the allocation, if it cannot.
    pub(crate) fn obstacle(&self, queue: &Queue) -> Option<String> {
        let label = &self.label;
        let ours = self.queue.device();
        let theirs = queue.device();
        (!queue.shares_memory_with(&self.queue))
            .then(|| format!("{label:?} is on {ours}, not on {theirs}; copy it there with `copy_from`"))
    }

    /// Makes the device's copy ready for work on `queue`.
    pub(crate) fn acquire(&self, queue: &Queue, writes: bool) -> Result<()> {
        self.queue.release().and_then(|()| self.make_ready(queue, writes))
    }

    /// Whether this is the memory of an array that the queue has made, and has valid data.
    pub(crate) fn is_plain_on(&self, queue: &Queue) -> bool {
        let is_owned = self.is_origin && self.keeper == Keeper::Queue && self.queue.id() == queue.id();
        is_owned && !self.is_unwritten_in_scope.load(Relaxed) && self.is_intact()
    }

    /// Notes that the work which gives every element its first value has been queued.
    pub(crate) fn note_written(&self) {
        self.is_unwritten_in_scope.store(false, Relaxed);
    }

    pub(crate) fn is_intact(&self) -> bool {
        self.condition.get().is_none_or(|condition| !condition.is_damaged() && !condition.is_blank())
    }

    /// As [`acquire`](Self::acquire), for the launches that the queue has held back.
    pub(crate) fn make_ready(&self, queue: &Queue, writes: bool) -> Result<()> {
        self.note_variable(0);
        if writes {
            self.note_change();
        }
        if self.is_on_host() {
            return Ok(());
        }
        let mut state = lock(&self.state);
        self.refresh(&mut state, queue, Direction::Upload)?;
        state.users.admit(queue, writes)?;
        if writes {
            state.current = Current::Device;
        }
        Ok(())
    }

    /// Notes that the work uses the allocation.
    pub(crate) fn record(&self, work: &mut Work, writes: bool) {
        if !self.is_on_host() {
            lock(&self.state).users.record(work, writes);
        }
    }

    /// Starts to bring one copy up to date. The caller must hold a borrow of the whole array.
    pub(crate) fn prefetch(&self, queue: &Queue, direction: Direction) -> Result<()> {
        self.queue.release()?;
        match self.obstacle(queue) {
            Some(obstacle) => Err(Error::invalid(format!("cannot prefetch: {obstacle}"))),
            None if self.is_on_host() => Ok(()),
            None => self.refresh(&mut lock(&self.state), queue, direction),
        }
    }

    /// Queues a transfer if its target is out of date. That changes no value, so it need not be skipped after a fault.
    fn refresh(&self, state: &mut State, queue: &Queue, direction: Direction) -> Result<()> {
        let uploads = direction == Direction::Upload;
        if state.current != if uploads { Current::Host } else { Current::Device } {
            return Ok(());
        }
        let host = self.mirror(state)?;
        state.users.precede(queue, uploads)?;
        // SAFETY: both copies have this size. The write that outdated one has ended every borrow of it, other work on
        // the device is ordered, and the host waits for the event before it touches the mirror.
        unsafe { queue.transfer(&self.label, Transfer { direction, device: self.address, host, bytes: self.bytes })? };
        let event = queue.event(false).inspect_err(|_| queue.backend().drain())?;
        state.users.record(&mut Work::before(&event), uploads);
        (state.current, state.transfer) = (Current::Both, Some(event));
        Ok(())
    }

    fn mirror(&self, state: &mut State) -> Result<u64> {
        if let (None, Some(link)) = (state.mirror, self.queue.backend().link()) {
            state.mirror = self.queue.with_room(|| link.allocate_pinned(self.bytes))?;
        }
        state.mirror.ok_or_else(|| too_large(&self.label, self.bytes, "the host's pinned memory"))
    }

    /// The host's copy, up to date. The caller must hold a borrow of the whole array, which is mutable if `writes`.
    pub(crate) fn on_host(&self, writes: bool) -> Result<u64> {
        self.queue.release()?;
        if writes {
            self.note_change();
        }
        if self.is_on_host() {
            return Ok(self.address);
        }
        self.queue.device().refuse_inherited()?;
        let mut state = lock(&self.state);
        self.refresh(&mut state, &self.queue, Direction::Download)?;
        state.finish_transfer()?;
        self.ensure_intact(&self.whole())?;
        if writes {
            state.current = Current::Host;
        }
        self.mirror(&mut state)
    }

    /// The host's copy of an array whose contents do not matter. The caller must have borrowed all of it mutably, and
    /// must fill it.
    pub(crate) fn begin_on_host(&self) -> Result<u64> {
        self.queue.release()?;
        lock(&self.state).current = Current::Host;
        self.salvage();
        self.on_host(true)
    }

    /// The host's copy, if reading it needs no new transfer. It stays valid where the caller has borrowed the array.
    pub(crate) fn current_mirror(&self) -> Result<Option<u64>> {
        self.queue.device().refuse_inherited()?;
        let mut state = lock(&self.state);
        if state.current == Current::Device { Ok(None) } else { state.finish_transfer().map(|()| state.mirror) }
    }
}

impl State {
    fn finish_transfer(&mut self) -> Result<()> {
        if let Some(event) = &self.transfer {
            event.wait().and_then(|()| self.users.confirm_writes())?;
            self.transfer = None;
        }
        Ok(())
    }
}

impl Drop for Allocation {
    /// Only a lost device or a fork makes a step fail. The memory is then left alone, and the queue's next wait reports
    /// the loss.
    fn drop(&mut self) {
        let mut state = std::mem::take(self.state.get_mut().unwrap_or_else(PoisonError::into_inner));
        let queue = &self.queue;
        let backend = self.queue.backend();
        let mut release = || -> Result<()> {
            queue.device().refuse_inherited()?;
            if self.keeper != Keeper::Queue {
                self.refresh(&mut state, queue, Direction::Upload)?;
            }
            state.users.precede(queue, true)?;
            state.transfer.iter().try_for_each(|event| event.signal.wait())?;
            // SAFETY: both came from this queue with this size. The mirror is idle, and the queue follows all other
            // work.
            unsafe {
                state.mirror.zip(backend.link()).inspect(|(mirror, link)| link.free_pinned(*mirror, self.bytes));
                match self.keeper {
                    Keeper::Queue => queue.free(&self.label, self.address, self.bytes),
                    Keeper::Foreign => backend.drain(),
                    Keeper::StreamOwner => {}
                }
            }
            Ok(())
        };
        release().ok();
    }
}
