//! Finds the devices, and asks each what it has.

use super::{context::Context, failed};
use crate::backend::gpu::card::{Cards, Facts, unavailable};
use crate::{Error, Result};
use granum_ir::legalise::{Feature, MAX_THREADS, Target};
use opencl3::device::{self, Device};
use opencl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;
use opencl3::platform::get_platforms;
use std::sync::{LazyLock, OnceLock};

/// Votes take some of the memory on the chip, and so do some drivers.
const RESERVED_CHIP_BYTES: usize = 1024;

pub(crate) struct Card {
    pub(super) facts: Facts,
    pub(super) device: Device,
    /// Names the device and the version of its driver, which is also its compiler.
    pub(super) identity: String,
    /// What the compiler needs for this device.
    pub(super) options: String,
    pub(super) parameter_bytes: usize,
    context: OnceLock<Result<Context>>,
}

pub(crate) static CARDS: LazyLock<Cards<Card>> = LazyLock::new(|| Cards::new("opencl", find()));

fn is_gpu(device: &Device) -> bool {
    device.dev_type().is_ok_and(|kind| kind & device::CL_DEVICE_TYPE_GPU != 0)
}

/// GPUs come first.
fn find() -> Result<Vec<Result<Card>>> {
    let drivers =
        "a driver: intel-opencl-icd for Intel GPUs, ROCm or mesa-opencl-icd for AMD, pocl-opencl-icd for CPUs";
    let platforms = match get_platforms() {
        Err(error) if error.0 == DLOPEN_RUNTIME_LOAD_FAILED => {
            return Err(unavailable(format!("the OpenCL loader was not found; install ocl-icd and {drivers}")));
        }
        found => found.unwrap_or_default(),
    };
    let devices =
        platforms.iter().flat_map(|platform| platform.get_devices(device::CL_DEVICE_TYPE_ALL).unwrap_or_default());
    let mut devices: Vec<_> = devices.map(Device::new).collect();
    devices.sort_by_key(|device| !is_gpu(device));
    if devices.is_empty() {
        return Err(unavailable(format!("no OpenCL driver shows a device; install {drivers}")));
    }
    Ok(devices.into_iter().map(|device| Card::new(device).map_err(failed)?).collect())
}

impl AsRef<Facts> for Card {
    fn as_ref(&self) -> &Facts {
        &self.facts
    }
}

/// The number in a text such as `OpenCL 3.0 CUDA` or `OpenCL C 1.2`.
fn version(text: &str) -> f32 {
    text.split(' ').find_map(|word| word.parse().ok()).unwrap_or_default()
}

/// The compiler's option that gives kernels a fence across the device, if there is one.
fn fence_option(device: &Device, has: impl Fn(&str) -> bool) -> opencl3::Result<Option<&'static str>> {
    let needed = device::CL_DEVICE_ATOMIC_ORDER_ACQ_REL | device::CL_DEVICE_ATOMIC_SCOPE_DEVICE;
    Ok(if has("cl_nv_compiler_options") {
        Some("-DPTX")
    } else if version(&device.version()?) >= 3.0 {
        (device.atomic_fence_capabilities()? & needed == needed).then_some("-cl-std=CL3.0")
    } else {
        (version(&device.opencl_c_version()?) >= 2.0).then_some("-cl-std=CL2.0")
    })
}

impl Card {
    /// The outer error is the driver's, and the inner one says why the device cannot be used.
    fn new(device: Device) -> opencl3::Result<Result<Card>> {
        let (name, extensions, level) = (device.name()?, device.extensions()?, device.version()?);
        let has = |wanted: &str| extensions.split(' ').any(|extension| extension == wanted);
        let is_usable = version(&level) >= 1.2
            && device.profile()? == "FULL_PROFILE"
            && device.available()?
            && device.compiler_available()?
            && device.endian_little()?;
        if !is_usable {
            let needs = "the full profile of OpenCL 1.2 or later, little-endian and with a compiler";
            return Ok(Err(unavailable(format!(
                "{name} has {level}, and Granum needs {needs}; install a newer driver"
            ))));
        }
        let (single, fence) = (device.single_fp_config()?, fence_option(&device, has)?);
        let features = [
            (Feature::F64, has("cl_khr_fp64")),
            (Feature::Atomics64, has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics")),
            (Feature::RoundedF32, single & device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0),
            (Feature::SubnormalF32, single & device::CL_FP_DENORM != 0),
            (Feature::Fence, fence.is_some()),
        ];
        let target = Target {
            warp: 1,
            processors: device.max_compute_units()? as usize,
            most_threads: MAX_THREADS.min(device.max_work_group_size()?).min(device.max_work_item_sizes()?[0]),
            chip_bytes: (device.local_mem_size()? as usize).saturating_sub(RESERVED_CHIP_BYTES),
            local_bytes: usize::MAX,
            adds_floats: false,
            is_fair: false,
            lacks: features.iter().filter(|feature| !feature.1).map(|feature| feature.0).collect::<Vec<_>>().leak(),
            watches_for_races: false,
        };
        let identity = format!("{name}, {level}, driver {}", device.driver_version()?);
        let facts = Facts {
            name: format!("{name}, through {level}"),
            is_gpu: is_gpu(&device),
            target,
            memory_bytes: device.global_mem_size()? as usize,
            largest_array: device.max_mem_alloc_size()? as usize,
            vendor: device.vendor_id()?,
            slot: has("cl_khr_pci_bus_info")
                .then(|| device.pcibusinfokhr_intel())
                .transpose()?
                .map(|slot| [slot.pci_domain, slot.pci_bus, slot.pci_device]),
        };
        let barriers = (!facts.is_gpu && level.to_lowercase().contains("pocl")).then_some("-DONE_BARRIER");
        let options = [fence, barriers].map(Option::unwrap_or_default).join(" ");
        let parameter_bytes = device.max_parameter_size()?;
        Ok(Ok(Card { facts, device, identity, options, parameter_bytes, context: OnceLock::new() }))
    }

    pub(super) fn context(&self) -> Result<&Context> {
        self.context.get_or_init(|| Context::new(self)).as_ref().map_err(Error::clone)
    }
}
