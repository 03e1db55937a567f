//! The terms in which back ends and profiling speak of work: memories, transfers and signals.

use crate::error::Result;
use std::{any::Any, ffi::c_void, time::Duration};

/// Identifies the memory that a device uses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Memory {
    Host,
    /// That of the `check` device with this warp.
    Interpreted(usize),
    Cuda(usize),
    Hip(usize),
    OpenCl(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Upload,
    Download,
}

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub direction: Direction,
    pub device: u64,
    pub host: u64,
    pub bytes: usize,
}

impl Transfer {
    pub fn of_words(device: u64, words: &[u64]) -> Transfer {
        Transfer { direction: Direction::Upload, device, host: words.as_ptr() as u64, bytes: size_of_val(words) }
    }
}

/// A point in the work of a queue. It knows nothing of faults.
pub(crate) trait Signal: Any + Send + Sync {
    fn is_done(&self) -> Result<bool>;

    fn wait(&self) -> Result<()>;

    /// Both must be done and timed, and from devices with the same memory.
    fn seconds_since(&self, earlier: &dyn Signal) -> Result<f64>;
}

impl dyn Signal {
    /// As [`seconds_since`](Signal::seconds_since), but never below zero.
    pub fn time_since(&self, earlier: &dyn Signal) -> Result<Duration> {
        self.seconds_since(earlier).map(|seconds| Duration::from_secs_f64(seconds.max(0.0)))
    }

    pub fn of_kind<S: Signal>(&self) -> &S {
        (self as &dyn Any).downcast_ref().expect("devices with the same memory have one kind of signal")
    }
}

/// An order between a queue and the work of another library, whose handles are those of the device's driver.
#[derive(Clone, Copy)]
pub(crate) enum ForeignOrder {
    /// The queue's later work waits for the event.
    AfterEvent(*mut c_void),
    /// The queue's later work waits for the stream's work so far.
    AfterStream(*mut c_void),
    /// The stream's later work waits for the queue's work so far.
    BeforeStream(*mut c_void),
    /// The host waits for the work of all streams of the device.
    AfterDevice,
}
