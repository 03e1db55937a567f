//! The functions, constants and structures of `hip_runtime_api.h` that Granum uses, as ROCm 6 and 7 have them.

use crate::backend::gpu::Rtc;
use crate::backend::gpu::card::{status_error, unavailable};
use crate::error::{Error, Result};
use crate::loader::{Missing, Search, functions};
use granum_ir::print::Dialect;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;

pub(super) type Status = c_int;
/// A stream, an event, a module, a function or an address.
pub(super) type Handle = *mut c_void;

pub(super) const NO_DEVICE: Status = 100;
pub(super) const NOT_READY: Status = 600;
pub(super) const COPY_TO_DEVICE: c_uint = 1;
pub(super) const COPY_TO_HOST: c_uint = 2;
pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;
/// `hipHostMallocMapped | hipHostMallocCoherent`: kernels reach it at the host's address, past their caches.
pub(super) const HOST_MAPPED_COHERENT: c_uint = 0x2 | 0x4000_0000;
/// The option that lets hiprtc add floats atomically with one instruction.
pub(super) const HARDWARE_FLOAT_ATOMICS: &str = "-munsafe-fp-atomics";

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
    _has_watchdog: c_int,
    pub is_integrated: c_int,
    _textures: [u8; 184],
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

/// Newest first.
const NAMES: &[&str] = match cfg!(windows) {
    true => &["amdhip64_7.dll", "amdhip64_6.dll"],
    false => &["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"],
};

impl Runtime {
    pub fn find() -> Result<Runtime, Missing> {
        // Two runtimes in one process do not know each other's memory and streams, and MPI may have loaded one.
        let loaded = NAMES.iter().find(|name| Search::is_loaded(name));
        let found = SEARCH.find("the HIP runtime", loaded.map_or(NAMES, std::slice::from_ref), |library, _| {
            // SAFETY: the table follows the header. Older runtimes lack `hipGetDevicePropertiesR0600`.
            unsafe { Runtime::load(library, str::to_owned) }.ok_or("the HIP runtime is too old".into())
        });
        found.map_err(|why| why.advising(REMEDY))
    }

    /// The hiprtc of this runtime's release, since it may not load the code of another. `version` is as in 60342134 for
    /// ROCm 6.3, and `architecture` as in `gfx90a:sramecc+:xnack-`.
    pub fn compiler(&self, version: c_int, architecture: &str) -> Result<Rtc> {
        let major = version / 10_000_000;
        let minor = version / 100_000 % 100;
        let name =
            if cfg!(windows) { format!("hiprtc{major:02}{minor:02}.dll") } else { format!("libhiprtc.so.{major}") };
        let inside = self.hipRuntimeGetVersion as *const c_void;
        let found = SEARCH.find_beside(inside, "hiprtc", &[&name, "libhiprtc.so"], |library, _| {
            // SAFETY: the library has hiprtc's name.
            unsafe { Rtc::new(library, Dialect::Hip, architecture) }.ok_or("hiprtc is too old".into())
        });
        found.map_err(|why| unavailable(format!("{why}; {REMEDY}")))
    }

    pub fn checked(&self, status: Status) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.error(status)) }
    }

    #[cold]
    pub fn error(&self, status: Status) -> Error {
        // SAFETY: the runtime returns a constant text for any status.
        let name = unsafe { CStr::from_ptr((self.hipGetErrorName)(status)) };
        let text = format!("the HIP runtime failed with {} ({status})", name.to_string_lossy());
        status_error(status, text)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::gpu::card::{LAUNCH_TIMEOUT, OUT_OF_MEMORY};
    use crate::backend::gpu::compile_dump;

    fn compiler(architecture: &str) -> Rtc {
        let runtime = Runtime::find().unwrap();
        // SAFETY: the runtime writes the version.
        let version = unsafe { runtime.output(|version| (runtime.hipRuntimeGetVersion)(version)) };
        runtime.compiler(version.unwrap(), architecture).unwrap()
    }

    #[test]
    #[ignore = "needs the HIP runtime"]
    fn the_runtime_has_every_function_and_names_its_errors() {
        let runtime = Runtime::find().unwrap();
        for (status, name) in [
            (OUT_OF_MEMORY, "hipErrorOutOfMemory"),
            (NO_DEVICE, "hipErrorNoDevice"),
            (NOT_READY, "hipErrorNotReady"),
            (LAUNCH_TIMEOUT, "hipErrorLaunchTimeOut"),
        ] {
            assert!(runtime.error(status).to_string().contains(name), "{name}");
        }
    }

    #[test]
    #[ignore = "needs hiprtc"]
    fn an_atomic_addition_of_floats_is_one_instruction_only_with_the_option() {
        // The first word of `global_atomic_add_f32` or `_f64`, under a mask that keeps the encoding and the opcode.
        const MASK: u32 = 0xfdfc_0000;
        for (architecture, ty, opcode) in [("gfx90a", "f32", 77), ("gfx90a", "f64", 79), ("gfx1100", "f32", 86)] {
            let instruction = 0xdc00_0000 | opcode << 18;
            let kernel = format!("KERNEL(256, 1) add({ty}* x, {ty} y) {{ atomic_add(x + THREAD, y); }}");
            let source = format!("{}{kernel}", Dialect::Hip.prelude());
            let has_instruction = |options| {
                let code = compiler(architecture).compile_text(&source, false, options).unwrap();
                code.as_chunks().0.iter().any(|&word| u32::from_le_bytes(word) & MASK == instruction)
            };
            assert!(has_instruction(&[HARDWARE_FLOAT_ATOMICS]), "{ty} on {architecture}");
            assert!(!has_instruction(&[]), "{ty} on {architecture}");
        }
    }

    #[test]
    #[ignore = "needs hiprtc, and GRANUM_DUMP set to a folder of sources from a run on `check:64`"]
    fn hiprtc_compiles_the_dump_for_gfx90a() {
        compile_dump(&compiler("gfx90a:sramecc+:xnack-"), 64, &[HARDWARE_FLOAT_ATOMICS]);
    }

    #[test]
    #[ignore = "needs hiprtc, and GRANUM_DUMP set to a folder of sources from a run on `check`"]
    fn hiprtc_compiles_the_dump_for_gfx1100() {
        compile_dump(&compiler("gfx1100"), 32, &[HARDWARE_FLOAT_ATOMICS]);
    }
}
