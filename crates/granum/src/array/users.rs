//! Orders the uses of one allocation on different queues. A queue orders its own.
//!
//! A use on another queue makes that queue wait for a signal after the work that conflicts. A fault is a flag of one
//! queue, and stops neither other queues nor transfers. So where the earlier work can fault, the host waits and looks.

use crate::error::Result;
use crate::queue::{Event, Queue};
use crate::work::Signal;
use std::sync::Arc;

/// After an allocation changes queues, this many uses get a signal of their own. Another queue can then wait for just
/// that work, where a signal made later would cover all since. A signal costs a microsecond.
const SIGNALLED_USES: u8 = 16;

/// The queues that may still have work on an allocation.
#[derive(Default)]
pub(super) struct Users {
    users: Vec<User>,
    last_queue: Option<usize>,
    signals_due: u8,
}

struct User {
    queue: Queue,
    last_use: Stamp,
    last_write: Stamp,
}

#[derive(Clone, Default)]
struct Stamp {
    ticket: u64,
    signal: Option<Arc<dyn Signal>>,
}

/// The work that has just been queued. Its allocations share it, and so share its signal.
pub(crate) struct Work<'a> {
    queue: &'a Queue,
    stamp: Stamp,
}

impl Work<'_> {
    pub fn last_on(queue: &Queue) -> Work<'_> {
        Work { queue, stamp: Stamp { ticket: queue.backend().issued(), signal: None } }
    }

    pub fn before(event: &Event) -> Work<'_> {
        Work { queue: &event.queue, stamp: Stamp { ticket: event.ticket, signal: Some(event.signal.clone()) } }
    }
}

impl Stamp {
    fn is_done(&self, queue: &Queue) -> bool {
        self.ticket <= queue.backend().completed()
    }

    fn event(&mut self, queue: &Queue) -> Result<Event> {
        let signal = self.signal.take().map_or_else(|| queue.backend().signal(false), Ok)?;
        Ok(Event { queue: queue.clone(), ticket: self.ticket, signal: self.signal.insert(signal).clone() })
    }
}

impl Users {
    pub fn record(&mut self, work: &mut Work, writes: bool) {
        let queue = work.queue;
        let stamp = &mut work.stamp;
        let has_moved = self.last_queue.replace(queue.id()).is_some_and(|last| last != queue.id());
        self.signals_due = if has_moved { SIGNALLED_USES } else { self.signals_due.saturating_sub(1) };
        if stamp.is_done(queue) {
            return;
        } else if self.signals_due > 0 && stamp.signal.is_none() {
            // Without it, whoever needs one makes it then.
            stamp.signal = queue.backend().signal(false).ok();
        }
        let position = self.users.iter().position(|user| user.queue.id() == queue.id()).unwrap_or_else(|| {
            self.users.push(User { queue: queue.clone(), last_use: Stamp::default(), last_write: Stamp::default() });
            self.users.len() - 1
        });
        let User { last_use, last_write, .. } = &mut self.users[position];
        for old in [last_use].into_iter().chain(writes.then_some(last_write)).filter(|old| old.ticket <= stamp.ticket) {
            *old = stamp.clone();
        }
    }

    /// Visits the end of the work on each other queue that conflicts with a use on `queue`.
    fn conflicts(&mut self, queue: &Queue, writes: bool, mut visit: impl FnMut(Event) -> Result<()>) -> Result<()> {
        for user in self.users.iter_mut().filter(|user| user.queue.id() != queue.id()) {
            let stamp = if writes { &mut user.last_use } else { &mut user.last_write };
            if !stamp.is_done(&user.queue) {
                visit(stamp.event(&user.queue)?)?;
            }
        }
        self.users.retain(|user| user.queue.id() == queue.id() || !user.last_use.is_done(&user.queue));
        Ok(())
    }

    /// Orders the next work on `queue`, which must not run if the work before it faults.
    pub fn admit(&mut self, queue: &Queue, writes: bool) -> Result<()> {
        // Waiting for what is over takes no time, and lets it be forgotten.
        self.conflicts(queue, writes, |event| if event.is_done()? { event.wait() } else { queue.wait_for(&event) })
    }

    /// Orders the next work on `queue`, which does no harm after a fault.
    pub fn precede(&mut self, queue: &Queue, writes: bool) -> Result<()> {
        self.conflicts(queue, writes, |event| queue.backend().follow(&*event.signal))
    }

    /// Reports the faults of all writes, which must be over.
    pub fn confirm_writes(&self) -> Result<()> {
        self.users.iter().try_for_each(|user| user.queue.backend().confirm(user.last_write.ticket))
    }
}
