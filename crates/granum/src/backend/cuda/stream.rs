//! A CUDA stream.

use super::api::{FUNCTION_MAX_DYNAMIC_SHARED_BYTES, Handle, STREAM_NON_BLOCKING};
use super::card::{CARDS, Card};
use super::context::{Context, Shareable};
use super::{event::Event, graph::Graph};
use crate::backend::gpu::{Build, Driver, Node, with_pointers};
use crate::backend::if_room;
use crate::backend::spare::{Cache, Source};
use crate::error::{Error, Result};
use crate::work::{Direction, ForeignOrder, Memory, Transfer};
use granum_ir::ir::Program;
use granum_ir::legalise::{Geometry, Target};
use granum_ir::print::{Dialect, entry};
use std::{any::Any, ffi::c_void, ptr::null_mut};

/// An allocation of more is slow enough to ask first whether there is room.
const HUGE_BYTES: usize = 1 << 31;

pub(crate) struct Stream {
    number: usize,
    card: &'static Card,
    context: &'static Context,
    handle: Handle,
    /// Whether its memory comes from [`Shareable`], and not from the pool.
    is_shareable: bool,
    /// Whether the handle is someone else's to destroy.
    is_foreign: bool,
}

pub(crate) struct Module {
    pub(super) function: Handle,
    pub(super) threads: u32,
    /// The word that each parameter takes.
    pub(super) parameters: Vec<usize>,
}

// SAFETY: any thread may use the driver's handles, once it has made their context current.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}
// SAFETY: as above.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Module {
    fn new(card: &Card, context: &Context, program: &Program) -> Result<Module> {
        let cuda = context.enter()?;
        let name = entry(program);
        let compiler = &card.compiler;
        // SAFETY: the code is NVRTC's, and the driver writes each output. The module is never unloaded.
        let function = compiler.module(&compiler.unit(program), &[], card.driver_version, |code| unsafe {
            let module = cuda.output(|module| (cuda.cuModuleLoadData)(module, code.as_ptr().cast()))?;
            let function = cuda.output(|function| (cuda.cuModuleGetFunction)(function, module, name.as_ptr()))?;
            let chip_bytes = card.facts.target.chip_bytes as i32;
            cuda.checked((cuda.cuFuncSetAttribute)(function, FUNCTION_MAX_DYNAMIC_SHARED_BYTES, chip_bytes))?;
            Ok(function)
        })?;
        Ok(Module { function, threads: program.threads as u32, parameters: Dialect::Cuda.words(program) })
    }
}

impl Stream {
    pub fn new(number: usize) -> Result<Stream> {
        let card = CARDS.get(number)?;
        let context = card.context()?;
        // SAFETY: the driver writes the stream.
        let handle = unsafe { context.output(|cuda, stream| (cuda.cuStreamCreate)(stream, STREAM_NON_BLOCKING))? };
        Ok(Stream { number, card, context, handle, is_shareable: false, is_foreign: false })
    }

    /// # Safety
    /// The handle must be a stream that outlasts the result.
    pub unsafe fn foreign(number: usize, handle: Handle) -> Result<Stream> {
        let card = CARDS.get(number)?;
        let context = card.context()?;
        // SAFETY: as the caller promises.
        if !unsafe { context.has_stream(handle)? } {
            let remedy = "name the stream's own device, or make the stream with CUDA's runtime on this one";
            return Err(Error::invalid(format!(
                "the stream {handle:p} is not of the primary context of cuda:{number}; {remedy}"
            )));
        }
        Ok(Stream { number, card, context, handle, is_shareable: false, is_foreign: true })
    }

    /// # Safety
    /// The stream must be of this context.
    unsafe fn record(&self, stream: Handle, is_timed: bool) -> Result<Event> {
        let event = Event::new(self.context, is_timed)?;
        // SAFETY: the event and the stream are valid.
        self.context.call(|cuda| unsafe { (cuda.cuEventRecord)(event.handle, stream) }).map(|()| event)
    }

    /// # Safety
    /// Both handles must be valid.
    unsafe fn wait(&self, stream: Handle, event: Handle) -> Result<()> {
        // SAFETY: as the caller promises.
        self.context.call(|cuda| unsafe { (cuda.cuStreamWaitEvent)(stream, event, 0) })
    }

    /// A stream that allocates memory which other processes can map.
    ///
    /// # Safety
    /// The card must have no other such stream.
    pub unsafe fn shareable(number: usize) -> Result<Stream> {
        let mut stream = Stream::new(number)?;
        stream.is_shareable = true;
        Ok(stream)
    }
}

impl Driver for Stream {
    type Module = Module;
    type Signal = Event;

    const HAS_LIVE_MAILBOX: bool = true;

    fn memory(&self) -> Memory {
        Memory::Cuda(self.number)
    }

    fn target(&self) -> Target {
        self.card.facts.target
    }

