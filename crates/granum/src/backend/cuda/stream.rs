//! A CUDA stream.

use super::{card::Card, checked, context::Context, event::Event, if_room, nvrtc, output, probe};
use crate::backend::cache::{Cache, Source};
use crate::backend::{Direction, Memory, Transfer, gpu::Driver};
use crate::{Error, ErrorKind, Result};
use cudarc::driver::sys::{self, CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES};
use granum_ir::ir::Program;
use granum_ir::legalise::{Geometry, Target};
use granum_ir::print::{ENTRY, MAX_PARAMETERS, print};
use std::ffi::{CString, c_void};
use std::{mem::MaybeUninit, ptr::null_mut};

pub(crate) struct Stream {
    number: usize,
    card: &'static Card,
    context: &'static Context,
    handle: sys::CUstream,
}

pub(crate) struct Module {
    function: sys::CUfunction,
    threads: u32,
    /// The word that each parameter takes.
    parameters: Vec<usize>,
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
        let card = probe(number)?;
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

    /// # Safety
    /// There must be a pointer to a word for each parameter of the module, as [`Driver::launch`] needs them.
    unsafe fn start(&self, module: &Module, parameters: *mut *mut c_void, geometry: &Geometry) -> Result<()> {
        let (blocks, threads, chip) = (geometry.blocks as u32, module.threads, geometry.chip_bytes as u32);
        // SAFETY: as the caller promises. The driver copies the parameters before it returns.
        checked(unsafe {
            sys::cuLaunchKernel(
                module.function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                chip,
                self.current()?,
                parameters,
                null_mut(),
            )
        })
    }
}

impl Driver for Stream {
    type Module = Module;
    type Signal = Event;

    fn memory(&self) -> Memory {
        Memory::Cuda(self.number)
    }

    fn target(&self) -> Target {
        self.card.target
    }

    fn compile(&self, program: &Program) -> Result<Module> {
        let cubin = nvrtc::compile(&print(program), self.card.architecture, program.fast_math)?;
        let entry = CString::new(ENTRY).expect("the name has no NUL");
        self.current()?;
        // SAFETY: the image is NVRTC's, and the driver writes each output. The module is never unloaded.
        let function = unsafe {
            let module = output(|module| sys::cuModuleLoadData(module, cubin.as_ptr().cast()))?;
            let function = output(|function| sys::cuModuleGetFunction(function, module, entry.as_ptr()))?;
            checked(sys::cuFuncSetAttribute(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                self.target().chip_bytes as i32,
            ))?;
            function
        };
        let parameters = program.parameters.iter().map(|parameter| parameter.word).collect();
        Ok(Module { function, threads: program.threads as u32, parameters })
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        if bytes > self.card.memory_bytes {
            return Ok(None);
        }
        let (stream, pool) = (self.current()?, self.context.pool);
        // SAFETY: the pool and the stream are valid, and the driver writes the address.
        let attempt =
            || if_room(unsafe { output(|address| sys::cuMemAllocFromPoolAsync(address, bytes, pool, stream)) });
        if let Some(address) = attempt()? {
            return Ok(Some(address));
        }
        self.trim()?;
        attempt()
    }

    unsafe fn free(&self, address: u64) {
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

    unsafe fn launch(&self, module: &'static Module, words: &[u64], geometry: &Geometry) -> Result<()> {
        if module.parameters.len() <= MAX_PARAMETERS {
            let mut pointers = [MaybeUninit::uninit(); MAX_PARAMETERS];
            pointers
                .iter_mut()
                .zip(&module.parameters)
                .for_each(|(pointer, &word)| _ = pointer.write(&raw const words[word]));
            // SAFETY: each parameter has its pointer.
            return unsafe { self.start(module, pointers.as_mut_ptr().cast(), geometry) };
        }
        let no_room =
            || Error::new(ErrorKind::OutOfMemory, "the device has no room for a kernel's captures; free some arrays");
        let mut address = self.allocate(size_of_val(words))?.ok_or_else(no_room)?;
        let (direction, host, bytes) = (Direction::Upload, words.as_ptr() as u64, size_of_val(words));
        // SAFETY: the driver has read pageable memory when `transfer` returns, and it frees the copy after the kernel.
        unsafe {
            let uploaded = self.transfer(Transfer { direction, device: address, host, bytes });
            let started = uploaded.and_then(|()| self.start(module, &mut (&raw mut address).cast(), geometry));
            self.free(address);
            started
        }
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

    fn allocate_mailbox(&self, bytes: usize) -> Result<Option<u64>> {
        self.context.obtain(bytes)
    }

    unsafe fn free_mailbox(&self, address: u64) {
        // SAFETY: the caller gives a mailbox that no kernel uses, and the driver knows its size.
        unsafe { self.context.release(address, 0) }
    }

    unsafe fn read_mailbox(&self, address: u64, words: &mut [u64]) -> Result<()> {
        for (position, word) in words.iter_mut().enumerate() {
            // SAFETY: the mailbox is the host's memory, and has this many words.
            *word = unsafe { (address as *const u64).add(position).read_volatile() };
        }
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again, and the driver lets its work finish.
        self.current().map(|stream| unsafe { sys::cuStreamDestroy_v2(stream) }).ok();
    }
}
