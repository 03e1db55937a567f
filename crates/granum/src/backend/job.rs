//! A launch as a back end sees it, with nothing generic left.

use super::cpu::Part;
use super::plan::Plan;
use granum_ir::ir::{Domain, Kernel};
use granum_ir::lower::Request;
use std::alloc::Layout;

pub(crate) struct Launch<'a> {
    pub label: &'a str,
    pub plan: &'static Plan,
    pub kernel: &'static Kernel,
    pub domain: &'a Domain,
    /// The captures. A back end may append words of its own.
    pub words: &'a mut Vec<u64>,
    pub job: &'a dyn Job,
}

/// What a back end needs of a launch. Threads may share it: captures are plain data and handles.
pub(crate) trait Job {
    /// The function's address identifies the code.
    fn request(&self) -> fn() -> Request;

    /// Writes the words of the captures, which are zero to begin with.
    fn encode(&self, words: &mut [u64]);

    fn total(&self) -> Option<&dyn Joining>;

    /// Runs the kernel natively.
    ///
    /// # Safety
    /// The kernel must have been lowered, and its views must be in the host's memory. `part.total` must be
    /// a value.
    unsafe fn run(&self, part: &Part);
}

/// The job of a loop whose words are already made, and that only generated code runs.
pub(crate) struct Generated;

impl Job for Generated {
    fn request(&self) -> fn() -> Request {
        unreachable!("the kernel has been lowered")
    }

    fn encode(&self, _: &mut [u64]) {
        unreachable!("the words are made")
    }

    fn total(&self) -> Option<&dyn Joining> {
        None
    }

    unsafe fn run(&self, _: &Part) {
        unreachable!("the kernel has no native copy")
    }
}

/// The values of a reduction or a scan, each with its exact sums, as bytes. Each pointer must be to one, or for `set_identity` to room for one.
pub(crate) trait Joining {
    fn layout(&self) -> Layout;
    unsafe fn set_identity(&self, value: *mut u8);
    unsafe fn join(&self, total: *mut u8, value: *const u8);
    /// Writes the words of a value, which are zero to begin with.
    unsafe fn encode(&self, value: *const u8, words: &mut [u64]);
    unsafe fn decode(&self, words: &[u64], value: *mut u8);
    unsafe fn join_words(&self, total: *mut u8, words: &[u64]);
    /// Takes the result of the CPU.
    unsafe fn finish(&self, total: *const u8);
    /// Takes the result of a GPU.
    fn receive(&self, words: &[u64]);
}
