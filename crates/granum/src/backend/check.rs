//! The `check` device: the programs that a GPU would run, in an interpreter that watches for races.

use super::Memory;
use super::gpu::Driver;
use crate::sync::lock;
use crate::{Error, ErrorKind, Result};
use granum_ir::interpret::{self, Code, Trap};
use granum_ir::ir::Program;
use granum_ir::legalise::{Geometry, Target};
use std::sync::{LazyLock, Mutex};

static MEMORY: LazyLock<Mutex<interpret::Memory>> = LazyLock::new(Mutex::default);

pub(crate) struct Check(Target);

impl Check {
    /// The device is small, so that small launches already loop over their work.
    pub fn new(warp: usize) -> Check {
        Check(Target { warp, processors: 2, chip_bytes: 48 << 10, watches_for_races: true })
    }
}

fn trapped(Trap(what): Trap) -> Error {
    Error::new(ErrorKind::Driver, format!("the interpreter found {what}; this is a bug in Granum, please report it"))
}

impl Driver for Check {
    type Module = Code;

    fn memory(&self) -> Memory {
        Memory::Interpreted
    }

    fn target(&self) -> Target {
        self.0
    }

    fn compile(&self, program: &Program) -> Result<Code> {
        Ok(Code::new(program))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        Ok(lock(&MEMORY).allocate(bytes))
    }

    unsafe fn free(&self, address: u64) {
        lock(&MEMORY).free(address);
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        lock(&MEMORY).bytes(address, bytes).map(|memory| memory.fill(0)).map_err(trapped)
    }

    unsafe fn upload(&self, address: u64, from: *const u8, bytes: usize) -> Result<()> {
        let mut memory = lock(&MEMORY);
        let to = memory.bytes(address, bytes).map_err(trapped)?;
        // SAFETY: the caller gives a valid range.
        unsafe { from.copy_to_nonoverlapping(to.as_mut_ptr(), bytes) };
        // SAFETY: the range is valid, and holds bytes that may be padding, which the interpreter must find initialised.
        unsafe { freeze(to.as_mut_ptr()) };
        Ok(())
    }

    unsafe fn download(&self, address: u64, to: *mut u8, bytes: usize) -> Result<()> {
        let mut memory = lock(&MEMORY);
        // SAFETY: the caller gives a valid range.
        unsafe { to.copy_from_nonoverlapping(memory.bytes(address, bytes).map_err(trapped)?.as_ptr(), bytes) };
        Ok(())
    }

    unsafe fn launch(&self, code: &Code, words: &[u64], geometry: &Geometry) -> Result<()> {
        interpret::run(code, words, geometry.blocks, geometry.chip_bytes, &mut lock(&MEMORY)).map_err(trapped)
    }

    fn synchronise(&self) -> Result<()> {
        Ok(())
    }
}

/// Gives bytes that were copied from padding some fixed value: as far as the compiler knows, this writes them.
unsafe fn freeze(start: *mut u8) {
    // SAFETY: the instruction is a comment.
    unsafe { std::arch::asm!("/* {0} */", in(reg) start, options(nostack, preserves_flags)) };
}
