//! The functions, constants and structures of `cuda.h` that Granum uses. Every driver since CUDA 12.0 has them.

use crate::backend::gpu::card::status_error;
use crate::error::{Error, Result};
use crate::loader::{Missing, Search, functions};
use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::ptr::null;

/// A `CUresult`. It is no enum, because each new driver may add values.
pub(super) type Status = c_int;
/// A context, a pool, a stream, an event, a module, a function, a graph or one of its nodes.
pub(super) type Handle = *mut c_void;

pub(super) const NOT_INITIALIZED: Status = 3;
pub(super) const STUB_LIBRARY: Status = 34;
pub(super) const NO_DEVICE: Status = 100;
pub(super) const NOT_READY: Status = 600;
pub(super) const SYSTEM_DRIVER_MISMATCH: Status = 803;

pub(super) const STREAM_NON_BLOCKING: c_uint = 1;
pub(super) const EVENT_DISABLE_TIMING: c_uint = 2;
pub(super) const HOST_ALLOC_DEVICE_MAP: c_uint = 2;
pub(super) const FUNCTION_MAX_DYNAMIC_SHARED_BYTES: c_uint = 8;

/// `CUdevice_attribute`.
#[repr(u32)]
pub(super) enum Attribute {
    WarpSize = 10,
    MultiprocessorCount = 16,
    Integrated = 18,
    PciBus = 33,
    PciDevice = 34,
    PciDomain = 50,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    MaxSharedMemoryPerBlockOptIn = 97,
    MemoryPoolsSupported = 115,
}

/// `CUmemPool_attribute`. Each of these has 64 bits.
#[repr(u32)]
pub(super) enum PoolAttribute {
    ReleaseThreshold = 4,
    ReservedBytes = 5,
    UsedBytes = 7,
}

/// `CUmemPoolProps`. Zeroes are the defaults of the fields that later versions have carved from `reserved`.
#[repr(C)]
pub(super) struct PoolProperties {
    allocation_type: c_uint,
    handle_types: c_uint,
    location_type: c_uint,
    device: c_int,
    security_attributes: usize,
    reserved: [u8; 64],
}

impl PoolProperties {
    const ALLOCATION_PINNED: c_uint = 1;
    const LOCATION_DEVICE: c_uint = 1;

