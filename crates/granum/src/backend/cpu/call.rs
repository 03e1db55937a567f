//! Calls a generated routine on one thread: its frame, its memory, and its faults and messages.

use super::Part;
use super::residue;
use super::routines::Compiled;
use super::worker::Worker;
use crate::backend::{Launch, fault, unwind};
use crate::error::{Error, Result};
use granum_ir::ir::{ArrayId, Message, SiteId};
use granum_ir::vectorise::frame::{self, Task};
use granum_ir::vectorise::llvm;
use std::cell::Cell;
use std::sync::atomic::AtomicBool;

pub(super) type Entry = unsafe extern "C" fn(words: *const u64, frame: *const u64) -> u64;

/// Each part of a thread's memory begins on a cache line, or as an element needs.
const ALIGNMENT: u64 = 128;

/// The functions that generated code calls.
pub(super) fn host_functions() -> [(&'static str, *const ()); 2] {
    [(llvm::PRINT, print as *const ()), (llvm::RESIDUE, owed as *const ())]
}

/// A thread's use of a routine, for one launch.
pub(super) struct Call<'a> {
    launch: &'a Launch<'a>,
    compiled: &'a Compiled,
    /// It is followed by the words of a total, then by those of a message.
    frame: *mut u64,
    /// Why a line could not be printed.
    print_error: Cell<Option<Error>>,
}

impl<'a> Call<'a> {
    /// Lays out the worker's memory, which the call has to itself until it is dropped. The threads of the launch
    /// share the `locks`.
    #[inline(always)]
    pub fn new(
        launch: &'a Launch<'a>,
        compiled: &'a Compiled,
        worker: &'a Worker,
        has_failed: &'a AtomicBool,
        locks: *mut u8,
    ) -> Result<Self> {
        let Launch { label, kernel, words, .. } = launch;
        let frame_words = frame::len(kernel.arrays.len());
        let header_words = frame_words + kernel.body.results.len() + compiled.message_words;
        let padded = |bytes: u64| bytes.checked_next_multiple_of(ALIGNMENT).unwrap_or(u64::MAX);
        let workspace = padded((header_words * size_of::<u64>()) as u64);
        let first_array = workspace + padded(compiled.workspace_bytes as u64);
        let variant = &compiled.variant;
        let has_own_arrays = kernel.is_team || !variant.copied.is_empty() || !variant.appends(kernel).is_empty();
        let own_arrays = || kernel.arrays.ids().take_while(|_| has_own_arrays);
        let bytes_of = |array: ArrayId| {
            let scratch = || kernel.scratch_bytes(&kernel.arrays[array], words, variant.team_size);
            variant.own_bytes(kernel, array, words).or_else(scratch).unwrap_or(u64::MAX)
        };
        let bytes = own_arrays().map(bytes_of).map(padded).fold(first_array, u64::saturating_add);
        let Some(start) = worker.frame(bytes as usize) else {
            let scratch = own_arrays().map(bytes_of).fold(0, u64::saturating_add);
            return Err(fault::no_room(label, format_args!("{scratch} bytes of scratch; use a smaller shape")));
        };

        let call = Call { launch, compiled, frame: start.cast(), print_error: Cell::new(None) };
        call.set(frame::TOTAL, call.total().cast::<u64>() as u64);
        call.set(frame::MESSAGE, call.message() as u64);
        call.set(frame::WORKSPACE, start as u64 + workspace);
        call.set(frame::HAS_FAILED, has_failed.as_ptr() as u64);
        call.set(frame::LOCKS, locks as u64);
        let mut next = start as u64 + first_array;
        for array in own_arrays() {
            call.set(frame::own_address(array), next);
            next += padded(bytes_of(array));
        }
        Ok(call)
    }

    fn set(&self, word: usize, value: u64) {
        // SAFETY: the words of `frame` are within the memory that `new` has laid out.
        unsafe { self.frame.add(word).write(value) }
    }

