//! The OpenCL loader with two platforms, and no compiler.
//!
//! A card is a discrete GPU of the first platform, unless it has `platform=1` or is `integrated` or a `cpu`. It may
//! have `no-f64`, `no-fence`, `vendor=ID`, `bus=NUMBER` and `largest=BYTES`. If the first is `rusticl`, the driver has
//! that name, and its fault: `clFinish` does not wait for work that has been flushed.

use crate::{Card, Handle, MEMORY_BYTES, calloc, free, handle};
use std::ffi::{c_int, c_uint};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const DEVICE_NOT_FOUND: c_int = -1;
const INVALID_VALUE: c_int = -30;
const INVALID_BUFFER_SIZE: c_int = -61;
const INTEL: usize = 0x8086;

/// The handle of a device is one more than its position here, and its context and its platform have such handles too.
fn cards() -> Vec<Card> {
    Card::all("STAND_IN_OPENCL")
}

/// The downloads that nobody has waited for: where each goes, and its bytes.
static DOWNLOADS: Mutex<Vec<(usize, Vec<u8>)>> = Mutex::new(Vec::new());
static IS_FLUSHED: AtomicBool = AtomicBool::new(false);

fn is_rusticl() -> bool {
    cards().first().is_some_and(|card| card.is("rusticl"))
}

unsafe fn finish_downloads() {
    for (to, bytes) in DOWNLOADS.lock().unwrap().drain(..) {
        (to as *mut u8).copy_from(bytes.as_ptr(), bytes.len());
    }
}

fn largest_buffer(device: usize) -> usize {
    cards()[device - 1].number("largest").unwrap_or(MEMORY_BYTES / 4)
}

/// Answers a query, which may ask for the items, their number, or both.
unsafe fn answer<T, N: TryFrom<usize>>(items: &[T], to: *mut T, count: *mut N) {
    if !to.is_null() {
        to.copy_from(items.as_ptr(), items.len());
    }
    if !count.is_null() {
        count.write(items.len().try_into().ok().unwrap());
    }
}

fn device_info(device: usize, name: c_uint) -> Option<Vec<u8>> {
    let card = &cards()[device - 1];
    let narrow = |value: usize| (value as u32).to_ne_bytes().to_vec();
    let wide = |value: usize| value.to_ne_bytes().to_vec();
    let text = |text: &str| format!("{text}\0").into_bytes();
    Some(match name {
        0x1000 => wide(if card.is("cpu") { 2 } else { 4 }), // TYPE
        0x1001 => narrow(card.number("vendor").unwrap_or(INTEL)),
        0x1002 | 0x1003 => narrow(3),   // MAX_COMPUTE_UNITS, MAX_WORK_ITEM_DIMENSIONS
        0x1004 | 0x1017 => wide(1024),  // MAX_WORK_GROUP_SIZE, MAX_PARAMETER_SIZE
        0x1005 => wide(1024).repeat(3), // MAX_WORK_ITEM_SIZES
        0x1010 => wide(largest_buffer(device)),
        0x101b => wide(0xff), // SINGLE_FP_CONFIG
        0x101f => wide(MEMORY_BYTES),
        0x1023 => wide(1 << 16),             // LOCAL_MEM_SIZE
        0x1026..=0x1028 => narrow(1),        // ENDIAN_LITTLE, AVAILABLE, COMPILER_AVAILABLE
        0x102b | 0x102d => text("stand-in"), // NAME, DRIVER_VERSION
        0x102e => text("FULL_PROFILE"),
        0x102f => text("OpenCL 2.0"),
        0x1030 => {
            let extensions =
                [("cl_khr_fp64", !card.is("no-f64")), ("cl_khr_pci_bus_info", card.number("bus").is_some())];
            text(&extensions.map(|(name, has)| if has { name } else { "" }).join(" "))
        }
        0x1031 => wide(card.number("platform").unwrap_or(0) + 1),
        0x1035 => narrow(card.is("integrated").into()), // HOST_UNIFIED_MEMORY
        0x103d => text(if card.is("no-fence") { "OpenCL C 1.2" } else { "OpenCL C 2.0" }),
        0x410f => [0, card.number("bus")?, 0, 0].map(narrow).concat(),
        _ => return None,
    })
}

