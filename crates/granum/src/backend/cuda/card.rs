//! Finds the cards, and whether they can be used.

use super::{checked, context::Context, nvrtc, output};
use crate::backend::gpu::Rtc;
use crate::backend::gpu::card::{Cards, Facts, NVIDIA, unavailable};
use crate::{Error, Result};
use cudarc::driver::sys::{self, CUdevice_attribute::*};
use granum_ir::legalise::{MAX_THREADS, Target};
use std::sync::{LazyLock, OnceLock};

/// Threads of a warp must be able to wait for each other, as they can since Volta.
const OLDEST_ARCHITECTURE: i32 = 70;

pub(crate) struct Card {
    pub(super) facts: Facts,
    pub(super) compiler: Rtc,
    /// As in 13000 for CUDA 13.0.
    pub(super) driver_version: i32,
    device: sys::CUdevice,
    context: OnceLock<Result<Context>>,
}

pub(crate) static CARDS: LazyLock<Cards<Card>> = LazyLock::new(|| Cards::new("cuda", find()));

fn find() -> Result<Vec<Result<Card>>> {
    // SAFETY: loading the driver runs only its initialisers. cudarc would panic if it were absent.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable("no NVIDIA driver was found; install one for CUDA 12 or later"));
    }
    // SAFETY: the driver is present, and writes the count.
    let count = unsafe { checked(sys::cuInit(0)).and_then(|()| output(|count| sys::cuDeviceGetCount(count))) };
    let count = count.map_err(|error| unavailable(format!("{error}; see that `nvidia-smi` shows a GPU")))?;
    Ok((0..count).map(Card::new).collect())
}

impl AsRef<Facts> for Card {
    fn as_ref(&self) -> &Facts {
        &self.facts
    }
}

impl Card {
    fn new(number: i32) -> Result<Card> {
        // SAFETY: the driver is initialised, and writes the device.
        let device = unsafe { output(|device| sys::cuDeviceGet(device, number))? };
        // SAFETY: the device is valid, and the driver writes the value.
        let get = |attribute| unsafe { output(|value| sys::cuDeviceGetAttribute(value, attribute, device)) };
        let architecture = 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if architecture < OLDEST_ARCHITECTURE || get(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
            let needs = format!("CUDA needs sm_{OLDEST_ARCHITECTURE} or later, with memory pools; use OpenCL");
            return Err(unavailable(format!("it is sm_{architecture}, and {needs}")));
        }
        // SAFETY: the driver writes the version.
        let driver_version = unsafe { output(|version| sys::cuDriverGetVersion(version))? };
        let compiler = nvrtc::find(architecture, driver_version / 1000)?;
        let target = Target {
            warp: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)? as usize,
            processors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            most_threads: MAX_THREADS,
            chip_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            local_bytes: usize::MAX,
            adds_floats: true,
            is_fair: true,
            lacks: &[],
            watches_for_races: false,
        };
        let name = cudarc::driver::result::device::get_name(device)
            .or_else(|error| checked(error.0).map(|()| String::new()))?;
        // SAFETY: the device is valid, and the driver writes the size.
        let memory_bytes = unsafe { output(|bytes| sys::cuDeviceTotalMem_v2(bytes, device))? };
        let slot = [
            get(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
            get(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
            get(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
        ];
        let (slot, largest_array) = (Some(slot.map(i32::cast_unsigned)), memory_bytes);
        let facts = Facts { name, is_gpu: true, target, memory_bytes, largest_array, vendor: NVIDIA, slot };
        Ok(Card { facts, compiler, driver_version, device, context: OnceLock::new() })
    }

    pub(super) fn context(&self) -> Result<&Context> {
        self.context.get_or_init(|| Context::new(self.device)).as_ref().map_err(Error::clone)
    }
}