    fn dialects(&self) -> &'static [Dialect] {
        &[Dialect::Cuda]
    }

    fn compile(&self, program: Program) -> Result<Build<Module>> {
        let &Stream { card, context, .. } = self;
        Ok(Build::Slow(Box::new(move || Module::new(card, context, &program))))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let context = self.context;
        if self.is_shareable {
            CARDS.refuse_inherited()?;
            return context.shareable.take(&Shareable(context), bytes, false);
        }
        // A pool that cannot grow enough first takes all the memory that other programs have left.
        if bytes > HUGE_BYTES && bytes > context.available_bytes()? {
            return Ok(None);
        }
        // SAFETY: the pool and the stream are valid, and the driver writes the address.
        if_room(unsafe {
            context.output(|cuda, address| (cuda.cuMemAllocFromPoolAsync)(address, bytes, context.pool, self.handle))
        })
    }

    unsafe fn free(&self, address: u64, bytes: usize) {
        if self.is_shareable {
            // SAFETY: the caller gives memory from `allocate`, and its next user comes later on this stream.
            return unsafe { self.context.shareable.give(&Shareable(self.context), address, bytes) };
        }
        // SAFETY: the caller gives memory from `allocate`. This fails only if the device is lost, with its memory.
        self.context.call(|cuda| unsafe { (cuda.cuMemFreeAsync)(address, self.handle) }).ok();
    }

    fn cached_bytes(&self) -> Result<usize> {
        self.context.cached_bytes()
    }

    fn trim(&self) -> Result<()> {
        self.context.trim()
    }

    fn set_ceiling(&self, bytes: usize) -> Result<()> {
        self.context.set_ceiling(bytes)
    }

    fn foreign_stream(&self) -> Result<Option<*mut c_void>> {
        self.context.enter().map(|_| Some(self.handle))
    }

    unsafe fn order_with_foreign(&self, order: ForeignOrder) -> Result<()> {
        // SAFETY: the caller gives a valid handle.
        unsafe {
            match order {
                ForeignOrder::AfterEvent(event) => self.wait(self.handle, event),
                ForeignOrder::AfterStream(stream) => self.follow(&self.record(stream, false)?),
                ForeignOrder::BeforeStream(stream) => self.wait(stream, self.signal(false)?.handle),
                ForeignOrder::AfterDevice => self.context.synchronise(),
            }
        }
    }

    fn pinned(&self) -> (&Cache, &impl Source) {
        (&self.context.pinned, self.context)
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives a valid range.
        self.context.call(|cuda| unsafe { (cuda.cuMemsetD8Async)(address, 0, bytes, self.handle) })
    }

    unsafe fn transfer(&self, Transfer { direction, device, host, bytes }: Transfer) -> Result<()> {
        let host = host as *mut c_void;
        // SAFETY: the caller gives valid ranges.
        self.context.call(|cuda| unsafe {
            match direction {
                Direction::Upload => (cuda.cuMemcpyHtoDAsync_v2)(device, host, bytes, self.handle),
                Direction::Download => (cuda.cuMemcpyDtoHAsync_v2)(host, device, bytes, self.handle),
            }
        })
    }

    unsafe fn upload(&self, address: u64, words: &[u64]) -> Result<()> {
        // SAFETY: the caller gives a valid address, and the driver has read pageable memory when it returns.
        unsafe { self.transfer(Transfer::of_words(address, words)) }
    }

    unsafe fn launch(&self, module: &'static Module, words: &[u64], geometry: &Geometry) -> Result<()> {
        let cuda = self.context.enter()?;
        let &Module { function, threads, .. } = module;
        let blocks = geometry.blocks as u32;
        let chip = geometry.chip_bytes as u32;
        // SAFETY: the caller gives the module's words, and the driver copies them before it returns.
        cuda.checked(with_pointers(words, &module.parameters, |parameters| unsafe {
            (cuda.cuLaunchKernel)(function, blocks, 1, 1, threads, 1, 1, chip, self.handle, parameters, null_mut())
        }))
    }

    unsafe fn launch_all(&self, nodes: &[Node<Module>], native: &mut Option<Box<dyn Any + Send>>) -> Result<()> {
        let graph = match native {
            Some(graph) => graph,
            None => native.insert(Box::new(Graph::new(self.context, nodes)?)),
        };
        // SAFETY: the graph is made of the nodes, for which the caller vouches.
        unsafe { graph.downcast_ref::<Graph>().expect("this stream made it").launch(self.handle) }
    }

    fn synchronise(&self) -> Result<()> {
        // SAFETY: the stream is valid.
        self.context.call(|cuda| unsafe { (cuda.cuStreamSynchronize)(self.handle) })
    }

    fn signal(&self, is_timed: bool) -> Result<Event> {
        // SAFETY: the stream is of this context.
        unsafe { self.record(self.handle, is_timed) }
    }

    fn follow(&self, signal: &Event) -> Result<()> {
        // SAFETY: the event and the stream are valid.
        unsafe { self.wait(self.handle, signal.handle) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if !self.is_foreign {
            // SAFETY: the stream is not used again, and the driver lets its work finish.
            self.context.call(|cuda| unsafe { (cuda.cuStreamDestroy_v2)(self.handle) }).ok();
        }
    }
}
