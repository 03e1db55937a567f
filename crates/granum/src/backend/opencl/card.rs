//! Finds the devices, and asks each what it has.

use super::{context::Context, failed};
use crate::backend::gpu::card::{Cards, Class, Facts, Found, unavailable};
use crate::error::{Error, Result};
use crate::loader::Missing;
use granum_ir::legalise::{Feature, MAX_THREADS, Target};
use opencl3::device::{self, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use std::sync::OnceLock;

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
    /// In Rusticl 22.3, `clFinish` returns at once if all the work has been flushed, whether or not it is done.
    pub(super) finish_needs_marker: bool,
    context: OnceLock<Result<Context>>,
}

pub(crate) static CARDS: Cards<Card> = Cards::new("opencl", find);

fn class(device: &Device) -> Class {
    if !device.dev_type().is_ok_and(|kind| kind & device::CL_DEVICE_TYPE_GPU != 0) {
        Class::Other
    } else if device.host_unified_memory().unwrap_or(false) {
        Class::Integrated
    } else {
        Class::Discrete
    }
}

/// GPUs come first. A driver that fails to list its devices comes last, as one card that cannot be used.
fn find() -> Found<Card> {
    let drivers = "a driver: intel-opencl-icd for Intel GPUs, ROCm for AMD, pocl-opencl-icd for CPUs";
    let remedy = "see that `clinfo` shows the device";
    let platforms = match get_platforms() {
        Ok(platforms) => platforms,
        Err(error) if error.0 == CL_PLATFORM_NOT_FOUND_KHR => Vec::new(),
        Err(error) if error.0 == DLOPEN_RUNTIME_LOAD_FAILED => {
            return Err(Missing::Absent(format!("the OpenCL loader was not found; install ocl-icd and {drivers}")));
        }
        Err(error) => return Err(Missing::Broken(failed(error).to_string()).advising(remedy)),
    };
    let mut devices = Vec::new();
    let mut failures = Vec::new();
    for (number, platform) in platforms.iter().enumerate() {
        match platform.get_devices(device::CL_DEVICE_TYPE_ALL) {
            Ok(shown) => devices.extend(shown.into_iter().map(|device| (Device::new(device), number))),
            Err(error) => {
                let name = platform.name().unwrap_or_default();
                failures.push(Err(unavailable(format!("on the platform {name:?}, {}; {remedy}", failed(error)))));
            }
        }
    }
    if devices.is_empty() && failures.is_empty() {
        return Err(Missing::Absent(format!("no OpenCL driver shows a device; install {drivers}")));
    }
    devices.sort_by_key(|(device, _)| class(device) == Class::Other);
    let cards = devices.into_iter().map(|(device, platform)| Card::new(device, platform).map_err(failed)?);
    Ok(cards.chain(failures).collect())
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

/// How the threads of a warp pass values to each other.
#[derive(Clone, Copy, PartialEq)]
enum Warps {
    /// A warp is one thread. Sub-groups are of no use unless their size is known before compiling, and a part of one can
    /// shuffle while the rest does something else. PoCL's cannot, because they are made of barriers.
    Absent,
    /// NVIDIA's driver has no sub-groups, but takes its own instructions.
    Ptx,
    SubGroups,
}

impl Warps {
    /// All of Intel's GPUs and CPUs offer this size.
    const SUB_GROUP: usize = 16;
    /// The first generation whose instructions name the threads that take part.
    const VOLTA: u32 = 7;

    fn of(device: &Device, platform: &str, has: impl Fn(&str) -> bool) -> opencl3::Result<Warps> {
        let needed = ["cl_intel_required_subgroup_size", "cl_khr_subgroup_shuffle", "cl_khr_subgroup_ballot"];
        Ok(if has("cl_nv_compiler_options") && device.compute_capability_major_nv()? >= Self::VOLTA {
            Warps::Ptx
        } else if platform.starts_with("Intel") && needed.into_iter().all(has) {
            Warps::SubGroups
        } else {
            Warps::Absent
        })
    }

    /// With the compiler's option that selects their part of the prelude.
    fn threads(self) -> (usize, Option<&'static str>) {
        match self {
            Warps::Absent => (1, None),
            Warps::Ptx => (32, Some("-DPTX_WARPS")),
            Warps::SubGroups => (Self::SUB_GROUP, Some("-DSUB_GROUPS")),
        }
    }
}

impl Card {
    /// The outer error is the driver's, and the inner one says why the device cannot be used.
    fn new(device: Device, platform: usize) -> opencl3::Result<Result<Card>> {
        let name = device.name()?;
        let extensions = device.extensions()?;
        let level = device.version()?;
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
        let single = device.single_fp_config()?;
        let fence = fence_option(&device, has)?;
        let features = [
            (Feature::F64, has("cl_khr_fp64")),
            (Feature::Atomics64, has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics")),
            (Feature::RoundedF32, single & device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0),
            (Feature::SubnormalF32, single & device::CL_FP_DENORM != 0),
            (Feature::Fence, fence.is_some()),
        ];
        let platform_name = device.platform().and_then(|id| Platform::new(id).name())?;
        let warps = if fence.is_some() { Warps::of(&device, &platform_name, has)? } else { Warps::Absent };
        let (warp, warp_option) = warps.threads();
        let is_pocl = level.to_lowercase().contains("pocl");
        let target = Target {
            warp,
            processors: device.max_compute_units()? as usize,
            most_threads: MAX_THREADS.min(device.max_work_group_size()?).min(device.max_work_item_sizes()?[0]),
            chip_bytes: (device.local_mem_size()? as usize).saturating_sub(RESERVED_CHIP_BYTES),
            local_bytes: usize::MAX,
            adds_floats: false,
            is_fair: warps == Warps::Ptx,
            always_votes: is_pocl,
            lacks: features.iter().filter(|feature| !feature.1).map(|feature| feature.0).collect::<Vec<_>>().leak(),
            watches_for_races: false,
        };
        let identity = format!("{name}, {level}, driver {}", device.driver_version()?);
        let facts = Facts {
            name: format!("{name}, through {level}"),
            class: class(&device),
            target,
            memory_bytes: device.global_mem_size()? as usize,
            // Arrays are padded to whole words.
            largest_array: device.max_mem_alloc_size()? as usize / 8 * 8,
            platform,
            vendor: device.vendor_id()?,
            slot: has("cl_khr_pci_bus_info")
                .then(|| device.pcibusinfokhr_intel())
                .transpose()?
                .map(|slot| [slot.pci_domain, slot.pci_bus, slot.pci_device]),
        };
        let barriers = (!facts.is_gpu() && is_pocl).then_some("-DONE_BARRIER");
        let options = [fence, warp_option, barriers].map(Option::unwrap_or_default).join(" ");
        let parameter_bytes = device.max_parameter_size()?;
        let finish_needs_marker = platform_name == "rusticl";
        Ok(Ok(Card {
            facts,
            device,
            identity,
            options,
            parameter_bytes,
            finish_needs_marker,
            context: OnceLock::new(),
        }))
    }

    pub(super) fn context(&self) -> Result<&Context> {
        CARDS.refuse_inherited()?;
        self.context.get_or_init(|| Context::new(self)).as_ref().map_err(Error::clone)
    }
}
