//! Adds finished work to the totals of each profiler, and to the trace.

use super::observed::{Observed, watched_queues};
use super::trace::{Trace, Track};
use super::{Activity, LISTENERS, Profile, ProfileEntry, TIMER, Timeline};
use crate::device::Device;
use crate::error::Result;
use crate::fork::ForkSafe;
use crate::sync::lock;
use crate::work::Memory;
use std::collections::BTreeMap;
use std::sync::{Mutex, atomic::Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Collects what all threads and queues of the process do, for as long as it exists. There may be several at once.
///
/// ```
/// # use granum::{Activity, Profiler, prelude::*};
/// # let q = Queue::auto()?;
/// let profiler = Profiler::start();
/// let x = Array::from_fn(&q, "ramp", [1000], kernel!(|[i]| i as f64))?;
/// let profile = profiler.profile()?;
/// assert_eq!(profile.entry(Activity::Kernel, "ramp").unwrap().calls, 1);
/// println!("{profile}"); // the table of GRANUM_PROFILE=summary
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a profiler stops when it is dropped"]
pub struct Profiler(u64);

struct Totals {
    since: Instant,
    entries: BTreeMap<Activity, BTreeMap<String, ProfileEntry>>,
    peaks: BTreeMap<Memory, (Device, usize)>,
}

struct Recorder {
    profilers: BTreeMap<u64, Totals>,
    started: u64,
    trace: Option<Trace>,
}

static RECORDER: ForkSafe<Mutex<Recorder>> =
    ForkSafe::new(Mutex::new(Recorder { profilers: BTreeMap::new(), started: 0, trace: None }));

impl Profiler {
    /// Starts to collect. Work that is already queued does not count.
    pub fn start() -> Profiler {
        let recorder = &mut *lock(RECORDER.get());
        recorder.started += 1;
        let totals = Totals { since: Instant::now(), entries: BTreeMap::new(), peaks: BTreeMap::new() };
        recorder.profilers.insert(recorder.started, totals);
        LISTENERS.fetch_add(TIMER, Relaxed);
        Profiler(recorder.started)
    }

    /// Waits for the work that has been queued since the start, and returns its totals. Regions count once they end.
    ///
    /// # Errors
    /// If a device is lost. A kernel's fault is left for its queue to report.
    pub fn profile(&self) -> Result<Profile> {
        watched_queues().iter().try_for_each(|queue| queue.times().flush()).map(|()| self.totals())
    }

    pub(super) fn totals(&self) -> Profile {
        let recorder = lock(RECORDER.get());
        let Totals { since, entries, peaks } = &recorder.profilers[&self.0];
        let mut entries: Vec<_> = entries.values().flat_map(BTreeMap::values).cloned().collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.total));
        Profile { entries, elapsed: since.elapsed(), peak_memory: peaks.values().cloned().collect() }
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        LISTENERS.fetch_sub(TIMER, Relaxed);
        lock(RECORDER.get()).profilers.remove(&self.0);
    }
}

/// A piece of work that is over.
pub(super) struct Record<'a> {
    pub activity: Activity,
    pub label: &'a str,
    pub bytes: usize,
    pub track: Track<'a>,
    /// When the host asked for it.
    pub queued: Instant,
    pub start: Instant,
    pub duration: Duration,
}

impl Record<'_> {
    pub fn submit(&self) {
        let recorder = &mut *lock(RECORDER.get());
        let activity = self.activity;
        for totals in recorder.profilers.values_mut().filter(|totals| totals.since <= self.queued) {
            let entries = totals.entries.entry(activity).or_default();
            let entry = match entries.get_mut(self.label) {
                Some(entry) => entry,
                None => entries.entry(self.label.into()).or_insert(ProfileEntry::new(activity, self.label)),
            };
            entry.calls += 1;
            entry.total += self.duration;
            entry.bytes += self.bytes as u64;
        }
        recorder.trace.iter_mut().for_each(|trace| trace.slice(self));
    }
}

/// Times the calling thread until it is dropped.
pub(crate) struct Stopwatch<'a>(Record<'a>);

impl<'a> Stopwatch<'a> {
    /// `queue` is the one that the thread works for, if any.
    pub(super) fn start(activity: Activity, label: &'a str, bytes: usize, queue: Option<&'a Timeline>) -> Self {
        let track = Track::of_this_thread(queue);
        let start = Instant::now();
        Stopwatch(Record { activity, label, bytes, track, queued: start, start, duration: Duration::ZERO })
    }

    /// Ends work that has turned out to cover this many bytes.
    pub fn stop(mut self, bytes: usize) {
        self.0.bytes = bytes;
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        self.0.duration = self.0.start.elapsed();
        self.0.submit();
    }
}

/// `most` is the larger of the bytes in use before and after the change.
pub(super) fn memory_changed(queue: &dyn Observed, most: usize, in_use: usize) {
    let recorder = &mut *lock(RECORDER.get());
    let device = &queue.times().device;
    for totals in recorder.profilers.values_mut() {
        let (_, peak) = totals.peaks.entry(queue.works_in()).or_insert_with(|| (device.clone(), 0));
        *peak = most.max(*peak);
    }
    recorder.trace.iter_mut().for_each(|trace| trace.memory(device, in_use));
}

pub(super) fn start_trace(trace: Trace) {
    lock(RECORDER.get()).trace = Some(trace);
}

pub(super) fn is_tracing() -> bool {
    lock(RECORDER.get()).trace.is_some()
}

pub(super) fn take_trace() -> Option<Trace> {
    lock(RECORDER.get()).trace.take()
}
