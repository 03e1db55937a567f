//! The CUDA driver. A card may be `integrated`, or too old if it is `pascal`.

use crate::{Card, Handle, IS_NEW, MEMORY_BYTES, RELEASE, calloc, free, handle, name};
use std::cell::Cell;
use std::ffi::{c_char, c_int, c_uint};

const INVALID_VALUE: c_int = 1;
const INVALID_CONTEXT: c_int = 201;

thread_local! {
    static HAS_CONTEXT: Cell<bool> = const { Cell::new(false) };
    /// The handle of a graph's node is its number.
    static NODES: Cell<usize> = const { Cell::new(0) };
}

/// As `export`, for functions that need a context on the calling thread.
macro_rules! export_in_context {
    ($(fn $name:ident $parameters:tt $body:block)*) => {
        export! {$(
            fn $name $parameters {
                if !HAS_CONTEXT.get() {
                    return INVALID_CONTEXT;
                }
                $body
            }
        )*}
    };
}

fn cards() -> Vec<Card> {
    Card::all("STAND_IN_CUDA")
}

export! {
    fn cuInit(_: c_uint) {
        if cfg!(release = "stub") {
            return 34;
        } else if cards().is_empty() {
            return 100;
        }
    }
    fn cuDriverGetVersion(version: *mut c_int) { *version = if IS_NEW { 13000 } else { 12000 } }
    fn cuGetErrorName(status: c_int, name: *mut *const c_char) {
        *name = match status {
            100 => c"CUDA_ERROR_NO_DEVICE".as_ptr(),
            702 => c"CUDA_ERROR_LAUNCH_TIMEOUT".as_ptr(),
            803 => c"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH".as_ptr(),
            _ => return INVALID_VALUE,
        }
    }
    fn cuDeviceGetCount(count: *mut c_int) { *count = cards().len() as c_int }
    fn cuDeviceGet(device: *mut c_int, number: c_int) { *device = number }
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_uint, device: c_int) {
        let card = &cards()[device as usize];
        *value = match attribute {
            10 => 32, // WARP_SIZE
            16 => 4, // MULTIPROCESSOR_COUNT
            18 => card.is("integrated").into(),
            33 => device, // PCI_BUS_ID
            34 | 50 | 76 => 0, // PCI_DEVICE_ID, PCI_DOMAIN_ID, COMPUTE_CAPABILITY_MINOR
            75 => if card.is("pascal") { 6 } else { 9 }, // COMPUTE_CAPABILITY_MAJOR
            97 => 1 << 16, // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
            115 => 1, // MEMORY_POOLS_SUPPORTED
            _ => return INVALID_VALUE,
        }
    }
    fn cuDeviceGetName(name: *mut u8, _: c_int, _: c_int) {
        let text = format!("a card of the {RELEASE} driver\0");
        name.copy_from(text.as_ptr(), text.len())
    }
    fn cuDeviceTotalMem_v2(bytes: *mut usize, _: c_int) { *bytes = MEMORY_BYTES }
    fn cuDevicePrimaryCtxRetain(context: *mut usize, device: c_int) { *context = 1 + device as usize }
    fn cuCtxSetCurrent(context: Handle) { HAS_CONTEXT.set(!context.is_null()) }
}

export_in_context! {
    fn cuCtxSynchronize() {}
    fn cuMemGetInfo_v2(available: *mut usize, total: *mut usize) {
        *available = MEMORY_BYTES;
        *total = MEMORY_BYTES
    }
    fn cuMemPoolCreate(pool: *mut Handle, _: Handle) { *pool = handle() }
    fn cuMemPoolGetAttribute(_: Handle, _: c_uint, value: *mut u64) { *value = 0 }
    fn cuMemPoolSetAttribute(_: Handle, _: c_uint, _: Handle) {}
    fn cuMemPoolTrimTo(_: Handle, _: usize) {}
    fn cuMemAllocFromPoolAsync(address: *mut Handle, bytes: usize, _: Handle, _: Handle) { *address = calloc(bytes, 1) }
    fn cuMemFreeAsync(address: Handle, _: Handle) { free(address) }
    fn cuMemAlloc_v2(address: *mut Handle, bytes: usize) {
        *address = calloc(bytes, 1);
        println!("driver: cuMemAlloc gives {:p}", *address)
    }
    fn cuMemFree_v2(address: Handle) {
        println!("driver: cuMemFree takes {address:p}");
        free(address)
    }
    fn cuMemHostAlloc(start: *mut Handle, bytes: usize, _: c_uint) { *start = calloc(bytes, 1) }
    fn cuMemFreeHost(start: Handle) { free(start) }
    fn cuMemsetD8Async(address: *mut u8, value: u8, bytes: usize, _: Handle) { address.write_bytes(value, bytes) }
    fn cuMemcpyHtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize, _: Handle) { to.copy_from(from, bytes) }
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: *const u8, bytes: usize, _: Handle) { to.copy_from(from, bytes) }
    fn cuStreamCreate(stream: *mut Handle, _: c_uint) { *stream = handle() }
    fn cuStreamGetCtx(_: Handle, context: *mut usize) { *context = 1 }
    fn cuStreamSynchronize(stream: Handle) { println!("driver: the host waits for {}", name(stream)) }
    fn cuStreamWaitEvent(stream: Handle, event: Handle, _: c_uint) {
        println!("driver: {} waits for {}", name(stream), name(event))
    }
    fn cuStreamDestroy_v2(stream: Handle) { println!("driver: {} is destroyed", name(stream)) }
    fn cuEventCreate(event: *mut Handle, _: c_uint) { *event = handle() }
    fn cuEventRecord(_: Handle, stream: Handle) { println!("driver: an event marks {}", name(stream)) }
    fn cuEventQuery(_: Handle) {}
    fn cuEventSynchronize(_: Handle) {}
    fn cuEventElapsedTime(milliseconds: *mut f32, _: Handle, _: Handle) { *milliseconds = 1000.0 }
    fn cuEventDestroy_v2(_: Handle) {}
    fn cuModuleLoadData(module: *mut Handle, _: Handle) { *module = handle() }
    fn cuModuleGetFunction(function: *mut Handle, _: Handle, _: *const c_char) { *function = handle() }
    fn cuFuncSetAttribute(_: Handle, _: c_uint, _: c_int) {}
    fn cuLaunchKernel(
        _: Handle, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint,
        stream: Handle, _: Handle, _: Handle
    ) {
        println!("driver: a kernel runs on {}", name(stream))
    }
    fn cuGraphCreate(graph: *mut Handle, _: c_uint) { *graph = handle() }
    fn cuGraphAddKernelNode_v2(node: *mut usize, _: Handle, before: *const usize, count: usize, _: Handle) {
        *node = NODES.replace(NODES.get() + 1);
        println!("driver: node {} waits for {:?}", *node, std::slice::from_raw_parts(before, count))
    }
    fn cuGraphInstantiateWithFlags(instance: *mut Handle, _: Handle, _: u64) { *instance = handle() }
    fn cuGraphDestroy(_: Handle) {}
    fn cuGraphLaunch(_: Handle, _: Handle) { println!("driver: a graph runs") }
    fn cuGraphExecDestroy(_: Handle) {}
}

#[cfg(release = "new")]
export_in_context! {
    fn cuEventElapsedTime_v2(milliseconds: *mut f32, _: Handle, _: Handle) { *milliseconds = 2000.0 }
}
