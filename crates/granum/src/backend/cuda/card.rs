//! Finds the cards, and whether they can be used.

use super::api::{self, Api, Attribute, Status};
use super::{context::Context, nvrtc};
use crate::backend::gpu::Rtc;
use crate::backend::gpu::card::{Cards, Class, Facts, Found, NVIDIA, unavailable};
use crate::error::{Error, Result};
use crate::loader::Missing;
use granum_ir::legalise::{MAX_THREADS, Target};
use std::ffi::{CStr, c_int};
use std::sync::OnceLock;

/// Threads of a warp must be able to wait for each other, as they can since Volta.
const OLDEST_ARCHITECTURE: i32 = 70;

pub(crate) struct Card {
    pub(super) facts: Facts,
    pub(super) compiler: Rtc,
    /// As in 13000 for CUDA 13.0.
    pub(super) driver_version: i32,
    api: &'static Api,
    device: c_int,
    context: OnceLock<Result<Context>>,
}

pub(crate) static CARDS: Cards<Card> = Cards::new("cuda", find);

fn find() -> Found<Card> {
    let api = &*Box::leak(Box::new(Api::find()?));
    let mut count = 0;
    // SAFETY: the driver starts, and then writes the count.
    let status = unsafe {
        match (api.cuInit)(0) {
            0 => (api.cuDeviceGetCount)(&mut count),
            failure => failure,
        }
    };
    if status != 0 {
        return Err(failed_start(api, status));
    }
    Ok((0..count).map(|number| Card::new(api, number)).collect())
}

fn failed_start(api: &Api, status: Status) -> Missing {
    let problem = api.error(status).to_string();
    let remedy = match status {
        api::NO_DEVICE => "see that `nvidia-smi` shows a GPU, and that CUDA_VISIBLE_DEVICES does not hide it",
        api::STUB_LIBRARY => "this is the toolkit's stub, so install a driver or take `stubs` out of LD_LIBRARY_PATH",
        api::SYSTEM_DRIVER_MISMATCH => {
            "its library and its kernel module differ, so reboot, or take `compat` out of LD_LIBRARY_PATH"
        }
        api::NOT_INITIALIZED => "see that `nvidia-smi` shows a GPU, and that no parent used CUDA before it forked",
        _ => "see that `nvidia-smi` shows a GPU",
    };
    if status == api::NO_DEVICE { Missing::Absent(problem) } else { Missing::Broken(problem) }.advising(remedy)
}

impl AsRef<Facts> for Card {
    fn as_ref(&self) -> &Facts {
        &self.facts
    }
}

impl Card {
    fn new(api: &'static Api, number: c_int) -> Result<Card> {
        // SAFETY: the driver is initialised, and writes the device.
        let device = unsafe { api.output(|device| (api.cuDeviceGet)(device, number))? };
        // SAFETY: the device is valid, and the driver writes the value.
        let get = |attribute| unsafe { api.output(|value| (api.cuDeviceGetAttribute)(value, attribute, device)) };
        let architecture = 10 * get(Attribute::ComputeCapabilityMajor)? + get(Attribute::ComputeCapabilityMinor)?;
        if architecture < OLDEST_ARCHITECTURE || get(Attribute::MemoryPoolsSupported)? == 0 {
            let needs = format!("CUDA needs sm_{OLDEST_ARCHITECTURE} or later, with memory pools; use OpenCL");
            return Err(unavailable(format!("it is sm_{architecture}, and {needs}")));
        }
        // SAFETY: the driver writes the version.
        let driver_version = unsafe { api.output(|version| (api.cuDriverGetVersion)(version))? };
        let compiler = nvrtc::find(architecture, driver_version / 1000)?;
        let target = Target {
            warp: get(Attribute::WarpSize)? as usize,
            processors: get(Attribute::MultiprocessorCount)? as usize,
            most_threads: MAX_THREADS,
            chip_bytes: get(Attribute::MaxSharedMemoryPerBlockOptIn)? as usize,
            local_bytes: usize::MAX,
            adds_floats: true,
            is_fair: true,
            always_votes: false,
            lacks: &[],
            watches_for_races: false,
        };
        let mut name = [0u8; 256];
        // SAFETY: the device is valid, and the driver writes no more than the capacity.
        api.checked(unsafe { (api.cuDeviceGetName)(name.as_mut_ptr().cast(), name.len() as c_int, device) })?;
        // SAFETY: the device is valid, and the driver writes the size.
        let memory_bytes = unsafe { api.output(|bytes| (api.cuDeviceTotalMem_v2)(bytes, device))? };
        let slot = [get(Attribute::PciDomain)?, get(Attribute::PciBus)?, get(Attribute::PciDevice)?];
        let facts = Facts {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            class: if get(Attribute::Integrated)? == 0 { Class::Discrete } else { Class::Integrated },
            target,
            memory_bytes,
            largest_array: memory_bytes,
            platform: 0,
            vendor: NVIDIA,
            slot: Some(slot.map(i32::cast_unsigned)),
        };
        Ok(Card { facts, compiler, driver_version, api, device, context: OnceLock::new() })
    }

    pub(super) fn context(&self) -> Result<&Context> {
        CARDS.refuse_inherited()?;
        self.context.get_or_init(|| Context::new(self.api, self.device)).as_ref().map_err(Error::clone)
    }
}