    fn total(&self) -> *mut [u64] {
        let kernel = self.launch.kernel;
        std::ptr::slice_from_raw_parts_mut(
            self.frame.wrapping_add(frame::len(kernel.arrays.len())),
            kernel.body.results.len(),
        )
    }

    fn message(&self) -> *const u64 {
        self.total().cast::<u64>().wrapping_add(self.total().len())
    }

    pub fn has_copies(&self) -> bool {
        !self.compiled.variant.copied.is_empty()
    }

    /// Does what [`Job::run`](crate::backend::Job::run) does. The error is `None` if the fault is another thread's.
    ///
    /// # Safety
    /// As for that. The part must lie in the domain for which the routine was prepared, and its copies must be open.
    pub unsafe fn run(&self, part: &Part) -> Result<(), Option<Error>> {
        for axis in 0..self.launch.domain.rank {
            self.set(frame::LOWER + axis, part.lower[axis]);
            self.set(frame::EXTENTS + axis, part.extents[axis]);
        }
        self.set(frame::START, part.positions.start);
        self.set(frame::END, part.positions.end);
        // SAFETY: as the caller promises. The words of the total are this thread's, and the routine sets them all.
        unsafe {
            match self.launch.job.total() {
                None => self.perform(Task::Run),
                Some(joining) if self.launch.kernel.output.is_none() => {
                    self.perform(Task::Run).map(|()| joining.join_words(part.total, &*self.total()))
                }
                Some(joining) => {
                    self.total().cast::<u64>().write_bytes(0, self.total().len());
                    joining.encode(part.total, &mut *self.total());
                    self.perform(if part.emits { Task::Run } else { Task::Total })?;
                    joining.decode(&*self.total(), part.total);
                    Ok(())
                }
            }
        }
    }

    /// Opens or merges a stripe of the copies.
    ///
    /// # Safety
    /// As for [`Self::perform`].
    pub unsafe fn on_stripe(&self, task: Task, stripe: usize) -> Result<(), Option<Error>> {
        self.set(frame::START, stripe as u64);
        // SAFETY: as the caller promises.
        unsafe { self.perform(task) }
    }

    /// # Safety
    /// The launch's views must be in the host's memory, and the frame and other threads must be as the task needs.
    unsafe fn perform(&self, task: Task) -> Result<(), Option<Error>> {
        self.set(frame::TASK, task as u64);
        self.set(frame::CONTEXT, std::ptr::from_ref(self) as u64);
        // SAFETY: as the caller promises. The routine has checked or proved each access, for these words.
        match unsafe { (self.compiled.entry)(self.launch.words.as_ptr(), self.frame) } {
            frame::DONE => Ok(()),
            frame::STOPPED => Err(self.print_error.take()),
            status => {
                let site = SiteId::new(status as usize - 1);
                Err(Some(fault::failed(self.launch.label, self.launch.kernel.sites[site].location, &self.text(site))))
            }
        }
    }

    /// What the message says that the routine has just left for a site.
    #[cold]
    fn text(&self, site: SiteId) -> String {
        let site = &self.launch.kernel.sites[site];
        let label = |array| self.launch.label_of(array);
        // SAFETY: the frame has room for the words of any site, and the routine has stored this one's.
        fault::text(&site.message, unsafe { std::slice::from_raw_parts(self.message(), site.words) }, label)
    }
}

extern "C" fn print(call: &Call, site: usize) -> u64 {
    let site = SiteId::new(site);
    let message: &Message = &call.launch.kernel.sites[site].message;
    let outcome = unwind::catch(call.launch.label, || fault::print(message, &call.text(site)));
    outcome.map_err(|error| call.print_error.set(Some(error))).is_err().into()
}

extern "C" fn owed(at: *const u8, old: f32, addend: f32) -> f32 {
    residue::owed(at, old, addend)
}