/// Exports functions that return a handle, and write a status through one more parameter.
macro_rules! export_creators {
    ($(fn $name:ident($($parameter:tt: $ty:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $ty,)* status: *mut c_int) -> Handle {
            let created: Result<Handle, c_int> = crate::enter(stringify!($name)).map_or_else(|| $body, Err);
            *status = created.err().unwrap_or(0);
            created.unwrap_or(null_mut())
        }
    )*};
}

export_creators! {
    fn clCreateContext(_: Handle, _: c_uint, devices: *const Handle, _: Handle, _: Handle) { Ok(*devices) }
    fn clCreateCommandQueue(_: Handle, _: Handle, _: u64) { Ok(handle()) }
    fn clCreateBuffer(context: usize, _: u64, bytes: usize, _: Handle) {
        if bytes > largest_buffer(context) { Err(INVALID_BUFFER_SIZE) } else { Ok(calloc(bytes, 1)) }
    }
    fn clEnqueueMapBuffer(
        _: Handle, buffer: Handle, _: c_uint, _: u64, at: usize, _: usize, _: c_uint, _: Handle, _: Handle
    ) {
        Ok(buffer.byte_add(at))
    }
}

export! {
    fn clGetPlatformIDs(_: c_uint, platforms: *mut usize, count: *mut c_uint) { answer(&[1, 2], platforms, count) }
    fn clGetPlatformInfo(_: Handle, _: c_uint, _: usize, value: *mut u8, bytes: *mut usize) {
        answer(if is_rusticl() { b"rusticl\0" } else { b"generic\0" }, value, bytes)
    }
    fn clGetDeviceIDs(platform: usize, _: u64, _: c_uint, devices: *mut usize, count: *mut c_uint) {
        let shown = (1..).zip(cards()).filter(|(_, card)| card.number("platform").unwrap_or(0) + 1 == platform);
        let shown: Vec<usize> = shown.map(|(device, _)| device).collect();
        if shown.is_empty() {
            return DEVICE_NOT_FOUND;
        }
        answer(&shown, devices, count)
    }
    fn clGetDeviceInfo(device: usize, name: c_uint, _: usize, value: *mut u8, bytes: *mut usize) {
        let Some(info) = device_info(device, name) else { return INVALID_VALUE };
        answer(&info, value, bytes)
    }
    fn clEnqueueWriteBuffer(
        _: Handle, buffer: *mut u8, _: c_uint, at: usize, bytes: usize, from: *const u8, _: c_uint, _: Handle, _: Handle
    ) {
        buffer.add(at).copy_from(from, bytes)
    }
    fn clEnqueueReadBuffer(
        _: Handle, buffer: *mut u8, _: c_uint, at: usize, bytes: usize, to: *mut u8, _: c_uint, _: Handle, _: Handle
    ) {
        let contents = std::slice::from_raw_parts(buffer.add(at), bytes).to_vec();
        DOWNLOADS.lock().unwrap().push((to as usize, contents))
    }
    fn clEnqueueFillBuffer(
        _: Handle, buffer: *mut u8, pattern: *const u8, _: usize, at: usize, bytes: usize, _: c_uint, _: Handle, _: Handle
    ) {
        buffer.add(at).write_bytes(*pattern, bytes)
    }
    fn clEnqueueUnmapMemObject(_: Handle, _: Handle, _: Handle, _: c_uint, _: Handle, _: Handle) {}
    fn clEnqueueMarkerWithWaitList(_: Handle, _: c_uint, _: Handle, _: Handle) { IS_FLUSHED.store(false, Relaxed) }
    fn clEnqueueBarrierWithWaitList(_: Handle, _: c_uint, _: Handle, _: Handle) {}
    fn clWaitForEvents(_: c_uint, _: Handle) { finish_downloads() }
    fn clFlush(_: Handle) { IS_FLUSHED.store(true, Relaxed) }
    fn clFinish(_: Handle) {
        if !(is_rusticl() && IS_FLUSHED.load(Relaxed)) {
            finish_downloads()
        }
    }
    fn clReleaseEvent(_: Handle) {}
    fn clReleaseMemObject(buffer: Handle) { free(buffer) }
    fn clReleaseCommandQueue(_: Handle) {}
    fn clReleaseContext(_: Handle) {}
}
