//! What the streams of one card share: its primary context, which other CUDA libraries use too, and Granum's memory.

use super::api::{Api, HOST_ALLOC_DEVICE_MAP, Handle, PoolAttribute, PoolProperties, Status};
use super::card::CARDS;
use crate::backend::if_room;
use crate::backend::spare::{Cache, Source};
use crate::error::Result;
use std::ffi::{c_int, c_void};

pub(super) struct Context {
    pub api: &'static Api,
    handle: Handle,
    pub pool: Handle,
    pub pinned: Cache,
    /// Blocks from [`Shareable`]. Only one stream uses them, so a block can be used again as soon as it is freed.
    pub shareable: Cache,
}

/// The source of memory that another process can map with `cuIpcGetMemHandle`, which refuses that of a pool.
pub(super) struct Shareable<'a>(pub &'a Context);

// SAFETY: any thread may use the driver's handles.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(api: &'static Api, device: c_int) -> Result<Context> {
        // SAFETY: the device is valid, and each call writes its output.
        let context = unsafe {
            let handle = api.output(|context| (api.cuDevicePrimaryCtxRetain)(context, device))?;
            api.checked((api.cuCtxSetCurrent)(handle))?;
            let pool = api.output(|pool| (api.cuMemPoolCreate)(pool, &PoolProperties::on(device)))?;
            Context { api, handle, pool, pinned: Cache::new(), shareable: Cache::new() }
        };
        // By default a pool gives its memory back at every wait, which makes the next allocation ten times slower.
        context.set_ceiling(usize::MAX).map(|()| context)
    }

    /// The driver, once this is the context of the calling thread.
    pub fn enter(&self) -> Result<&'static Api> {
        CARDS.refuse_inherited()?;
        // SAFETY: the context is never released.
        self.api.checked(unsafe { (self.api.cuCtxSetCurrent)(self.handle) }).map(|()| self.api)
    }

    /// Makes one call in this context.
    pub fn call(&self, call: impl FnOnce(&Api) -> Status) -> Result<()> {
        self.api.checked(call(self.enter()?))
    }

    /// Makes one call in this context, and gives what it writes through its first parameter.
    ///
    /// # Safety
    /// `call` must write a value if it succeeds.
    pub unsafe fn output<T>(&self, call: impl FnOnce(&Api, *mut T) -> Status) -> Result<T> {
        let api = self.enter()?;
        // SAFETY: as the caller promises.
        unsafe { api.output(|value| call(api, value)) }
    }

    fn spare_pool_bytes(&self) -> Result<usize> {
        // SAFETY: the pool is valid, and the driver writes 64 bits.
        let get = |name| unsafe {
            self.output(|cuda, bytes: *mut u64| (cuda.cuMemPoolGetAttribute)(self.pool, name, bytes.cast()))
        };
        Ok(get(PoolAttribute::ReservedBytes)?.saturating_sub(get(PoolAttribute::UsedBytes)?) as usize)
    }

    pub fn cached_bytes(&self) -> Result<usize> {
        Ok(self.spare_pool_bytes()? + self.shareable.spare_bytes())
    }

    /// What the pool has spare, and what it could still get.
    pub fn available_bytes(&self) -> Result<usize> {
        let mut total = 0;
        // SAFETY: the driver writes both sizes.
        let free = unsafe { self.output(|cuda, free| (cuda.cuMemGetInfo_v2)(free, &mut total))? };
        Ok(free + self.spare_pool_bytes()?)
    }

    /// # Safety
    /// The handle must be a stream.
    pub unsafe fn has_stream(&self, stream: Handle) -> Result<bool> {
        // SAFETY: the stream is valid, and the driver writes its context.
        unsafe { self.output(|cuda, context| (cuda.cuStreamGetCtx)(stream, context)) }.map(|own| own == self.handle)
    }

    /// Waits for the work of all streams.
    pub fn synchronise(&self) -> Result<()> {
        // SAFETY: the call only waits.
        self.call(|cuda| unsafe { (cuda.cuCtxSynchronize)() })
    }

    pub fn trim(&self) -> Result<()> {
        // The frees of all streams must finish first.
        self.synchronise()?;
        self.shareable.trim(&Shareable(self));
        // SAFETY: trimming releases only what is free.
        self.call(|cuda| unsafe { (cuda.cuMemPoolTrimTo)(self.pool, 0) })
    }

    pub fn set_ceiling(&self, bytes: usize) -> Result<()> {
        let mut threshold = bytes as u64;
        // SAFETY: the attribute has 64 bits.
        self.call(|cuda| unsafe {
            (cuda.cuMemPoolSetAttribute)(self.pool, PoolAttribute::ReleaseThreshold, (&raw mut threshold).cast())
        })?;
        self.shareable.set_ceiling(&Shareable(self), bytes);
        // SAFETY: trimming releases only what is free.
        self.call(|cuda| unsafe { (cuda.cuMemPoolTrimTo)(self.pool, bytes) })
    }
}

/// Pinned memory of the host, which has the same address on the device.
impl Source for Context {
    fn obtain(&self, bytes: usize) -> Result<Option<u64>> {
        // SAFETY: the driver writes the address.
        let start = unsafe { self.output(|cuda, start| (cuda.cuMemHostAlloc)(start, bytes, HOST_ALLOC_DEVICE_MAP)) };
        if_room(start.map(|start| start as u64))
    }

    unsafe fn release(&self, address: u64, _: usize) {
        // SAFETY: the caller gives a block that nothing uses. This fails only if the device is lost.
        self.call(|cuda| unsafe { (cuda.cuMemFreeHost)(address as *mut c_void) }).ok();
    }
}

impl Source for Shareable<'_> {
    fn obtain(&self, bytes: usize) -> Result<Option<u64>> {
        // SAFETY: the driver writes the address.
        if_room(unsafe { self.0.output(|cuda, address| (cuda.cuMemAlloc_v2)(address, bytes)) })
    }

    unsafe fn release(&self, address: u64, _: usize) {
        // SAFETY: the caller gives a block from `obtain`, and after the wait no work uses it.
        self.0.synchronise().and_then(|()| self.0.call(|cuda| unsafe { (cuda.cuMemFree_v2)(address) })).ok();
    }
}