    pub fn on(device: c_int) -> PoolProperties {
        PoolProperties {
            allocation_type: Self::ALLOCATION_PINNED,
            handle_types: 0,
            location_type: Self::LOCATION_DEVICE,
            device,
            security_attributes: 0,
            reserved: [0; _],
        }
    }
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
pub(super) struct KernelNode {
    pub function: Handle,
    pub blocks: [c_uint; 3],
    pub threads: [c_uint; 3],
    pub chip_bytes: c_uint,
    pub parameters: *mut *mut c_void,
    pub extra: *mut *mut c_void,
    pub kernel: Handle,
    pub context: Handle,
}

functions! {
    struct Api {
        fn cuInit(flags: c_uint) -> Status;
        fn cuDriverGetVersion(version: *mut c_int) -> Status;
        fn cuGetErrorName(status: Status, name: *mut *const c_char) -> Status;
        fn cuDeviceGetCount(count: *mut c_int) -> Status;
        fn cuDeviceGet(device: *mut c_int, number: c_int) -> Status;
        fn cuDeviceGetAttribute(value: *mut c_int, attribute: Attribute, device: c_int) -> Status;
        fn cuDeviceGetName(name: *mut c_char, capacity: c_int, device: c_int) -> Status;
        fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int) -> Status;
        fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int) -> Status;
        fn cuCtxSetCurrent(context: Handle) -> Status;
        fn cuCtxSynchronize() -> Status;
        fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize) -> Status;
        fn cuMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties) -> Status;
        fn cuMemPoolGetAttribute(pool: Handle, attribute: PoolAttribute, value: *mut c_void) -> Status;
        fn cuMemPoolSetAttribute(pool: Handle, attribute: PoolAttribute, value: *mut c_void) -> Status;
        fn cuMemPoolTrimTo(pool: Handle, bytes: usize) -> Status;
        fn cuMemAllocFromPoolAsync(address: *mut u64, bytes: usize, pool: Handle, stream: Handle) -> Status;
        fn cuMemFreeAsync(address: u64, stream: Handle) -> Status;
        fn cuMemAlloc_v2(address: *mut u64, bytes: usize) -> Status;
        fn cuMemFree_v2(address: u64) -> Status;
        fn cuMemHostAlloc(start: *mut *mut c_void, bytes: usize, flags: c_uint) -> Status;
        fn cuMemFreeHost(start: *mut c_void) -> Status;
        fn cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: Handle) -> Status;
        fn cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Handle) -> Status;
        fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: Handle) -> Status;
        fn cuStreamCreate(stream: *mut Handle, flags: c_uint) -> Status;
        fn cuStreamGetCtx(stream: Handle, context: *mut Handle) -> Status;
        fn cuStreamSynchronize(stream: Handle) -> Status;
        fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) -> Status;
        fn cuStreamDestroy_v2(stream: Handle) -> Status;
        fn cuEventCreate(event: *mut Handle, flags: c_uint) -> Status;
        fn cuEventRecord(event: Handle, stream: Handle) -> Status;
        fn cuEventQuery(event: Handle) -> Status;
        fn cuEventSynchronize(event: Handle) -> Status;
        fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle, stop: Handle) -> Status;
        fn cuEventDestroy_v2(event: Handle) -> Status;
        fn cuModuleLoadData(module: *mut Handle, code: *const c_void) -> Status;
        fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) -> Status;
        fn cuFuncSetAttribute(function: Handle, attribute: c_uint, value: c_int) -> Status;
        fn cuLaunchKernel(
            function: Handle, blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint,
            threads_x: c_uint, threads_y: c_uint, threads_z: c_uint,
            chip_bytes: c_uint, stream: Handle, parameters: *mut *mut c_void, extra: *mut *mut c_void
        ) -> Status;
        fn cuGraphCreate(graph: *mut Handle, flags: c_uint) -> Status;
        fn cuGraphAddKernelNode_v2(
            node: *mut Handle, graph: Handle, before: *const Handle, count: usize, kernel: *const KernelNode
        ) -> Status;
        fn cuGraphInstantiateWithFlags(instance: *mut Handle, graph: Handle, flags: u64) -> Status;
        fn cuGraphDestroy(graph: Handle) -> Status;
        fn cuGraphLaunch(instance: Handle, stream: Handle) -> Status;
        fn cuGraphExecDestroy(instance: Handle) -> Status;
    }
}

/// A driver installs the first name. The last is for linking, and in a toolkit's `stubs` folder it starts nothing.
const NAMES: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

impl Api {
    pub fn find() -> Result<Api, Missing> {
        let remedy = "install a driver for CUDA 12 or later";
        let library = Search::in_loader_path("the NVIDIA driver", NAMES).map_err(|why| why.advising(remedy))?;
        // SAFETY: the table follows the header.
        let api = unsafe { Api::load(library, |name| symbol(library, name)) };
        api.ok_or_else(|| Missing::Broken("the NVIDIA driver is too old".into()).advising(remedy))
    }

    #[inline]
    pub fn checked(&self, status: Status) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.error(status)) }
    }

    #[cold]
    pub fn error(&self, status: Status) -> Error {
        let mut name = null();
        // SAFETY: the driver points `name` at a constant text if it knows the status.
        let name = unsafe { ((self.cuGetErrorName)(status, &mut name) == 0).then(|| CStr::from_ptr(name)) };
        let text = match name {
            Some(name) => format!("the CUDA driver failed with {} ({status})", name.to_string_lossy()),
            None => format!("the CUDA driver failed with error {status}"),
        };
        status_error(status, text)
    }

    /// What a call writes through its first parameter.
    ///
    /// # Safety
    /// `call` must write a value if it succeeds.
    pub unsafe fn output<T>(&self, call: impl FnOnce(*mut T) -> Status) -> Result<T> {
        let mut value = MaybeUninit::uninit();
        // SAFETY: as the caller promises.
        self.checked(call(value.as_mut_ptr())).map(|()| unsafe { value.assume_init() })
    }
}

