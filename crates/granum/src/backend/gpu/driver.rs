//! What differs between GPUs.

use crate::Result;
use crate::backend::cache::{Cache, Source};
use crate::backend::{Memory, Signal, Transfer};
use granum_ir::ir::Program;
use granum_ir::legalise::{Geometry, Target};
use std::ffi::c_void;

/// One stream of a GPU. Its methods queue their work in order, and their addresses must be valid for that work.
pub(crate) trait Driver: Send + Sync + 'static {
    /// A program that any stream of the device can run.
    type Module: Send + Sync;
    type Signal: Signal;

    fn memory(&self) -> Memory;

    fn target(&self) -> Target;

    fn compile(&self, program: &Program) -> Result<Self::Module>;

    /// `None` if there is no room.
    fn allocate(&self, bytes: usize) -> Result<Option<u64>>;

    unsafe fn free(&self, address: u64);

    /// As in [`Backend`](crate::backend::Backend), like the next three.
    fn cached_bytes(&self) -> Result<usize>;

    fn trim(&self) -> Result<()>;

    fn set_ceiling(&self, bytes: usize) -> Result<()>;

    fn foreign_stream(&self) -> Result<Option<*mut c_void>>;

    /// The device's cache of pinned memory, and where that comes from.
    fn pinned(&self) -> (&Cache, &impl Source);

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()>;

    /// The host's range must stay valid until the transfer is done.
    unsafe fn transfer(&self, transfer: Transfer) -> Result<()>;

    /// The words and the geometry must be those that `configure` gave for the module's variant.
    unsafe fn launch(&self, module: &'static Self::Module, words: &[u64], geometry: &Geometry) -> Result<()>;

    fn synchronise(&self) -> Result<()>;

    fn signal(&self, is_timed: bool) -> Result<Self::Signal>;

    fn follow(&self, signal: &Self::Signal) -> Result<()>;

    /// Memory for a few words that kernels write and the host reads. A driver can make reading it cost no copy.
    fn allocate_mailbox(&self, bytes: usize) -> Result<Option<u64>> {
        self.allocate(bytes)
    }

    /// The stream must be idle.
    unsafe fn free_mailbox(&self, address: u64) {
        // SAFETY: the caller gives a mailbox, which here is ordinary memory.
        unsafe { self.free(address) }
    }

    /// Does not wait. The mailbox must have this many words.
    unsafe fn read_mailbox(&self, address: u64, words: &mut [u64]) -> Result<()>;
}
