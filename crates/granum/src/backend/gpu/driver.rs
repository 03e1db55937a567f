//! What differs between GPUs.

use crate::Result;
use crate::backend::Memory;
use granum_ir::ir::Program;
use granum_ir::legalise::{Geometry, Target};

/// One stream of a GPU. Its methods queue their work in order, and their addresses must be valid for that work.
pub(crate) trait Driver: Send + Sync + 'static {
    /// A program that any stream of the device can run.
    type Module: Send + Sync;

    fn memory(&self) -> Memory;

    fn target(&self) -> Target;

    fn compile(&self, program: &Program) -> Result<Self::Module>;

    /// `None` if there is no room.
    fn allocate(&self, bytes: usize) -> Result<Option<u64>>;

    unsafe fn free(&self, address: u64);

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()>;

    /// `from` must stay valid until the next `synchronise`.
    unsafe fn upload(&self, address: u64, from: *const u8, bytes: usize) -> Result<()>;

    /// `to` must stay valid, and has its contents, at the next `synchronise`.
    unsafe fn download(&self, address: u64, to: *mut u8, bytes: usize) -> Result<()>;

    /// The words and the geometry must be those that `configure` gave for the module's variant.
    unsafe fn launch(&self, module: &Self::Module, words: &[u64], geometry: &Geometry) -> Result<()>;

    fn synchronise(&self) -> Result<()>;

    /// Memory for a few words that kernels write and the host reads. A driver can make reading it cost no copy.
    fn allocate_mailbox(&self, bytes: usize) -> Result<Option<u64>> {
        self.allocate(bytes)
    }

    /// The stream must be idle.
    unsafe fn free_mailbox(&self, address: u64) {
        // SAFETY: the caller gives a mailbox, which here is ordinary memory.
        unsafe { self.free(address) }
    }

    /// The stream must be idle.
    unsafe fn read_mailbox(&self, address: u64, words: &mut [u64]) -> Result<()> {
        // SAFETY: the caller gives a mailbox with this many words, and `words` lasts until the copy is done.
        unsafe { self.download(address, words.as_mut_ptr().cast(), size_of_val(words)) }
            .and_then(|()| self.synchronise())
    }
}
