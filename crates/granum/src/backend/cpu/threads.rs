//! The operating system's threads, on which pools run.

pub(super) use crate::sync::{lock, spin_until};
pub(super) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64};
pub(super) use std::{sync::Mutex, thread};

use super::pool::Pool;
use crate::{Error, ErrorKind, Result};
use std::collections::BTreeMap;

/// That of a main thread, so that a kernel that runs on `serial` runs here.
const STACK_BYTES: usize = 8 << 20;

/// Queues with the same number of threads share a pool, which lasts as long as the process.
pub(super) fn pool(threads: usize) -> Result<&'static Pool> {
    static POOLS: Mutex<BTreeMap<usize, &Pool>> = Mutex::new(BTreeMap::new());
    let mut pools = lock(&POOLS);
    let pool = *pools.entry(threads).or_insert_with(|| Box::leak(Box::new(Pool::new(threads))));
    pool.staff(|number| {
        let builder = thread::Builder::new().name(format!("granum {number}")).stack_size(STACK_BYTES);
        let worker = builder.spawn(move || {
            loop {
                pool.serve(number)
            }
        });
        worker.map(|worker| worker.thread().clone()).map_err(|error| {
            let text = format!("cannot start thread {number} of {threads}: {error}; ask for fewer with `cpu:THREADS`");
            Error::new(ErrorKind::Unavailable, text)
        })
    })?;
    Ok(pool)
}
