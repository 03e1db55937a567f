//! A HIP stream.

use super::card::{CARDS, Card, Context};
use super::event::Event;
use super::module::Module;
use super::runtime::{COPY_TO_DEVICE, COPY_TO_HOST, Handle, STREAM_NON_BLOCKING};
use crate::backend::gpu::{Build, Driver, Follow, with_pointers};
use crate::backend::spare::{Cache, Source};
use crate::error::Result;
use crate::work::{Direction, ForeignOrder, Memory, Transfer};
use granum_ir::ir::Program;
use granum_ir::legalise::{Geometry, Target};
use granum_ir::print::Dialect;
use std::{ffi::c_void, ptr::null_mut, sync::Arc};

pub(crate) struct Stream {
    number: usize,
    card: &'static Card,
    raw: Arc<RawStream>,
}

pub(super) struct RawStream {
    context: Context,
    handle: Handle,
    /// Whether the handle is someone else's to destroy.
    is_foreign: bool,
}

// SAFETY: any thread may use the runtime's handles.
unsafe impl Send for RawStream {}
// SAFETY: as above.
unsafe impl Sync for RawStream {}

impl Stream {
    pub fn new(number: usize) -> Result<Stream> {
        let card @ &Card { context, .. } = CARDS.get(number)?;
        // SAFETY: the runtime writes the stream.
        let handle =
            context.create(|hip, stream| unsafe { (hip.hipStreamCreateWithFlags)(stream, STREAM_NON_BLOCKING) })?;
        Ok(Stream { number, card, raw: Arc::new(RawStream { context, handle, is_foreign: false }) })
    }

    /// # Safety
    /// The handle must be a stream of the card that outlasts the result.
    pub unsafe fn foreign(number: usize, handle: Handle) -> Result<Stream> {
        let card = CARDS.get(number)?;
        // SAFETY: as the caller promises.
        Ok(Stream { number, card, raw: Arc::new(unsafe { RawStream::foreign(card.context, handle) }) })
    }
}

impl RawStream {
    /// # Safety
    /// As for [`Stream::foreign`].
    unsafe fn foreign(context: Context, handle: Handle) -> RawStream {
        RawStream { context, handle, is_foreign: true }
    }

    fn record(&self, is_timed: bool) -> Result<Event> {
        let event = Event::new(self.context, is_timed)?;
        // SAFETY: the event and the stream are valid.
        self.context.call(|hip| unsafe { (hip.hipEventRecord)(event.handle, self.handle) }).map(|()| event)
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: the event is valid.
        unsafe { self.wait_for_handle(event.handle) }
    }

    /// # Safety
    /// The handle must be an event.
    unsafe fn wait_for_handle(&self, event: Handle) -> Result<()> {
        // SAFETY: the event and the stream are valid.
        self.context.call(|hip| unsafe { (hip.hipStreamWaitEvent)(self.handle, event, 0) })
    }
}

impl Follow for RawStream {
    fn follow_all(&self, other: &RawStream) -> Result<()> {
        self.wait_for(&other.record(false)?)
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        if !self.is_foreign {
            // SAFETY: the stream is not used again.
            self.context.call(|hip| unsafe { (hip.hipStreamDestroy)(self.handle) }).ok();
        }
    }
}

impl Driver for Stream {
    type Module = Module;
    type Signal = Event;

    fn memory(&self) -> Memory {
        Memory::Hip(self.number)
    }

    fn target(&self) -> Target {
        self.card.facts.target
    }

    fn dialects(&self) -> &'static [Dialect] {
        &[Dialect::Hip]
    }

    fn compile(&self, program: Program) -> Result<Build<Module>> {
        let card = self.card;
        Ok(Build::Slow(Box::new(move || Module::new(card, &program))))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        CARDS.refuse_inherited()?;
        if bytes > self.card.facts.memory_bytes {
            return Ok(None);
        }
        self.card.pool.allocate(&self.card.context, &self.raw, bytes)
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: the caller gives memory from `allocate`, which only this stream still uses.
        unsafe { self.card.pool.free(&self.card.context, &self.raw, address, bytes) }
    }

    fn cached_bytes(&self) -> Result<usize> {
        CARDS.refuse_inherited()?;
        Ok(self.card.pool.0.spare_bytes())
    }

    fn trim(&self) -> Result<()> {
        CARDS.refuse_inherited()?;
        self.card.pool.0.trim(&self.card.context);
        // SAFETY: the order has no handle.
        unsafe { self.order_with_foreign(ForeignOrder::AfterDevice) }
    }

    fn set_ceiling(&self, bytes: usize) -> Result<()> {
        CARDS.refuse_inherited()?;
        self.card.pool.0.set_ceiling(&self.card.context, bytes);
        Ok(())
    }

    fn foreign_stream(&self) -> Result<Option<*mut c_void>> {
        self.card.context.enter().map(|_| Some(self.raw.handle))
    }

    unsafe fn order_with_foreign(&self, order: ForeignOrder) -> Result<()> {
        let context = self.card.context;
        // SAFETY: the caller gives a valid handle.
        unsafe {
            match order {
                ForeignOrder::AfterEvent(event) => self.raw.wait_for_handle(event),
                ForeignOrder::AfterStream(stream) => self.raw.follow_all(&RawStream::foreign(context, stream)),
                ForeignOrder::BeforeStream(stream) => RawStream::foreign(context, stream).follow_all(&self.raw),
                ForeignOrder::AfterDevice => context.call(|hip| (hip.hipDeviceSynchronize)()),
            }
        }
    }

    fn pinned(&self) -> (&Cache, &impl Source) {
        (&self.card.pinned, &self.card.pinned_source)
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives a valid range.
        self.card.context.call(|hip| unsafe { (hip.hipMemsetAsync)(address as Handle, 0, bytes, self.raw.handle) })
    }

    unsafe fn transfer(&self, Transfer { direction, device, host, bytes }: Transfer) -> Result<()> {
        let (to, from, kind) = match direction {
            Direction::Upload => (device as Handle, host as Handle, COPY_TO_DEVICE),
            Direction::Download => (host as Handle, device as Handle, COPY_TO_HOST),
        };
        // SAFETY: the caller gives valid ranges.
        self.card.context.call(|hip| unsafe { (hip.hipMemcpyAsync)(to, from, bytes, kind, self.raw.handle) })
    }

    unsafe fn launch(&self, module: &'static Module, words: &[u64], geometry: &Geometry) -> Result<()> {
        let hip = self.card.context.enter()?;
        let function = module.function(self.card)?;
        let threads = module.threads;
        let blocks = geometry.blocks as u32;
        let chip = geometry.chip_bytes as u32;
        // SAFETY: the caller gives the module's words, and the runtime copies them before it returns.
        hip.checked(with_pointers(words, &module.parameters, |parameters| unsafe {
            (hip.hipModuleLaunchKernel)(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                chip,
                self.raw.handle,
                parameters,
                null_mut(),
            )
        }))
    }

    fn synchronise(&self) -> Result<()> {
        // SAFETY: the stream is valid.
        self.card.context.call(|hip| unsafe { (hip.hipStreamSynchronize)(self.raw.handle) })
    }

    fn signal(&self, is_timed: bool) -> Result<Event> {
        self.raw.record(is_timed)
    }

    fn follow(&self, signal: &Event) -> Result<()> {
        self.raw.wait_for(signal)
    }
}
