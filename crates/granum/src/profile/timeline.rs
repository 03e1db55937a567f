//! Times the work of a GPU's queue between signals, and reads them long after, so that nothing waits.

use super::Observed;
use super::recorder::{self, Record};
use super::{Activity, trace::Track};
use crate::device::Device;
use crate::error::Result;
use crate::sync::lock;
use crate::work::Signal;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

/// With this many pieces of work unread, each new one reads those that are over.
const UNREAD: usize = 256;

/// What profiling keeps for a queue.
pub(crate) struct Timeline {
    /// Queues are numbered from 1 as they are opened.
    pub(super) number: u32,
    pub(super) device: Device,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    unread: VecDeque<(Begun, Arc<dyn Signal>)>,
    /// The queue's ticket when the last of those ended.
    ticket: u64,
    /// In a trace, the last signal that was read and its time on the host's clock. CUDA and HIP give the time between
    /// two signals in 24 bits, so one that stayed the same would soon be too coarse.
    anchor: Option<(Arc<dyn Signal>, Instant)>,
}

struct Begun {
    activity: Activity,
    label: String,
    bytes: usize,
    queued: Instant,
    start: Arc<dyn Signal>,
}

/// Ends when it is dropped. Until then no other thread can time work on the queue.
pub(super) struct Interval<'a> {
    queue: &'a dyn Observed,
    state: MutexGuard<'a, State>,
    begun: Option<Begun>,
}

impl Timeline {
    pub fn new(device: &Device) -> Timeline {
        static OPENED: AtomicU32 = AtomicU32::new(0);
        Timeline { number: OPENED.fetch_add(1, Relaxed) + 1, device: device.clone(), state: Mutex::default() }
    }

    /// Relates the device's clock to the host's, if there is a trace. The queue should be new, since this waits for it.
    pub fn set_clock(&self, queue: &dyn Observed) -> Result<()> {
        if recorder::is_tracing() {
            let signal = queue.timed_signal()?;
            signal.wait()?;
            lock(&self.state).anchor = Some((signal, Instant::now()));
        }
        Ok(())
    }

    /// A device that cannot signal has failed, and says so at the next wait.
    pub(super) fn begin<'a>(
        &'a self,
        queue: &'a dyn Observed,
        activity: Activity,
        label: &str,
        bytes: usize,
    ) -> Option<Interval<'a>> {
        let state = lock(&self.state);
        let label = label.into();
        let queued = Instant::now();
        // Signals take the device's time too, so work that is queued right behind other work starts at the end of that.
        let start = match state.unread.back() {
            Some((_, end)) if state.ticket == queue.last_ticket() && !end.is_done().ok()? => end.clone(),
            _ => queue.timed_signal().ok()?,
        };
        Some(Interval { queue, state, begun: Some(Begun { activity, label, bytes, queued, start }) })
    }

    /// Waits for the work that is being timed, and records it.
    pub fn flush(&self) -> Result<()> {
        self.read(&mut lock(&self.state), |end| end.wait().map(|()| true))
    }

    fn read(&self, state: &mut State, is_over: impl Fn(&dyn Signal) -> Result<bool>) -> Result<()> {
        while state.unread.front().map_or(Ok(false), |(_, end)| is_over(&**end))? {
            let (begun, end) = state.unread.pop_front().expect("there is a first");
            let Begun { activity, ref label, bytes, queued, .. } = begun;
            let mut start = queued;
            let duration = end.time_since(&*begun.start)?;
            if let Some((signal, time)) = &mut state.anchor {
                start = *time + begun.start.time_since(&**signal)?;
                (*signal, *time) = (end, start + duration);
            }
            Record { activity, label, bytes, track: Track::of_queue(self), queued, start, duration }.submit();
        }
        Ok(())
    }
}

impl Drop for Interval<'_> {
    fn drop(&mut self) {
        self.state.ticket = self.queue.last_ticket();
        self.state.unread.extend(self.begun.take().zip(self.queue.timed_signal().ok()));
        if self.state.unread.len() >= UNREAD {
            self.queue.times().read(&mut self.state, Signal::is_done).ok();
        }
    }
}
