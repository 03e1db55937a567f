//! A queue as profiling sees it, and the list of those whose work may still be running.

use super::Timeline;
use crate::error::Result;
use crate::fork::{ForkSafe, Process};
use crate::sync::lock;
use crate::work::{Memory, Signal};
use std::sync::{Arc, Mutex, Weak};

/// Every back end is one.
pub(crate) trait Observed: Send + Sync {
    fn works_in(&self) -> Memory;

    fn times(&self) -> &Timeline;

    /// Whether work goes on after the call that queued it, so that only the device can time it.
    fn is_asynchronous(&self) -> bool;

    /// It changes whenever work is queued.
    fn last_ticket(&self) -> u64;

    /// A signal for the end of all work so far, which notes the time.
    fn timed_signal(&self) -> Result<Arc<dyn Signal>>;

    /// Leaves any fault to be reported later.
    fn wait_until_idle(&self);
}

/// A queue, and the process that opened it. A forked child inherits the list, but not the work.
type Watched = (Process, Weak<dyn Observed>);

static WATCHED: ForkSafe<Mutex<Vec<Watched>>> = ForkSafe::new(Mutex::new(Vec::new()));

/// Lists an asynchronous queue for as long as it exists.
pub(crate) fn watch(queue: Arc<dyn Observed>) {
    let mut watched = lock(WATCHED.get());
    watched.retain(|(_, queue)| queue.strong_count() > 0);
    watched.push((Process::current(), Arc::downgrade(&queue)));
}

pub(super) fn watched_queues() -> Vec<Arc<dyn Observed>> {
    let watched = lock(WATCHED.get());
    watched.iter().filter(|(process, _)| process.is_current()).filter_map(|(_, queue)| queue.upgrade()).collect()
}
