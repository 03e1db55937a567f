//! Finds the cards, and whether they can be used.

use super::{checked, context::Context, nvrtc, output};
use crate::{Error, ErrorKind, Result};
use cudarc::driver::sys::{self, CUdevice_attribute::*};
use granum_ir::legalise::Target;
use std::sync::{LazyLock, OnceLock};

/// Threads of a warp must be able to wait for each other, as they can since Volta.
const OLDEST_ARCHITECTURE: i32 = 70;

pub(crate) struct Card {
    pub name: String,
    pub(super) target: Target,
    /// As in `sm_90`.
    pub(super) architecture: i32,
    pub(super) memory_bytes: usize,
    device: sys::CUdevice,
    context: OnceLock<Result<Context>>,
}

/// The error says why there is none.
static CARDS: LazyLock<Result<Vec<Result<Card, String>>, String>> = LazyLock::new(|| {
    // SAFETY: loading the driver runs only its initialisers. cudarc would panic if it were absent.
    if !unsafe { sys::is_culib_present() } {
        return Err("no NVIDIA driver was found; install one for CUDA 12 or later".into());
    }
    // SAFETY: the driver is present, and writes the count.
    let count = unsafe { checked(sys::cuInit(0)).and_then(|()| output(|count| sys::cuDeviceGetCount(count))) };
    Ok((0..count.map_err(|error| error.to_string())?)
        .map(|number| Card::new(number).map_err(|error| error.to_string()))
        .collect())
});

/// The cards that the driver sees, whether or not they can be used.
pub(crate) fn device_count() -> usize {
    CARDS.as_ref().map_or(0, Vec::len)
}

pub(crate) fn probe(number: usize) -> Result<&'static Card> {
    let unavailable = |why: &String| Error::new(ErrorKind::Unavailable, format!("cuda:{number} is unavailable: {why}"));
    let cards = CARDS.as_ref().map_err(unavailable)?;
    let missing = || unavailable(&format!("the driver sees {} GPUs, which are numbered from 0", cards.len()));
    cards.get(number).ok_or_else(missing)?.as_ref().map_err(unavailable)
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
            let needs = format!("Granum needs sm_{OLDEST_ARCHITECTURE} or later, with memory pools");
            return Err(Error::new(ErrorKind::Unavailable, format!("it is sm_{architecture}, and {needs}")));
        }
        nvrtc::require(architecture)?;
        let target = Target {
            warp: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)? as usize,
            processors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            chip_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            watches_for_races: false,
        };
        let name = cudarc::driver::result::device::get_name(device)
            .or_else(|error| checked(error.0).map(|()| String::new()))?;
        // SAFETY: the device is valid, and the driver writes the size.
        let memory_bytes = unsafe { output(|bytes| sys::cuDeviceTotalMem_v2(bytes, device))? };
        Ok(Card { name, target, architecture, memory_bytes, device, context: OnceLock::new() })
    }

    pub(super) fn context(&self) -> Result<&Context> {
        self.context.get_or_init(|| Context::new(self.device)).as_ref().map_err(Error::clone)
    }
}
