//! The HIP runtime. A card may be `integrated`.

use crate::{Card, Handle, IS_NEW, MEMORY_BYTES, RELEASE, calloc, free, handle, name};
use std::ffi::{CStr, CString, c_char, c_int, c_uint};

fn cards() -> Vec<Card> {
    Card::all("STAND_IN_HIP")
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(status: c_int) -> *const c_char {
    if status == 100 { c"hipErrorNoDevice" } else { c"hipErrorUnknown" }.as_ptr()
}

export! {
    fn hipRuntimeGetVersion(version: *mut c_int) { *version = if IS_NEW { 70051831 } else { 60342134 } }
    fn hipGetDeviceCount(count: *mut c_int) {
        *count = cards().len() as c_int;
        if *count == 0 {
            return 100;
        }
    }
    fn hipGetDevicePropertiesR0600(properties: *mut u8, device: c_int) {
        let put = |offset: usize, bytes: &[u8]| properties.add(offset).copy_from(bytes.as_ptr(), bytes.len());
        put(0, format!("a card of the {RELEASE} runtime\0").as_bytes());
        put(288, &MEMORY_BYTES.to_ne_bytes()); // totalGlobalMem
        put(296, &65536usize.to_ne_bytes()); // sharedMemPerBlock
        put(308, &64i32.to_ne_bytes()); // warpSize
        put(320, &1024i32.to_ne_bytes()); // maxThreadsPerBlock
        put(388, &4i32.to_ne_bytes()); // multiProcessorCount
        put(396, &i32::from(cards()[device as usize].is("integrated")).to_ne_bytes());
        put(584, &device.to_ne_bytes()); // pciBusID
        put(1160, b"gfx90a\0")
    }
    fn hipSetDevice(_: c_int) {}
    fn hipDeviceSynchronize() {}
    fn hipMalloc(address: *mut Handle, bytes: usize) { *address = calloc(bytes, 1) }
    fn hipFree(address: Handle) { free(address) }
    fn hipHostMalloc(address: *mut Handle, bytes: usize, _: c_uint) { *address = calloc(bytes, 1) }
    fn hipHostFree(address: Handle) { free(address) }
    fn hipMemsetAsync(address: *mut u8, value: c_int, bytes: usize, _: Handle) {
        address.write_bytes(value as u8, bytes)
    }
    fn hipMemcpyAsync(to: *mut u8, from: *const u8, bytes: usize, _: c_uint, _: Handle) { to.copy_from(from, bytes) }
    fn hipStreamCreateWithFlags(stream: *mut Handle, _: c_uint) { *stream = handle() }
    fn hipStreamSynchronize(stream: Handle) { println!("driver: the host waits for {}", name(stream)) }
    fn hipStreamWaitEvent(stream: Handle, event: Handle, _: c_uint) {
        println!("driver: {} waits for {}", name(stream), name(event))
    }
    fn hipStreamDestroy(stream: Handle) { println!("driver: {} is destroyed", name(stream)) }
    fn hipEventCreateWithFlags(event: *mut Handle, _: c_uint) { *event = handle() }
    fn hipEventRecord(_: Handle, stream: Handle) { println!("driver: an event marks {}", name(stream)) }
    fn hipEventQuery(_: Handle) {}
    fn hipEventSynchronize(_: Handle) {}
    fn hipEventElapsedTime(milliseconds: *mut f32, _: Handle, _: Handle) { *milliseconds = 1000.0 }
    fn hipEventDestroy(_: Handle) {}
    fn hipModuleLoadData(module: *mut *const c_char, code: *const c_char) {
        *module = CString::from(CStr::from_ptr(code)).into_raw()
    }
    fn hipModuleGetFunction(function: *mut Handle, module: Handle, _: *const c_char) { *function = module }
    fn hipModuleLaunchKernel(
        code: *const c_char, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint,
        stream: Handle, _: Handle, _: Handle
    ) {
        println!("driver: a kernel runs on {}", name(stream));
        println!("driver: its code is {:?}", CStr::from_ptr(code))
    }
}
