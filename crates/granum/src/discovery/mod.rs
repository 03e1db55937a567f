//! Finds and opens the devices that are named. This is the only place that knows every back end.

mod choice;
mod limits;
mod survey;

pub use limits::DeviceLimits;

use crate::backend::check::Check;
use crate::backend::cpu::Cpu;
use crate::backend::gpu::Gpu;
use crate::backend::gpu::card::{Facts, Family};
use crate::backend::{Backend, cuda, hip, opencl};
use crate::device::{Api, Device, Kind};
use crate::error::{Error, Result};
use crate::settings::MAX_THREADS;
use std::{ffi::c_void, str::FromStr, sync::Arc};

const NAMES: &str = "`cpu`, `cpu:THREADS`, `serial`, `cuda:N`, `hip:N`, `opencl:N` or `check`";
const WARP: usize = 32;
const MAX_WARP: usize = 64;

impl Api {
    fn cards(self) -> &'static dyn Family {
        match self {
            Api::Cuda => &cuda::CARDS,
            Api::Hip => &hip::CARDS,
            Api::OpenCl => &opencl::CARDS,
        }
    }

    fn facts(self, number: usize) -> &'static Facts {
        self.cards().facts(number).expect("only a card that can be used becomes a device")
    }
}

impl Device {
    /// Whether this is a real GPU.
    pub fn is_gpu(&self) -> bool {
        matches!(self.0, Kind::Card(api, number) if api.facts(number).is_gpu())
    }

    /// What the device is, for people to read.
    pub fn description(&self) -> String {
        match self.0 {
            Kind::Card(api, number) => api.facts(number).name.clone(),
            Kind::Cpu(threads) => Cpu::describe(threads),
            Kind::Serial => Cpu::describe_serial(),
            Kind::Check(warp) => format!("an interpreted GPU with warps of {}", warp.unwrap_or(WARP)),
        }
    }

    /// Fails if the device's driver was started by a process from which this one was forked.
    #[inline]
    pub(crate) fn refuse_inherited(&self) -> Result<()> {
        self.cards().map_or(Ok(()), Family::refuse_inherited)
    }

    /// The cards of the device's driver, if it has one.
    fn cards(&self) -> Option<&'static dyn Family> {
        if let Kind::Card(api, _) = self.0 { Some(api.cards()) } else { None }
    }

    /// Prepares the device for an array in memory that Granum did not allocate.
    pub(crate) fn note_foreign_memory(&self) -> Result<()> {
        match self.0 {
            Kind::Card(Api::Hip, number) => hip::note_foreign_memory(number),
            _ => Ok(()),
        }
    }

    /// A queue whose memory other processes can map, if that of the device's other queues cannot be.
    ///
    /// # Safety
    /// The device must have no other such queue.
    pub(crate) unsafe fn open_shareable(&self) -> Result<Option<Arc<dyn Backend>>> {
        let Kind::Card(Api::Cuda, number) = self.0 else { return Ok(None) };
        // SAFETY: as the caller promises.
        Gpu::open(self, self.cards(), unsafe { cuda::Stream::shareable(number)? }).map(Some)
    }

    /// A queue on someone else's stream, if the device is one of CUDA or HIP.
    ///
    /// # Safety
    /// The handle must be a stream of the device that outlasts the result.
    pub(crate) unsafe fn open_on(&self, stream: *mut c_void) -> Result<Option<Arc<dyn Backend>>> {
        // SAFETY: as the caller promises.
        let backend = unsafe {
            match self.0 {
                Kind::Card(Api::Cuda, number) => Gpu::open(self, self.cards(), cuda::Stream::foreign(number, stream)?),
                Kind::Card(Api::Hip, number) => Gpu::open(self, self.cards(), hip::Stream::foreign(number, stream)?),
                _ => return Ok(None),
            }
        };
        backend.map(Some)
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn Backend>> {
        Ok(match self.0 {
            Kind::Card(Api::Cuda, number) => Gpu::open(self, self.cards(), cuda::Stream::new(number)?)?,
            Kind::Card(Api::Hip, number) => Gpu::open(self, self.cards(), hip::Stream::new(number)?)?,
            Kind::Card(Api::OpenCl, number) => Gpu::open(self, self.cards(), opencl::Stream::new(number)?)?,
            Kind::Cpu(threads) => Arc::new(Cpu::new(self, threads)?),
            Kind::Serial => Arc::new(Cpu::serial(self)?),
            Kind::Check(warp) => Gpu::open(self, self.cards(), Check::new(Check::target(warp.unwrap_or(WARP))))?,
        })
    }
}

impl FromStr for Device {
    type Err = Error;

    /// Letter case and blanks around the parts do not matter.
    ///
    /// Fails with [`InvalidInput`](crate::ErrorKind::InvalidInput) for a malformed name, and
    /// [`Unavailable`](crate::ErrorKind::Unavailable) for a missing device.
    fn from_str(name: &str) -> Result<Device> {
        let malformed = |remedy: &str| Error::invalid(format!("`{name}` does not name a device; {remedy}"));
        let lower = name.to_ascii_lowercase();
        let mut parts = lower.splitn(2, ':').map(str::trim);
        let family = parts.next().unwrap_or_default();
        let number = parts.next().map(str::parse::<usize>).transpose();
        let number = number.map_err(|_| malformed(&format!("put a number after the colon, and use {NAMES}")))?;
        Ok(Device(match (family, number) {
            ("serial", None) => Kind::Serial,
            ("cpu", None | Some(1..=MAX_THREADS)) => Kind::Cpu(number),
            ("cpu", _) => return Err(malformed(&format!("ask for 1 to {MAX_THREADS} threads"))),
            ("check", _) if number.is_none_or(|warp| warp.is_power_of_two() && warp <= MAX_WARP) => Kind::Check(number),
            ("check", _) => return Err(malformed(&format!("a warp is a power of two up to {MAX_WARP}"))),
            _ => {
                let api = Api::named(family).ok_or_else(|| malformed(&format!("use {NAMES}")))?;
                api.cards().facts(number.unwrap_or(0)).map(|_| Kind::Card(api, number.unwrap_or(0)))?
            }
        }))
    }
}
