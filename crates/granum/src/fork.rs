//! Keeps the library usable in the child of a `fork`, such as a worker of Python's `multiprocessing`.
//!
//! The child has a copy of the parent's memory, but only the thread that forked. So a lock that another thread held
//! would stay locked for ever, and what that thread was changing would stay half changed. To prevent both, a fork first
//! waits for every [`Delay`] to end, and then takes each [`ForkSafe`] lock itself. Neither lasts as long as a kernel.
//!
//! What cannot be copied, such as a pool of threads or a GPU's context, remembers the [`Process`] that it belongs to.

use crate::sync::lock;
use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::*};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

/// Grows in each child, and never in the parent.
static GENERATION: AtomicU32 = AtomicU32::new(0);
/// A [`Delay`] reads this, and a fork writes it.
static GATE: RwLock<()> = RwLock::new(());
/// Every [`ForkSafe`] lock that has been used.
static LOCKS: Mutex<Vec<&'static dyn Lock>> = Mutex::new(Vec::new());

/// The hold on a lock of any type.
type Guard = Box<dyn Any>;

// Neither has a destructor, so both still work while a thread ends.
thread_local! {
    static IS_DELAYING: Cell<bool> = const { Cell::new(false) };
    /// What this thread holds while it forks.
    static GUARDS: Cell<Option<ManuallyDrop<Vec<Guard>>>> = const { Cell::new(None) };
}

/// Tells a process from its forked children, without a system call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Process(u32);

impl Process {
    pub fn current() -> Process {
        watch();
        Process(GENERATION.load(Relaxed))
    }

    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == GENERATION.load(Relaxed)
    }
}

/// Other threads cannot fork while this exists. It is for short work that is rare, such as filling a `LazyLock`.
///
/// That work must not wait for another thread that may fork or ask for a delay. A GPU's compiler, for one, may fork to
/// run its linker.
pub(crate) struct Delay(Option<RwLockReadGuard<'static, ()>>);

#[must_use]
pub(crate) fn delay() -> Delay {
    watch();
    // Reading twice would deadlock with a fork that began in between.
    let is_outermost = !IS_DELAYING.replace(true);
    Delay(is_outermost.then(|| GATE.read().unwrap_or_else(PoisonError::into_inner)))
}

impl Drop for Delay {
    fn drop(&mut self) {
        if self.0.is_some() {
            IS_DELAYING.set(false);
        }
    }
}

/// A `Mutex` or `RwLock` that is free in a forked child. Unlike a [`Delay`], it adds only one load to a hot path.
///
/// A fork takes these in no particular order. So while a thread holds one, it must not take another, or ask for a
/// delay.
#[derive(Default)]
pub(crate) struct ForkSafe<L> {
    lock: L,
    is_listed: AtomicBool,
}

pub(crate) trait Lock: Sync {
    /// Keeps all other threads out until the result is dropped.
    #[cfg_attr(not(unix), expect(dead_code, reason = "only Unix forks"))]
    fn hold(&'static self) -> Guard;
}

impl<T: Send> Lock for Mutex<T> {
    fn hold(&'static self) -> Guard {
        Box::new(self.lock())
    }
}

impl<T: Send + Sync> Lock for RwLock<T> {
    fn hold(&'static self) -> Guard {
        Box::new(self.write())
    }
}

impl<L: Lock> ForkSafe<L> {
    pub const fn new(lock: L) -> Self {
        ForkSafe { lock, is_listed: AtomicBool::new(false) }
    }

    #[inline]
    pub fn get(&'static self) -> &'static L {
        if !self.is_listed.load(Acquire) {
            list(&self.lock, &self.is_listed);
        }
        &self.lock
    }
}

#[cold]
fn list(new: &'static dyn Lock, is_listed: &AtomicBool) {
    watch();
    let mut locks = lock(&LOCKS);
    if !is_listed.swap(true, Release) {
        locks.push(new);
    }
}

/// Registers the handlers below. A `Once` could itself be caught by a fork, so threads that race here each register
/// them, and they bear being called several times.
fn watch() {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Acquire) {
        // SAFETY: the handlers take no arguments, and do not unwind.
        #[cfg(unix)]
        unsafe {
            libc::pthread_atfork(Some(before), Some(after), Some(in_child))
        };
        IS_WATCHING.store(true, Release);
    }
}

#[cfg(unix)]
extern "C" fn before() {
    let hold_all = || {
        // A thread that forks within its own delay will end that in both processes.
        let mut guards = Vec::from_iter((!IS_DELAYING.get()).then(|| GATE.hold()));
        let locks = lock(&LOCKS);
        guards.extend(locks.iter().map(|each| each.hold()));
        guards.push(Box::new(locks));
        ManuallyDrop::new(guards)
    };
    GUARDS.set(Some(GUARDS.take().unwrap_or_else(hold_all)));
}

#[cfg(unix)]
extern "C" fn after() {
    drop(GUARDS.take().map(ManuallyDrop::into_inner));
}

#[cfg(unix)]
extern "C" fn in_child() {
    GENERATION.fetch_add(1, Relaxed);
    after();
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::sync::Barrier;
    use std::{thread, time::Duration};

    /// Forks while another thread is half way through `change`, and says whether `is_whole` holds in the child.
    fn survives(change: impl FnOnce(&dyn Fn()) + Send, is_whole: impl FnOnce() -> bool) -> bool {
        let parent = Process::current();
        let half_way = Barrier::new(2);
        let pause = || {
            half_way.wait();
            thread::sleep(Duration::from_millis(100));
        };
        thread::scope(|scope| {
            scope.spawn(|| change(&pause));
            half_way.wait();
            let mut status = 1;
            // SAFETY: the child only looks at memory, and then ends.
            unsafe {
                match libc::fork() {
                    0 => libc::_exit((parent.is_current() || !is_whole()).into()),
                    child => libc::waitpid(child, &mut status, 0),
                };
            }
            status == 0 && parent.is_current()
        })
    }

    #[test]
    fn a_fork_waits_for_a_lock() {
        static PAIR: ForkSafe<Mutex<[u8; 2]>> = ForkSafe::new(Mutex::new([0; 2]));
        let change = |pause: &dyn Fn()| {
            let mut pair = lock(PAIR.get());
            pair[0] = 1;
            pause();
            pair[1] = 1;
        };
        assert!(survives(change, || PAIR.get().try_lock().is_ok_and(|pair| *pair == [1, 1])));
    }

    #[test]
    fn a_fork_waits_for_the_outermost_delay() {
        let is_done = AtomicBool::new(false);
        let change = |pause: &dyn Fn()| {
            let _outer = delay();
            drop(delay());
            pause();
            drop(delay());
            is_done.store(true, Relaxed);
        };
        assert!(survives(change, || is_done.load(Relaxed) && GATE.try_write().is_ok()));
    }
}
