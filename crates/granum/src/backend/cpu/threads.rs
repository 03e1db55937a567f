//! The operating system's threads, on which pools run.

pub(super) use crate::sync::{lock, spin_until};
pub(super) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64};
pub(super) use std::{sync::Mutex, thread};

use super::cores::{Cores, on_cores, places};
use super::pool::Pool;
use crate::backend::float_mode::StandardFloats;
use crate::error::{Error, ErrorKind, Result};
use crate::fork::{self, Process};
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::mpsc;

/// That of a main thread, so that a kernel that runs on `serial` runs here.
const STACK_BYTES: usize = 8 << 20;

/// What one process knows of its cores, and its pools by their size. A forked child starts anew.
struct Host {
    process: Process,
    cores: Cores,
    /// Found at its first use, and kept because large copies ask for it.
    default_count: Option<usize>,
    pools: BTreeMap<usize, &'static ProcessPool>,
}

/// A pool, and the process in which its workers run.
struct ProcessPool {
    process: Process,
    pool: Pool,
}

fn with_host<R>(work: impl FnOnce(&mut Host) -> R) -> R {
    static HOST: Mutex<Option<Host>> = Mutex::new(None);
    let _delay = fork::delay();
    let mut host = lock(&HOST);
    host.take_if(|host| !host.process.is_current());
    let new = || Host {
        process: Process::current(),
        cores: Cores::of_process(),
        default_count: None,
        pools: BTreeMap::new(),
    };
    work(host.get_or_insert_with(new))
}

/// The threads of the device `cpu`.
pub(super) fn default_count() -> Result<usize> {
    with_host(|host| {
        let count = host.default_count.map_or_else(|| host.cores.default_threads(), Ok)?;
        Ok(*host.default_count.insert(count))
    })
}

/// As [`default_count`], for callers that have no reason to fail over a setting that is not understood.
pub(super) fn default_count_or_all() -> usize {
    default_count().unwrap_or_else(|_| with_host(|host| host.cores.parallelism))
}

/// A queue's way to its pool. Queues with the same number of threads share one, which lasts as long as the process.
pub(super) struct Workers(AtomicPtr<ProcessPool>);

impl Workers {
    pub fn new(threads: usize) -> Result<Workers> {
        start(threads).map(|pool| Workers(AtomicPtr::new(ptr::from_ref(pool).cast_mut())))
    }

    #[inline]
    fn last(&self) -> &'static ProcessPool {
        // SAFETY: pools are never freed, and are changed only through shared references.
        unsafe { &*self.0.load(Acquire) }
    }

    pub fn count(&self) -> usize {
        self.last().pool.threads()
    }

    /// A forked child has none of its parent's workers, so there the first call starts others.
    #[inline]
    pub fn pool(&self) -> Result<&'static Pool> {
        let last = self.last();
        if last.process.is_current() { Ok(&last.pool) } else { self.restart() }
    }

    #[cold]
    fn restart(&self) -> Result<&'static Pool> {
        let new = start(self.count())?;
        self.0.store(ptr::from_ref(new).cast_mut(), Release);
        Ok(&new.pool)
    }
}

fn start(threads: usize) -> Result<&'static ProcessPool> {
    with_host(|Host { process, cores, pools, .. }| {
        let new = || &*Box::leak(Box::new(ProcessPool { process: *process, pool: Pool::new(threads) }));
        let shared = *pools.entry(threads).or_insert_with(new);
        let places = LazyCell::new(|| places(&cores.numbers, threads));
        shared.pool.staff(|number| on_cores(&places[number], || start_worker(&shared.pool, number)))?;
        Ok(shared)
    })
}

fn start_worker(pool: &'static Pool, number: usize) -> Result<thread::Thread> {
    let (starting, started) = mpsc::channel::<()>();
    let builder = thread::Builder::new().name(format!("granum {number}")).stack_size(STACK_BYTES);
    let worker = builder.spawn(move || {
        let _floats = StandardFloats::enter();
        drop(starting);
        loop {
            pool.serve(number)
        }
    });
    let worker = worker.map_err(|error| {
        let problem = format!("cannot start thread {number} of {}: {error}", pool.threads());
        Error::new(ErrorKind::Unavailable, format!("{problem}; ask for fewer with `cpu:THREADS`"))
    })?;
    // A thread that is starting holds a lock of the standard library. After a fork at that moment, the child could
    // start no thread.
    started.recv().ok();
    Ok(worker.thread().clone())
}
