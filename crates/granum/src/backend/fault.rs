//! The texts of faults, and how native code raises and catches them.

use crate::{Error, ErrorKind};
use granum_ir::ir::{Array, Kernel};
use std::cell::{Cell, RefCell};
use std::fmt::{Debug, Display};
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Once;

pub(crate) const DIVERGENT_BARRIER: &str =
    "divergent barrier: all threads of a team must reach each barrier, collective and `threads` range together";

pub(crate) fn name(label: Option<&str>) -> String {
    label.map_or("scratch".into(), |label| format!("{label:?}"))
}

pub(crate) fn bad_index<T: Debug>(label: Option<&str>, index: &[T], shape: &[T]) -> String {
    match (index, shape) {
        ([index], [extent]) => {
            format!("index {index:?} is out of bounds for {}, whose extent is {extent:?}", name(label))
        }
        _ => format!("index {index:?} is out of bounds for {}, whose shape is {shape:?}", name(label)),
    }
}

/// The words are the index counted from the start, the shape, and the start.
pub(crate) fn bad_offset_index(label: Option<&str>, words: &[u64]) -> String {
    let rank = words.len() / 3;
    let from_start = |part: usize, axis: usize| words[part * rank + axis].wrapping_add(words[2 * rank + axis]) as i64;
    let index: Vec<_> = (0..rank).map(|axis| from_start(0, axis)).collect();
    let ranges: Vec<_> = (0..rank).map(|axis| words[2 * rank + axis] as i64..from_start(1, axis)).collect();
    format!("index {index:?} is out of bounds for {}, whose indices are {ranges:?}", name(label))
}

pub(crate) fn bad_slice<T: Display>(label: Option<&str>, [axis, start, end, extent]: [T; 4]) -> String {
    format!("range {start}..{end} is out of bounds for axis {axis} of {}, whose extent is {extent}", name(label))
}

pub(super) fn failed(label: &str, location: impl Display, what: &str) -> Error {
    Error::new(ErrorKind::Fault, format!("kernel {label:?} failed at {location}: {what}"))
}

pub(super) fn no_room(label: &str, what: impl Display) -> Error {
    Error::new(ErrorKind::OutOfMemory, format!("kernel {label:?} cannot run: there is no room for {what}"))
}

/// The scratch of one team, or an error if it is too large to count.
pub(super) fn scratch_bytes(label: &str, kernel: &Kernel, words: &[u64], team_size: usize) -> Result<u64, Error> {
    let add = |sum: u64, array: &Array| sum.checked_add(kernel.scratch_bytes(array, words, team_size)?);
    kernel.arrays.iter().try_fold(0, add).ok_or_else(|| uncountable_scratch(label))
}

pub(super) fn uncountable_scratch(label: &str) -> Error {
    no_room(label, format_args!("over {} bytes of scratch; use smaller shapes", u64::MAX))
}

thread_local! {
    static IN_KERNEL: Cell<bool> = const { Cell::new(false) };
    /// Where the kernel on this thread is unwinding from.
    static ORIGIN: RefCell<Option<String>> = const { RefCell::new(None) };
}

fn note_origin(location: &Location) {
    ORIGIN.set(Some(format!("{}:{}", location.file(), location.line())));
}

/// Ends the kernel with a fault at the caller's line. Outside a kernel it panics.
#[cold]
#[track_caller]
pub(crate) fn raise(what: String) -> ! {
    raise_at(Location::caller(), what)
}

#[track_caller]
pub(super) fn raise_at(location: &Location, what: String) -> ! {
    if !IN_KERNEL.get() || !cfg!(panic = "unwind") {
        panic!("{what}");
    }
    note_origin(location);
    panic::resume_unwind(Box::new(what))
}

/// Runs native code of the kernel `label`, and turns its panic into a fault.
pub(super) fn catch<R>(label: &str, run: impl FnOnce() -> R) -> Result<R, Error> {
    install_hook();
    let outer = IN_KERNEL.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    IN_KERNEL.set(outer);
    outcome.map_err(|payload| {
        if let Some(NoRoom(bytes)) = payload.downcast_ref() {
            return no_room(label, format_args!("{bytes} bytes of scratch; use a smaller shape"));
        }
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        failed(label, ORIGIN.take().as_deref().unwrap_or("an unknown line"), text.unwrap_or("a panic"))
    })
}

/// What a kernel unwinds with when it cannot have this many bytes of scratch.
pub(super) struct NoRoom(pub usize);

/// Only a hook sees where a panic happened. This one keeps those of kernels quiet, and passes the others on.
fn install_hook() {
    static HOOK: Once = Once::new();
    if cfg!(panic = "unwind") && !HOOK.is_completed() && !std::thread::panicking() {
        HOOK.call_once(|| {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| match info.location() {
                Some(location) if IN_KERNEL.get() => note_origin(location),
                _ => previous(info),
            }));
        });
    }
}

pub(crate) fn too_large(label: &str, bytes: usize, place: impl std::fmt::Display) -> Error {
    let text =
        format!("{place} has no room for the {bytes} bytes of {label:?}; free other arrays, or use a smaller one");
    Error::new(ErrorKind::OutOfMemory, text)
}
