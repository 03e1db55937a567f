//! Devices and their names. This is the only place that knows every back end.

use crate::backend::{Backend, check::Check, cpu::Cpu, cuda, gpu::Gpu};
use crate::{Error, ErrorKind, Result};
use std::sync::{Arc, Once};
use std::{fmt, str::FromStr};

const MAX_THREADS: usize = 4096;
const WARP: usize = 32;

/// Something that runs kernels. Parse one from its name, or pick one from [`Device::all`].
///
/// | Name | Device |
/// |---|---|
/// | `cpu`, `cpu:THREADS` | The threads of the host: by default, all that the process may use. |
/// | `serial` | The calling thread. |
/// | `cuda:N` | NVIDIA GPU number `N`. |
/// | `check`, `check:WARP` | An interpreter that behaves as a GPU does, with warps of 32 threads by default, and reports races. |
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Device(Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Cuda(usize),
    Cpu(Option<usize>),
    Serial,
    Check(Option<usize>),
}

impl Device {
    /// The devices that can be used here, best first: the GPUs, then `cpu`, `serial` and `check`.
    pub fn all() -> Vec<Device> {
        let gpus = (0..cuda::device_count()).filter(|&number| cuda::probe(number).is_ok()).map(Kind::Cuda);
        gpus.chain([Kind::Cpu(None), Kind::Serial, Kind::Check(None)]).map(Device).collect()
    }

    /// The device that `GRANUM_DEVICE` names, or else the best.
    pub(crate) fn automatic() -> Result<Device> {
        if let Some(name) = std::env::var_os("GRANUM_DEVICE").filter(|name| !name.is_empty()) {
            let parsed = name.to_string_lossy().parse();
            return parsed.map_err(|error: Error| Error::new(error.kind(), format!("GRANUM_DEVICE: {error}")));
        }
        static WARNING: Once = Once::new();
        if let Some(error) = (0..cuda::device_count()).find_map(|number| cuda::probe(number).err()) {
            WARNING.call_once(|| eprintln!("granum: {error}"));
        }
        Ok(Device::all().swap_remove(0))
    }

    /// Whether this is a real GPU.
    pub fn is_gpu(&self) -> bool {
        matches!(self.0, Kind::Cuda(_))
    }

    /// What the device is, for people to read.
    pub fn description(&self) -> String {
        match self.0 {
            Kind::Cuda(number) => cuda::probe(number).map_or_else(|error| error.to_string(), |card| card.name.clone()),
            Kind::Cpu(threads) => Cpu::describe(threads),
            Kind::Serial => Cpu::describe(Some(1)),
            Kind::Check(warp) => format!("an interpreted GPU with warps of {}", warp.unwrap_or(WARP)),
        }
    }

    pub(crate) fn open(&self) -> Result<Arc<dyn Backend>> {
        Ok(match self.0 {
            Kind::Cuda(number) => Gpu::open(self, cuda::Stream::new(number)?)?,
            Kind::Cpu(threads) => Arc::new(Cpu::new(self, threads)?),
            Kind::Serial => Arc::new(Cpu::new(self, Some(1))?),
            Kind::Check(warp) => Gpu::open(self, Check::new(warp.unwrap_or(WARP)))?,
        })
    }
}

impl FromStr for Device {
    type Err = Error;

    /// Fails with [`ErrorKind::InvalidInput`] for a malformed name, and [`ErrorKind::Unavailable`] for a missing device.
    fn from_str(name: &str) -> Result<Device> {
        let malformed = |remedy: &str| Error::invalid(format!("`{name}` does not name a device; {remedy}"));
        let (family, number) = name.split_once(':').map_or((name, None), |(family, number)| (family, Some(number)));
        let number =
            number.map(str::parse::<usize>).transpose().map_err(|_| malformed("put a number after the colon"))?;
        Ok(Device(match (family, number) {
            ("serial", None) => Kind::Serial,
            ("cpu", None | Some(1..=MAX_THREADS)) => Kind::Cpu(number),
            ("cpu", _) => return Err(malformed(&format!("ask for 1 to {MAX_THREADS} threads"))),
            ("check", _) if number.is_none_or(|warp| warp.is_power_of_two() && warp <= WARP) => Kind::Check(number),
            ("check", _) => return Err(malformed(&format!("a warp is a power of two up to {WARP}"))),
            ("cuda", _) => cuda::probe(number.unwrap_or(0)).map(|_| Kind::Cuda(number.unwrap_or(0)))?,
            ("hip" | "opencl", _) => {
                let text =
                    format!("{name} is unavailable: this version of Granum runs only on NVIDIA GPUs and on CPUs");
                return Err(Error::new(ErrorKind::Unavailable, text));
            }
            _ => return Err(malformed("use `cpu`, `cpu:THREADS`, `serial`, `cuda:N` or `check`")),
        }))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (family, number) = match self.0 {
            Kind::Cuda(number) => ("cuda", Some(number)),
            Kind::Cpu(threads) => ("cpu", threads),
            Kind::Serial => ("serial", None),
            Kind::Check(warp) => ("check", warp),
        };
        f.pad(&number.map_or(family.into(), |number| format!("{family}:{number}")))
    }
}
