//! What differs between GPUs.

use super::{Build, Node};
use crate::backend::spare::{Cache, Source};
use crate::error::Result;
use crate::work::{ForeignOrder, Memory, Signal, Transfer};
use granum_ir::ir::Program;
use granum_ir::legalise::{Geometry, Target};
use granum_ir::print::{Dialect, MAX_PARAMETERS};
use std::{any::Any, ffi::c_void, mem::MaybeUninit};

/// One stream of a GPU. Its methods queue their work in order, and their addresses must be valid for that work.
pub(crate) trait Driver: Send + Sync + 'static {
    /// A program that any stream of the device can run.
    type Module: Send + Sync + 'static;
    type Signal: Signal;

    /// Whether the host may write the mailbox, and sees a kernel's words in it without waiting for the stream.
    const HAS_LIVE_MAILBOX: bool = false;

    fn memory(&self) -> Memory;

    fn target(&self) -> Target;

    /// The language that the device takes. An interpreter gives those of the devices that it stands for.
    fn dialects(&self) -> &'static [Dialect];

    /// Fails if the device's limits rule the program out.
    fn compile(&self, program: Program) -> Result<Build<Self::Module>>;

    /// `None` if there is no room.
    fn allocate(&self, bytes: usize) -> Result<Option<u64>>;

    unsafe fn free(&self, address: u64, bytes: usize);

    /// As in [`Backend`](crate::backend::Backend), like the next three.
    fn cached_bytes(&self) -> Result<usize>;

    fn trim(&self) -> Result<()>;

    fn set_ceiling(&self, bytes: usize) -> Result<()>;

    fn foreign_stream(&self) -> Result<Option<*mut c_void>>;

    /// Only a driver that gives a [`foreign_stream`](Self::foreign_stream) is asked.
    unsafe fn order_with_foreign(&self, _: ForeignOrder) -> Result<()> {
        unreachable!("no other library can reach the device")
    }

    /// The device's cache of pinned memory, and where that comes from.
    fn pinned(&self) -> (&Cache, &impl Source);

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()>;

    /// The host's range must stay valid until the transfer is done.
    unsafe fn transfer(&self, transfer: Transfer) -> Result<()>;

    /// Is done with `words` when it returns.
    unsafe fn upload(&self, address: u64, words: &[u64]) -> Result<()> {
        // SAFETY: the caller gives a valid address, and the words last until the wait is over.
        unsafe { self.transfer(Transfer::of_words(address, words)) }.and_then(|()| self.synchronise())
    }

    /// The words and the geometry must be those that `configure` gave for the module's variant.
    unsafe fn launch(&self, module: &'static Self::Module, words: &[u64], geometry: &Geometry) -> Result<()>;

    /// Launches each node, behind those that it waits for. `native` starts empty, and is kept for as long as the nodes
    /// stay the same.
    unsafe fn launch_all(&self, nodes: &[Node<Self::Module>], _native: &mut Option<Box<dyn Any + Send>>) -> Result<()> {
        // SAFETY: the caller vouches for each node.
        nodes.iter().try_for_each(|node| unsafe { self.launch(node.module, &node.words, &node.geometry) })
    }

    fn synchronise(&self) -> Result<()>;

    fn signal(&self, is_timed: bool) -> Result<Self::Signal>;

    fn follow(&self, signal: &Self::Signal) -> Result<()>;

    /// Memory for a few words that kernels write and the host reads. By default it is the host's pinned memory, for a
    /// device that reaches that at the same address.
    fn allocate_mailbox(&self, bytes: usize) -> Result<Option<u64>> {
        self.pinned().1.obtain(bytes)
    }

    /// The stream must be idle.
    unsafe fn free_mailbox(&self, address: u64, bytes: usize) {
        // SAFETY: the caller gives a mailbox of this size, which no kernel uses.
        unsafe { self.pinned().1.release(address, bytes) }
    }

    /// Does not wait, and sees at least the work that a finished wait or signal covers. The mailbox must have this many
    /// words.
    unsafe fn read_mailbox(&self, address: u64, words: &mut [u64]) -> Result<()> {
        // SAFETY: the mailbox is the host's memory.
        unsafe { read_pinned(address, words) };
        Ok(())
    }
}

/// # Safety
/// The host must have this many words at the address. A device may be writing them.
pub(crate) unsafe fn read_pinned(address: u64, words: &mut [u64]) {
    for (position, word) in words.iter_mut().enumerate() {
        // SAFETY: as the caller promises.
        *word = unsafe { (address as *const u64).add(position).read_volatile() };
    }
}

/// Calls `launch` with a pointer to each of the words that `parameters` lists, as CUDA and HIP take them.
pub(crate) fn with_pointers<R>(words: &[u64], parameters: &[usize], launch: impl FnOnce(*mut *mut c_void) -> R) -> R {
    let mut pointers = [MaybeUninit::uninit(); MAX_PARAMETERS];
    for (pointer, &word) in pointers[..parameters.len()].iter_mut().zip(parameters) {
        pointer.write(&raw const words[word]);
    }
    launch(pointers.as_mut_ptr().cast())
}