/// CUDA 12.8 added a second `cuEventElapsedTime` with the same parameters, which is the one that its header names.
fn symbol(library: &Library, name: &str) -> String {
    const ELAPSED_TIME: &str = "cuEventElapsedTime_v2";
    // SAFETY: the symbol is only looked up.
    let is_replaced = name == "cuEventElapsedTime" && unsafe { library.get::<Handle>(ELAPSED_TIME) }.is_ok();
    if is_replaced { ELAPSED_TIME } else { name }.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::gpu::card::{LAUNCH_TIMEOUT, OUT_OF_MEMORY};
    use cudarc::driver::sys::{
        self, CUdevice_attribute::*, CUfunction_attribute::*, CUmemPool_attribute::*, CUresult::*,
    };
    use std::mem::offset_of;

    /// cudarc's bindings are generated from `cuda.h`.
    #[test]
    fn constants_and_layouts_are_those_of_the_header() {
        macro_rules! assert_same {
            ($($ours:expr => $theirs:expr,)*) => { $(assert_eq!($ours as u64, $theirs as u64, stringify!($ours));)* };
        }
        assert_same! {
            OUT_OF_MEMORY => CUDA_ERROR_OUT_OF_MEMORY,
            NOT_INITIALIZED => CUDA_ERROR_NOT_INITIALIZED,
            STUB_LIBRARY => CUDA_ERROR_STUB_LIBRARY,
            NO_DEVICE => CUDA_ERROR_NO_DEVICE,
            NOT_READY => CUDA_ERROR_NOT_READY,
            LAUNCH_TIMEOUT => CUDA_ERROR_LAUNCH_TIMEOUT,
            SYSTEM_DRIVER_MISMATCH => CUDA_ERROR_SYSTEM_DRIVER_MISMATCH,
            STREAM_NON_BLOCKING => sys::CUstream_flags::CU_STREAM_NON_BLOCKING,
            EVENT_DISABLE_TIMING => sys::CUevent_flags::CU_EVENT_DISABLE_TIMING,
            HOST_ALLOC_DEVICE_MAP => sys::CU_MEMHOSTALLOC_DEVICEMAP,
            FUNCTION_MAX_DYNAMIC_SHARED_BYTES => CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            Attribute::WarpSize => CU_DEVICE_ATTRIBUTE_WARP_SIZE,
            Attribute::MultiprocessorCount => CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            Attribute::Integrated => CU_DEVICE_ATTRIBUTE_INTEGRATED,
            Attribute::PciBus => CU_DEVICE_ATTRIBUTE_PCI_BUS_ID,
            Attribute::PciDevice => CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID,
            Attribute::PciDomain => CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID,
            Attribute::ComputeCapabilityMajor => CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            Attribute::ComputeCapabilityMinor => CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            Attribute::MaxSharedMemoryPerBlockOptIn => CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            Attribute::MemoryPoolsSupported => CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
            PoolAttribute::ReleaseThreshold => CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
            PoolAttribute::ReservedBytes => CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
            PoolAttribute::UsedBytes => CU_MEMPOOL_ATTR_USED_MEM_CURRENT,
            PoolProperties::ALLOCATION_PINNED => sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            PoolProperties::LOCATION_DEVICE => sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
            size_of::<PoolProperties>() => size_of::<sys::CUmemPoolProps>(),
            offset_of!(PoolProperties, allocation_type) => offset_of!(sys::CUmemPoolProps, allocType),
            offset_of!(PoolProperties, location_type) => offset_of!(sys::CUmemPoolProps, location.type_),
            offset_of!(PoolProperties, device) => offset_of!(sys::CUmemPoolProps, location.id),
            size_of::<KernelNode>() => size_of::<sys::CUDA_KERNEL_NODE_PARAMS>(),
            offset_of!(KernelNode, function) => offset_of!(sys::CUDA_KERNEL_NODE_PARAMS, func),
            offset_of!(KernelNode, blocks) => offset_of!(sys::CUDA_KERNEL_NODE_PARAMS, gridDimX),
            offset_of!(KernelNode, threads) => offset_of!(sys::CUDA_KERNEL_NODE_PARAMS, blockDimX),
            offset_of!(KernelNode, chip_bytes) => offset_of!(sys::CUDA_KERNEL_NODE_PARAMS, sharedMemBytes),
            offset_of!(KernelNode, parameters) => offset_of!(sys::CUDA_KERNEL_NODE_PARAMS, kernelParams),
        }
    }
}
