//! The functions, constants and structures of `hip_runtime_api.h` that Granum uses, as ROCm 6 and 7 have them.

use crate::backend::gpu::{Rtc, Search, card::unavailable, functions};
use crate::{Error, ErrorKind, Result};
use granum_ir::print::Dialect;
use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;

pub(super) type Status = c_int;
/// A stream, an event, a module, a function or an address.
pub(super) type Handle = *mut c_void;

const OUT_OF_MEMORY: Status = 2;
pub(super) const NOT_READY: Status = 600;
pub(super) const COPY_TO_DEVICE: c_uint = 1;
pub(super) const COPY_TO_HOST: c_uint = 2;
pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;
/// `hipHostMallocMapped | hipHostMallocCoherent`: kernels reach it at the host's address, past their caches.
pub(super) const HOST_MAPPED_COHERENT: c_uint = 0x2 | 0x4000_0000;

/// `hipDeviceProp_tR0600`, whose layout is fixed by the version in its name.
#[repr(C)]
pub(super) struct Properties {
    pub name: [u8; 256],
    _identity: [u8; 32],
    pub memory_bytes: usize,
    pub chip_bytes: usize,
    _registers: c_int,
    pub warp: c_int,
    _pitch: usize,
    pub most_threads: c_int,
    _grids: [u8; 64],
    pub processors: c_int,
    _textures: [u8; 192],
    pub bus: c_uint,
    pub device: c_uint,
    pub domain: c_uint,
    _features: [u8; 564],
    pub architecture: [u8; 256],
    _rest: [u8; 56],
}

#[cfg(target_pointer_width = "64")]
const _: () = {
    use std::mem::offset_of;
    assert!(offset_of!(Properties, processors) == 388 && offset_of!(Properties, bus) == 584);
    assert!(offset_of!(Properties, architecture) == 1160 && size_of::<Properties>() == 1472);
};

functions! {
    struct Runtime {
        fn hipRuntimeGetVersion(version: *mut c_int) -> Status;
        fn hipGetErrorName(status: Status) -> *const c_char;
        fn hipGetDeviceCount(count: *mut c_int) -> Status;
        fn hipGetDevicePropertiesR0600(properties: *mut Properties, device: c_int) -> Status;
        fn hipSetDevice(device: c_int) -> Status;
        fn hipDeviceSynchronize() -> Status;
        fn hipMalloc(address: *mut Handle, bytes: usize) -> Status;
        fn hipFree(address: Handle) -> Status;
        fn hipHostMalloc(address: *mut Handle, bytes: usize, flags: c_uint) -> Status;
        fn hipHostFree(address: Handle) -> Status;
        fn hipMemsetAsync(address: Handle, value: c_int, bytes: usize, stream: Handle) -> Status;
        fn hipMemcpyAsync(to: Handle, from: *const c_void, bytes: usize, kind: c_uint, stream: Handle) -> Status;
        fn hipStreamCreateWithFlags(stream: *mut Handle, flags: c_uint) -> Status;
        fn hipStreamSynchronize(stream: Handle) -> Status;
        fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> Status;
        fn hipStreamDestroy(stream: Handle) -> Status;
        fn hipEventCreateWithFlags(event: *mut Handle, flags: c_uint) -> Status;
        fn hipEventRecord(event: Handle, stream: Handle) -> Status;
        fn hipEventQuery(event: Handle) -> Status;
        fn hipEventSynchronize(event: Handle) -> Status;
        fn hipEventElapsedTime(milliseconds: *mut f32, start: Handle, stop: Handle) -> Status;
        fn hipEventDestroy(event: Handle) -> Status;
        fn hipModuleLoadData(module: *mut Handle, code: *const c_void) -> Status;
        fn hipModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> Status;
        fn hipModuleLaunchKernel(
            function: Handle, blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint,
            threads_x: c_uint, threads_y: c_uint, threads_z: c_uint,
            chip_bytes: c_uint, stream: Handle, parameters: *mut Handle, extra: *mut Handle
        ) -> Status;
    }
}

const SEARCH: Search =
    Search { variables: &["ROCM_PATH", "HIP_PATH"], usual_root: "/opt/rocm", packages: &["_rocm_sdk_core"] };
const REMEDY: &str = "for an AMD GPU install ROCm 6 or later, and set ROCM_PATH if it is not in /opt/rocm";

/// `load` gives `None` if a function is missing.
fn find<T>(what: &str, names: &[&str], load: impl Fn(&'static Library) -> Option<T>) -> Result<T> {
    let found = SEARCH.find(what, names, |library, _| load(library).ok_or_else(|| format!("{what} is too old")));
    found.map_err(|problem| unavailable(format!("{problem}; {REMEDY}")))
}

impl Runtime {
    pub fn find() -> Result<Runtime> {
        let names = ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"];
        // SAFETY: the table follows the header. Older runtimes lack the function that names its structure's version.
        find("the HIP runtime", &names, |library| unsafe { Runtime::load(library, str::to_owned) })
    }

    pub fn checked(&self, status: Status) -> Result<()> {
        let kind = match status {
            0 => return Ok(()),
            OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            _ => ErrorKind::Driver,
        };
        // SAFETY: the runtime returns a constant text for any status.
        let name = unsafe { CStr::from_ptr((self.hipGetErrorName)(status)) };
        Err(Error::new(kind, format!("the HIP runtime failed with {}", name.to_string_lossy())))
    }

    /// What a call writes through its first parameter.
    ///
    /// # Safety
    /// Zeroes must be a valid `T`.
    pub unsafe fn output<T>(&self, call: impl FnOnce(*mut T) -> Status) -> Result<T> {
        let mut value = MaybeUninit::zeroed();
        // SAFETY: as the caller promises.
        self.checked(call(value.as_mut_ptr())).map(|()| unsafe { value.assume_init() })
    }
}

/// `architecture` is as in `gfx90a:sramecc+:xnack-`.
pub(super) fn compiler(architecture: &str) -> Result<Rtc> {
    let names = ["libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so"];
    // SAFETY: the library has hiprtc's name.
    find("hiprtc", &names, |library| unsafe { Rtc::new(library, Dialect::Hip, architecture) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::gpu::compile_dump;

    #[test]
    #[ignore = "needs the HIP runtime"]
    fn the_runtime_has_every_function_and_names_its_errors() {
        let runtime = Runtime::find().unwrap();
        for (status, name) in [(OUT_OF_MEMORY, "hipErrorOutOfMemory"), (NOT_READY, "hipErrorNotReady")] {
            assert!(runtime.checked(status).unwrap_err().to_string().ends_with(name));
        }
    }

    #[test]
    #[ignore = "needs hiprtc, and GRANUM_DUMP set to a folder of sources from a run on `check:64`"]
    fn hiprtc_compiles_the_dump_for_gfx90a() {
        compile_dump(&compiler("gfx90a:sramecc+:xnack-").unwrap(), 64);
    }

    #[test]
    #[ignore = "needs hiprtc, and GRANUM_DUMP set to a folder of sources from a run on `check`"]
    fn hiprtc_compiles_the_dump_for_gfx1100() {
        compile_dump(&compiler("gfx1100").unwrap(), 32);
    }
}
