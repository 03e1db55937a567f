//! A CUDA stream.

use super::card::{Card, Context};
use super::{checked, nvrtc, output, probe};
use crate::backend::{Memory, gpu::Driver};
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
    context: Context,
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

/// Turns a lack of memory into `None`.
fn if_room<T>(allocation: Result<T>) -> Result<Option<T>> {
    match allocation {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
        other => other.map(Some),
    }
}

impl Stream {
    pub fn new(number: usize) -> Result<Stream> {
        let card = probe(number)?;
        let context = card.context()?;
        // SAFETY: the context is valid, and the driver writes the stream.
        let handle = unsafe {
            checked(sys::cuCtxSetCurrent(context.handle))?;
            output(|stream| sys::cuStreamCreate(stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?
        };
        Ok(Stream { number, card, context, handle })
    }

    /// The stream's handle, once its context is that of this thread.
    fn current(&self) -> Result<sys::CUstream> {
        // SAFETY: the context is never released.
        checked(unsafe { sys::cuCtxSetCurrent(self.context.handle) }).map(|()| self.handle)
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
        // SAFETY: waiting lets the frees of all streams finish, and trimming releases only what is free.
        unsafe { checked(sys::cuCtxSynchronize()).and_then(|()| checked(sys::cuMemPoolTrimTo(pool, 0)))? };
        attempt()
    }

    unsafe fn free(&self, address: u64) {
        // SAFETY: the caller gives memory from `allocate`. This fails only if the device is lost, with its memory.
        self.current().map(|stream| unsafe { sys::cuMemFreeAsync(address, stream) }).ok();
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives a valid range.
        checked(unsafe { sys::cuMemsetD8Async(address, 0, bytes, self.current()?) })
    }

    unsafe fn upload(&self, address: u64, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives valid ranges.
        checked(unsafe { sys::cuMemcpyHtoDAsync_v2(address, from.cast(), bytes, self.current()?) })
    }

    unsafe fn download(&self, address: u64, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller gives valid ranges.
        checked(unsafe { sys::cuMemcpyDtoHAsync_v2(to.cast(), address, bytes, self.current()?) })
    }

    unsafe fn launch(&self, module: &Module, words: &[u64], geometry: &Geometry) -> Result<()> {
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
        // SAFETY: the driver has read pageable memory when `upload` returns, and it frees the copy after the kernel.
        unsafe {
            let uploaded = self.upload(address, words.as_ptr().cast(), size_of_val(words));
            let started = uploaded.and_then(|()| self.start(module, &mut (&raw mut address).cast(), geometry));
            self.free(address);
            started
        }
    }

    fn synchronise(&self) -> Result<()> {
        // SAFETY: the stream is valid.
        checked(unsafe { sys::cuStreamSynchronize(self.current()?) })
    }

    /// Pinned memory of the host, which has the same address on the device.
    fn allocate_mailbox(&self, bytes: usize) -> Result<Option<u64>> {
        self.current()?;
        // SAFETY: the driver writes the address.
        if_room(
            unsafe { output(|start| sys::cuMemHostAlloc(start, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)) }
                .map(|start| start as u64),
        )
    }

    unsafe fn free_mailbox(&self, address: u64) {
        // SAFETY: the caller gives a mailbox that no kernel uses.
        self.current().map(|_| unsafe { sys::cuMemFreeHost(address as *mut c_void) }).ok();
    }

    unsafe fn read_mailbox(&self, address: u64, words: &mut [u64]) -> Result<()> {
        // SAFETY: the mailbox has this many words, and no kernel is writing them.
        unsafe { words.as_mut_ptr().copy_from_nonoverlapping(address as *const u64, words.len()) };
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again, and the driver lets its work finish.
        self.current().map(|stream| unsafe { sys::cuStreamDestroy_v2(stream) }).ok();
    }
}
