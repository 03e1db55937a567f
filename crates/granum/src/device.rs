//! The names of devices. What a name stands for on this machine is in [`crate::discovery`].

use std::fmt;

/// Something that runs kernels. Parse one from its name, or pick one from [`Device::all`].
///
/// | Name | Device |
/// |---|---|
/// | `cpu`, `cpu:THREADS` | The threads of the host: by default, all that the process may use. |
/// | `serial` | The calling thread, which runs the kernel as rustc compiled it. A debugger can step through that. |
/// | `cuda:N` | NVIDIA GPU number `N`. |
/// | `hip:N` | AMD GPU number `N`. |
/// | `opencl:N` | OpenCL device number `N`. GPUs are numbered first. |
/// | `check`, `check:WARP` | An interpreter that behaves as a GPU does, with warps of 32 threads by default, and reports races. |
#[doc(alias("Acc", "Platform"))]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Device(pub(crate) Kind);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Card(Api, usize),
    Cpu(Option<usize>),
    Serial,
    Check(Option<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Api {
    Cuda,
    Hip,
    OpenCl,
}

impl Api {
    /// Best first.
    pub const ALL: [Api; 3] = [Api::Cuda, Api::Hip, Api::OpenCl];

    pub fn name(self) -> &'static str {
        match self {
            Api::Cuda => "cuda",
            Api::Hip => "hip",
            Api::OpenCl => "opencl",
        }
    }

    pub fn named(name: &str) -> Option<Api> {
        Api::ALL.into_iter().find(|api| api.name() == name)
    }
}

impl Device {
    /// The name without its number.
    pub(crate) fn family(&self) -> &'static str {
        match self.0 {
            Kind::Card(api, _) => api.name(),
            Kind::Cpu(_) => "cpu",
            Kind::Serial => "serial",
            Kind::Check(_) => "check",
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let family = self.family();
        let number = match self.0 {
            Kind::Card(_, number) => Some(number),
            Kind::Cpu(number) | Kind::Check(number) => number,
            Kind::Serial => None,
        };
        f.pad(&number.map_or(family.into(), |number| format!("{family}:{number}")))
    }
}
