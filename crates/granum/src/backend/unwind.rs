//! How a kernel's native code raises a fault, and how its launch catches it.

use super::fault::{failed, no_room};
use crate::error::Error;
use crate::fork;
use crate::language::caller::as_device_code;
use crate::panic_hook::intercept;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::Once;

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
#[inline(always)]
pub(super) fn catch<R>(label: &str, run: impl FnOnce() -> R) -> Result<R, Error> {
    install_hook();
    let outer = IN_KERNEL.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| as_device_code(run)));
    IN_KERNEL.set(outer);
    outcome.map_err(|payload| caught(label, &*payload))
}

#[cold]
fn caught(label: &str, payload: &(dyn Any + Send)) -> Error {
    if let Some(NoRoom(bytes)) = payload.downcast_ref() {
        return no_room(label, format_args!("{bytes} bytes of scratch; use a smaller shape"));
    }
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    failed(label, ORIGIN.take().as_deref().unwrap_or("an unknown line"), text.unwrap_or("a panic"))
}

/// What a kernel unwinds with when it cannot have this many bytes of scratch.
pub(super) struct NoRoom(pub usize);

/// Only a hook sees where a panic happened. This one keeps those of kernels quiet, and passes the others on.
fn install_hook() {
    static HOOK: Once = Once::new();
    if cfg!(panic = "unwind") && !HOOK.is_completed() && !std::thread::panicking() {
        let _delay = fork::delay();
        HOOK.call_once(|| {
            intercept(|info| info.location().filter(|_| IN_KERNEL.get()).map(note_origin).is_some());
        });
    }
}
