//! Keeps the panics that Granum catches from the process's hook, which would print them.

use crate::sync::lock;
use std::cell::Cell;
use std::panic::{self, PanicHookInfo, UnwindSafe};
use std::sync::Mutex;

/// Whether `run` panics, which no hook gets to see. Each call adds a hook, in case the user has replaced the last one.
///
/// The thread must not be panicking, and the caller must delay forks.
pub(crate) fn panics_quietly(run: impl FnOnce() + UnwindSafe) -> bool {
    thread_local! {
        static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
    }
    intercept(|_| IS_EXPECTED.get());
    IS_EXPECTED.set(true);
    let panics = panic::catch_unwind(run).is_err();
    IS_EXPECTED.set(false);
    panics
}

/// Puts `handles` in front of the panic hook, which then sees only the panics for which that returns false.
pub(crate) fn intercept(handles: fn(&PanicHookInfo) -> bool) {
    // Of two threads that each took the hook and set their own, one would lose.
    static CHANGING: Mutex<()> = Mutex::new(());
    let _changing = lock(&CHANGING);
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !handles(info) {
            previous(info);
        }
    }));
}
