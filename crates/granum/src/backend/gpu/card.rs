//! What is known of a device before it is opened.

use crate::error::{Error, ErrorKind, Result};
use crate::fork::Process;
use crate::loader::Missing;
use granum_ir::legalise::Target;
use std::ffi::c_int;
use std::fmt;
use std::sync::OnceLock;

/// The PCI vendors that have a back end of their own.
pub(crate) const NVIDIA: u32 = 0x10de;
pub(crate) const AMD: u32 = 0x1002;

/// What to know when a driver says that a kernel ran out of time.
pub(crate) const WATCHDOG: &str = "a GPU that drives a display ends any kernel that runs for over a few seconds, and \
    is then lost to the process; split the work into shorter launches, or use a GPU that has no display";

/// CUDA and HIP number these statuses alike.
pub(crate) const OUT_OF_MEMORY: c_int = 2;
pub(crate) const LAUNCH_TIMEOUT: c_int = 702;

/// The error for a status of either. `text` names the status.
pub(crate) fn status_error(status: c_int, text: String) -> Error {
    match status {
        OUT_OF_MEMORY => Error::new(ErrorKind::OutOfMemory, text),
        LAUNCH_TIMEOUT => Error::new(ErrorKind::Driver, format!("{text}; {WATCHDOG}")),
        _ => Error::new(ErrorKind::Driver, text),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Class {
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A CPU or an accelerator that an OpenCL driver shows.
    Other,
}

pub(crate) struct Facts {
    pub name: String,
    pub class: Class,
    pub target: Target,
    pub memory_bytes: usize,
    pub largest_array: usize,
    /// Which of its back end's drivers shows the card. Only OpenCL has several.
    pub platform: usize,
    pub vendor: u32,
    /// The domain, the bus and the device on PCI.
    pub slot: Option<[u32; 3]>,
}

impl Facts {
    pub fn is_gpu(&self) -> bool {
        self.class != Class::Other
    }

    /// Whether a device that another driver shows is this card. In doubt, a vendor's cards are the same.
    pub fn may_be(&self, other: &Facts) -> bool {
        self.is_gpu()
            && other.is_gpu()
            && self.vendor == other.vendor
            && self.slot.zip(other.slot).is_none_or(|(a, b)| a == b)
    }
}

/// The cards that a driver shows. Each error says why one cannot be used, and what to install.
pub(crate) type Found<C> = Result<Vec<Result<C>>, Missing>;

/// The cards of one back end, whose driver starts when they are first asked for.
pub(crate) struct Cards<C> {
    family: &'static str,
    find: fn() -> Found<C>,
    found: OnceLock<Found<C>>,
    /// The process that started the driver.
    starter: OnceLock<Process>,
}

pub(crate) fn unavailable(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unavailable, why)
}

impl<C> Cards<C> {
    pub const fn new(family: &'static str, find: fn() -> Found<C>) -> Self {
        Cards { family, find, found: OnceLock::new(), starter: OnceLock::new() }
    }

    /// Fails if this process was forked from the one that started the driver. A child has none of the driver's threads,
    /// so a call might never return.
    #[inline]
    pub fn refuse_inherited(&self) -> Result<()> {
        if self.starter.get().is_none_or(|starter| starter.is_current()) { Ok(()) } else { Err(self.inherited()) }
    }

    #[cold]
    fn inherited(&self) -> Error {
        let problem = format!("{} cannot be used in a process that was forked after its driver started", self.family);
        let remedy = "fork before the first use of a device, start a new program instead (`spawn` in Python's \
            multiprocessing), or use `cpu`";
        unavailable(format!("{problem}; {remedy}"))
    }

    fn found(&self) -> Result<&Found<C>> {
        if let Some(found) = self.found.get() {
            return Ok(found);
        }
        // If a thread of the parent was starting the driver at the fork, it never finishes here.
        self.refuse_inherited()?;
        self.starter.get_or_init(Process::current);
        Ok(self.found.get_or_init(self.find))
    }

    pub fn get(&self, number: usize) -> Result<&C> {
        let fail = |why: &dyn fmt::Display| unavailable(format!("{}:{number} is unavailable: {why}", self.family));
        let cards = self.found()?.as_ref().map_err(|why| fail(why))?;
        let missing = || fail(&format!("the driver shows {} devices, which are numbered from 0", cards.len()));
        cards.get(number).ok_or_else(missing)?.as_ref().map_err(|why| fail(why))
    }
}

/// [`Cards`] of any back end.
pub(crate) trait Family: Sync {
    /// How many cards the driver shows, whether or not they can be used.
    fn count(&self) -> Result<usize>;

    /// Whether the machine simply has no such driver or device.
    fn is_absent(&self) -> bool;

    fn facts(&self, number: usize) -> Result<&Facts>;

    /// As [`Cards::refuse_inherited`].
    fn refuse_inherited(&self) -> Result<()>;
}

impl<C: AsRef<Facts> + Send + Sync> Family for Cards<C> {
    fn count(&self) -> Result<usize> {
        let cards = self.found()?.as_ref();
        cards.map(Vec::len).map_err(|why| unavailable(format!("{} is unavailable: {why}", self.family)))
    }

    fn is_absent(&self) -> bool {
        matches!(self.found(), Ok(Err(Missing::Absent(_))))
    }

    fn facts(&self, number: usize) -> Result<&Facts> {
        self.get(number).map(C::as_ref)
    }

    fn refuse_inherited(&self) -> Result<()> {
        Cards::refuse_inherited(self)
    }
}
