//! Tells whoever listens what the library does: profilers, a trace, a Kokkos tool and NVIDIA's Nsight.
//!
//! Each hook first tests one flag, and does nothing else if nobody listens.
//!
//! A back end wraps each piece of work in a *span*, after compiling and before any wait. Locks are taken in one order:
//! the queue's, the tool's, the timeline's and the recorder's.

mod kokkos;
mod nvtx;
mod observed;
mod recorder;
mod region;
mod report;
mod start;
mod timeline;
mod trace;

pub use kokkos::end_kokkos_tool;
pub(crate) use kokkos::is_in_tool;
pub(crate) use observed::{Observed, watch};
pub use recorder::Profiler;
pub(crate) use region::region_path;
pub use region::{Region, region};
pub use report::{Activity, Profile, ProfileEntry};
pub(crate) use start::{is_under_nsight, set_up};
pub(crate) use timeline::Timeline;

use crate::work::{Direction, Memory, Transfer};
use granum_ir::ir::Kernel;
use recorder::Stopwatch;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The flags below, and the number of listeners that want times, in units of [`TIMER`].
static LISTENERS: AtomicUsize = AtomicUsize::new(UNREAD);
/// The environment has yet to be read.
const UNREAD: usize = 1;
/// Someone wants only the names of regions.
const NAMES: usize = 2;
const TOOL: usize = 4;
const TIMER: usize = 8;

/// Whether work must be queued piece by piece, each in a [`span`].
pub(crate) fn is_on() -> bool {
    LISTENERS.load(Relaxed) >= TOOL
}

fn is_timing() -> bool {
    LISTENERS.load(Relaxed) >= TIMER
}

/// What a queue does.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    Kernel(&'static Kernel),
    Zeroing {
        bytes: usize,
    },
    /// The target comes first.
    Copy {
        memories: [Memory; 2],
        addresses: [u64; 2],
        bytes: usize,
    },
}

impl Work {
    pub fn transfer(memory: Memory, Transfer { direction, device, host, bytes }: Transfer) -> Work {
        match direction {
            Direction::Upload => Work::Copy { memories: [memory, Memory::Host], addresses: [device, host], bytes },
            Direction::Download => Work::Copy { memories: [Memory::Host, memory], addresses: [host, device], bytes },
        }
    }

    fn activity_and_bytes(self) -> (Activity, usize) {
        match self {
            Work::Kernel(_) => (Activity::Kernel, 0),
            Work::Zeroing { bytes } => (Activity::Zeroing, bytes),
            Work::Copy { memories: [Memory::Host, Memory::Host], bytes, .. } => (Activity::Copy, bytes),
            Work::Copy { memories: [Memory::Host, _], bytes, .. } => (Activity::Download, bytes),
            Work::Copy { bytes, .. } => (Activity::Upload, bytes),
        }
    }
}

/// Ends when it is dropped, the timing first.
pub(crate) struct Span<'a> {
    _on_device: Option<timeline::Interval<'a>>,
    _on_host: Option<Stopwatch<'a>>,
    _told: Option<kokkos::Call>,
}

/// Brackets the calls that do or queue one piece of work. They must begin no other span, and allocate no array.
/// The work should have its ticket before the span ends.
#[inline]
pub(crate) fn span<'a>(queue: &'a dyn Observed, label: &'a str, work: Work) -> Option<Span<'a>> {
    #[cold]
    fn begin<'a>(queue: &'a dyn Observed, label: &'a str, work: Work) -> Span<'a> {
        let _told = kokkos::begin(queue, label, work);
        let ((activity, bytes), timeline) = (work.activity_and_bytes(), queue.times());
        let (_on_device, _on_host) = match (is_timing(), queue.is_asynchronous()) {
            (false, _) => (None, None),
            (true, true) if activity != Activity::Copy => (timeline.begin(queue, activity, label, bytes), None),
            (true, _) => (None, Some(Stopwatch::start(activity, label, bytes, Some(timeline)))),
        };
        Span { _on_device, _on_host, _told }
    }
    is_on().then(|| begin(queue, label, work))
}

/// Times work of the calling thread, until it is dropped.
pub(crate) fn stopwatch(activity: Activity, label: &str) -> Option<Stopwatch<'_>> {
    is_timing().then(|| Stopwatch::start(activity, label, 0, None))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Block {
    Allocated,
    Freed,
}

/// Call this while the block's address cannot be anyone else's. `in_use` is the device's total after the change.
#[inline]
pub(crate) fn memory_changed(
    queue: &dyn Observed,
    change: Block,
    label: &str,
    address: u64,
    bytes: usize,
    in_use: usize,
) {
    if is_on() {
        kokkos::memory_changed(queue.works_in(), change, label, address, bytes);
        recorder::memory_changed(queue, if change == Block::Freed { in_use + bytes } else { in_use }, in_use);
    }
}

/// Comes before a fence that the user asked for.
#[inline]
pub(crate) fn fence(queue: &dyn Observed) {
    if is_on() {
        kokkos::fence(queue);
    }
}
