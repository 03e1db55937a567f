//! A CUDA stream.

use super::{CARDS, card::Card, checked, context::Context, event::Event, graph::Graph, output};
use crate::Result;
use crate::backend::cache::{Cache, Source};
use crate::backend::gpu::{Driver, Node, with_pointers};
use crate::backend::{Direction, Memory, Transfer, if_room};
use cudarc::driver::sys::{self, CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES};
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
    handle: sys::CUstream,
}

pub(crate) struct Module {
    pub(super) function: sys::CUfunction,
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

impl Stream {
    pub fn new(number: usize) -> Result<Stream> {
        let card = CARDS.get(number)?;
        let context = card.context()?;
        context.enter()?;
        // SAFETY: the driver writes the stream.
        let handle = unsafe {
            output(|stream| sys::cuStreamCreate(stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?
        };
        Ok(Stream { number, card, context, handle })
    }

    /// The stream's handle, once its context is that of this thread.
    fn current(&self) -> Result<sys::CUstream> {
        self.context.enter().map(|()| self.handle)
    }
}

impl Driver for Stream {
    type Module = Module;
    type Signal = Event;

    fn memory(&self) -> Memory {
        Memory::Cuda(self.number)
    }

    fn target(&self) -> Target {
        self.card.facts.target
    }

    fn dialects(&self) -> &'static [Dialect] {
        &[Dialect::Cuda]
    }

    fn compile(&self, program: &Program) -> Result<Module> {
        self.current()?;
        let name = entry(program);
        // SAFETY: the code is NVRTC's, and the driver writes each output. The module is never unloaded.
        let function = self.card.compiler.module(program, self.card.driver_version, |code| unsafe {
            let module = output(|module| sys::cuModuleLoadData(module, code.as_ptr().cast()))?;
            let function = output(|function| sys::cuModuleGetFunction(function, module, name.as_ptr()))?;
            let chip_bytes = self.target().chip_bytes as i32;
            checked(sys::cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, chip_bytes))?;
            Ok(function)
        })?;
        Ok(Module { function, threads: program.threads as u32, parameters: Dialect::Cuda.words(program) })
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        // A pool that cannot grow enough first takes all the memory that other programs have left.
        if bytes > HUGE_BYTES && bytes > self.context.available_bytes()? {
            return Ok(None);
        }
        let (stream, pool) = (self.current()?, self.context.pool);
        // SAFETY: the pool and the stream are valid, and the driver writes the address.
        if_room(unsafe { output(|address| sys::cuMemAllocFromPoolAsync(address, bytes, pool, stream)) })
    }

    unsafe fn free(&self, address: u64, _: usize) {
        // SAFETY: the caller gives memory from `allocate`. This fails only if the device is lost, with its memory.
        self.current().map(|stream| unsafe { sys::cuMemFreeAsync(address, stream) }).ok();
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
        self.current().map(|stream| Some(stream.cast()))
    }

    fn pinned(&self) -> (&Cache, &impl Source) {
        (&self.context.pinned, self.context)
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives a valid range.
        checked(unsafe { sys::cuMemsetD8Async(address, 0, bytes, self.current()?) })
    }

    unsafe fn transfer(&self, Transfer { direction, device, host, bytes }: Transfer) -> Result<()> {
        let (stream, host) = (self.current()?, host as *mut c_void);
        // SAFETY: the caller gives valid ranges.
        checked(unsafe {
            match direction {
                Direction::Upload => sys::cuMemcpyHtoDAsync_v2(device, host, bytes, stream),
                Direction::Download => sys::cuMemcpyDtoHAsync_v2(host, device, bytes, stream),
            }
        })
    }

    unsafe fn upload(&self, address: u64, words: &[u64]) -> Result<()> {
        // SAFETY: the caller gives a valid address, and the driver has read pageable memory when it returns.
        unsafe { self.transfer(Transfer::of_words(address, words)) }
    }

    unsafe fn launch(&self, module: &'static Module, words: &[u64], geometry: &Geometry) -> Result<()> {
        let (function, threads, stream) = (module.function, module.threads, self.current()?);
        let (blocks, chip) = (geometry.blocks as u32, geometry.chip_bytes as u32);
        // SAFETY: the caller gives the module's words, and the driver copies them before it returns.
        checked(with_pointers(words, &module.parameters, |parameters| unsafe {
            sys::cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, chip, stream, parameters, null_mut())
        }))
    }

    unsafe fn launch_all(&self, nodes: &[Node<Module>], native: &mut Option<Box<dyn Any + Send>>) -> Result<()> {
        let graph = match native {
            Some(graph) => graph,
            None => native.insert(Box::new(Graph::new(self.context, nodes)?)),
        };
        // SAFETY: the graph is made of the nodes, for which the caller vouches.
        unsafe { graph.downcast_ref::<Graph>().expect("this stream made it").launch(self.current()?) }
    }

    fn synchronise(&self) -> Result<()> {
        // SAFETY: the stream is valid.
        checked(unsafe { sys::cuStreamSynchronize(self.current()?) })
    }

    fn signal(&self, is_timed: bool) -> Result<Event> {
        let event = Event::new(self.context, is_timed)?;
        // SAFETY: the event and the stream are valid.
        checked(unsafe { sys::cuEventRecord(event.current()?, self.handle) }).map(|()| event)
    }

    fn follow(&self, signal: &Event) -> Result<()> {
        // SAFETY: the event and the stream are valid, and have one context.
        checked(unsafe { sys::cuStreamWaitEvent(self.handle, signal.current()?, 0) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again, and the driver lets its work finish.
        self.current().map(|stream| unsafe { sys::cuStreamDestroy_v2(stream) }).ok();
    }
}
