//! What the streams of one card share: its primary context, which other CUDA libraries use too, and Granum's memory.

use super::{checked, output};
use crate::Result;
use crate::backend::{
    cache::{Cache, Source},
    if_room,
};
use cudarc::driver::sys::{self, CUmemPool_attribute::*};
use std::ffi::c_void;

pub(super) struct Context {
    handle: sys::CUcontext,
    pub pool: sys::CUmemoryPool,
    pub pinned: Cache,
}

// SAFETY: any thread may use the driver's handles.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(device: sys::CUdevice) -> Result<Context> {
        // SAFETY: the device is valid, each call writes its output, and zeroes are the defaults of the properties.
        let context = unsafe {
            let handle = output(|context| sys::cuDevicePrimaryCtxRetain(context, device))?;
            checked(sys::cuCtxSetCurrent(handle))?;
            let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            properties.location.id = device;
            Context { handle, pool: output(|pool| sys::cuMemPoolCreate(pool, &properties))?, pinned: Cache::new() }
        };
        // By default a pool gives its memory back at every wait, which makes the next allocation ten times slower.
        context.set_ceiling(usize::MAX).map(|()| context)
    }

    /// Makes this the context of the calling thread.
    pub fn enter(&self) -> Result<()> {
        // SAFETY: the context is never released.
        checked(unsafe { sys::cuCtxSetCurrent(self.handle) })
    }

    pub fn cached_bytes(&self) -> Result<usize> {
        self.enter()?;
        // SAFETY: the pool is valid, and the driver writes 64 bits for these attributes.
        let get =
            |name| unsafe { output(|bytes: *mut usize| sys::cuMemPoolGetAttribute(self.pool, name, bytes.cast())) };
        Ok(get(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?.saturating_sub(get(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?))
    }

    /// What the pool has spare, and what it could still get.
    pub fn available_bytes(&self) -> Result<usize> {
        let (cached, mut total) = (self.cached_bytes()?, 0);
        // SAFETY: the context is current, and the driver writes both sizes.
        unsafe { output(|free| sys::cuMemGetInfo_v2(free, &mut total)) }.map(|free| free + cached)
    }

    pub fn trim(&self) -> Result<()> {
        self.enter()?;
        // SAFETY: waiting lets the frees of all streams finish, and trimming releases only what is free.
        unsafe { checked(sys::cuCtxSynchronize()).and_then(|()| checked(sys::cuMemPoolTrimTo(self.pool, 0))) }
    }

    pub fn set_ceiling(&self, mut bytes: usize) -> Result<()> {
        self.enter()?;
        // SAFETY: the attribute has 64 bits, and trimming releases only what is free.
        unsafe {
            checked(sys::cuMemPoolSetAttribute(self.pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut bytes).cast()))?;
            checked(sys::cuMemPoolTrimTo(self.pool, bytes))
        }
    }
}

/// Pinned memory of the host, which has the same address on the device.
impl Source for Context {
    fn obtain(&self, bytes: usize) -> Result<Option<u64>> {
        self.enter()?;
        // SAFETY: the driver writes the address.
        let start = unsafe { output(|start| sys::cuMemHostAlloc(start, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)) };
        if_room(start.map(|start| start as u64))
    }

    unsafe fn release(&self, address: u64, _: usize) {
        // SAFETY: the caller gives a block that nothing uses. This fails only if the device is lost.
        self.enter().map(|()| unsafe { sys::cuMemFreeHost(address as *mut c_void) }).ok();
    }
}
