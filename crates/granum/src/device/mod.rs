//! Devices and their names. This is the only place that knows every back end.

mod limits;
mod survey;

pub use limits::DeviceLimits;

use crate::backend::gpu::card::{Facts, Family};
use crate::backend::{Backend, check::Check, cpu::Cpu, cuda, gpu::Gpu, hip, opencl};
use crate::{Error, Result};
use std::{fmt, str::FromStr, sync::Arc};

const MAX_THREADS: usize = 4096;
const WARP: usize = 32;
const MAX_WARP: usize = 64;

/// Something that runs kernels. Parse one from its name, or pick one from [`Device::all`].
///
/// | Name | Device |
/// |---|---|
/// | `cpu`, `cpu:THREADS` | The threads of the host: by default, all that the process may use. |
/// | `serial` | The calling thread. |
/// | `cuda:N` | NVIDIA GPU number `N`. |
/// | `hip:N` | AMD GPU number `N`. |
/// | `opencl:N` | OpenCL device number `N`. GPUs are numbered first. |
/// | `check`, `check:WARP` | An interpreter that behaves as a GPU does, with warps of 32 threads by default, and reports races. |
#[doc(alias("Acc", "Platform"))]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Device(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Card(Api, usize),
    Cpu(Option<usize>),
    Serial,
    Check(Option<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Api {
    Cuda,
    Hip,
    OpenCl,
}

impl Api {
    /// Best first.
    const ALL: [Api; 3] = [Api::Cuda, Api::Hip, Api::OpenCl];

    fn name(self) -> &'static str {
        match self {
            Api::Cuda => "cuda",
            Api::Hip => "hip",
            Api::OpenCl => "opencl",
        }
    }

    /// Loads the driver at the first call.
    fn cards(self) -> &'static dyn Family {
        match self {
            Api::Cuda => &*cuda::CARDS,
            Api::Hip => &*hip::CARDS,
            Api::OpenCl => &*opencl::CARDS,
        }
    }

    fn facts(self, number: usize) -> &'static Facts {
        self.cards().facts(number).expect("only a card that can be used becomes a device")
    }
}

impl Device {
    /// Whether this is a real GPU.
    pub fn is_gpu(&self) -> bool {
        matches!(self.0, Kind::Card(api, number) if api.facts(number).is_gpu)
    }

    /// What the device is, for people to read.
    pub fn description(&self) -> String {
        match self.0 {
            Kind::Card(api, number) => api.facts(number).name.clone(),
            Kind::Cpu(threads) => Cpu::describe(threads),
            Kind::Serial => Cpu::describe(Some(1)),
            Kind::Check(warp) => format!("an interpreted GPU with warps of {}", warp.unwrap_or(WARP)),
        }
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn Backend>> {
        Ok(match self.0 {
            Kind::Card(Api::Cuda, number) => Gpu::open(self, cuda::Stream::new(number)?)?,
            Kind::Card(Api::Hip, number) => Gpu::open(self, hip::Stream::new(number)?)?,
            Kind::Card(Api::OpenCl, number) => Gpu::open(self, opencl::Stream::new(number)?)?,
            Kind::Cpu(threads) => Arc::new(Cpu::new(self, threads)?),
            Kind::Serial => Arc::new(Cpu::new(self, Some(1))?),
            Kind::Check(warp) => Gpu::open(self, Check::new(Check::target(warp.unwrap_or(WARP))))?,
        })
    }
}

impl FromStr for Device {
    type Err = Error;

    /// Fails with [`InvalidInput`](crate::ErrorKind::InvalidInput) for a malformed name, and
    /// [`Unavailable`](crate::ErrorKind::Unavailable) for a missing device.
    fn from_str(name: &str) -> Result<Device> {
        let malformed = |remedy: &str| Error::invalid(format!("`{name}` does not name a device; {remedy}"));
        let (family, number) = name.split_once(':').map_or((name, None), |(family, number)| (family, Some(number)));
        let number =
            number.map(str::parse::<usize>).transpose().map_err(|_| malformed("put a number after the colon"))?;
        Ok(Device(match (family, number) {
            ("serial", None) => Kind::Serial,
            ("cpu", None | Some(1..=MAX_THREADS)) => Kind::Cpu(number),
            ("cpu", _) => return Err(malformed(&format!("ask for 1 to {MAX_THREADS} threads"))),
            ("check", _) if number.is_none_or(|warp| warp.is_power_of_two() && warp <= MAX_WARP) => Kind::Check(number),
            ("check", _) => return Err(malformed(&format!("a warp is a power of two up to {MAX_WARP}"))),
            _ => {
                let names = "use `cpu`, `cpu:THREADS`, `serial`, `cuda:N`, `hip:N`, `opencl:N` or `check`";
                let api = Api::ALL.into_iter().find(|api| api.name() == family).ok_or_else(|| malformed(names))?;
                api.cards().facts(number.unwrap_or(0)).map(|_| Kind::Card(api, number.unwrap_or(0)))?
            }
        }))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (family, number) = match self.0 {
            Kind::Card(api, number) => (api.name(), Some(number)),
            Kind::Cpu(threads) => ("cpu", threads),
            Kind::Serial => ("serial", None),
            Kind::Check(warp) => ("check", warp),
        };
        f.pad(&number.map_or(family.into(), |number| format!("{family}:{number}")))
    }
}
