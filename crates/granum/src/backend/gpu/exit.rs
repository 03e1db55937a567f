//! The end of a queue and of the process. A fault that nobody has collected by then is printed, and makes the process
//! exit with a failure status.

use crate::backend::Backend;
use crate::error::Error;
use crate::fork::{ForkSafe, Process};
use crate::profile;
use crate::sync::lock;
use std::any::TypeId;
use std::collections::BTreeSet;
use std::io::{Write, stderr};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::{process, thread, time::Duration};

/// A queue, and the process that opened it.
type Opened = (Process, Weak<dyn Backend>);

/// The queues whose work may not have been checked. A forked child inherits the list, but not the work.
static QUEUES: ForkSafe<Mutex<Vec<Opened>>> = ForkSafe::new(Mutex::new(Vec::new()));
/// The process in which an error was lost, or zero.
static FAILED_PROCESS: AtomicU32 = AtomicU32::new(0);

/// Has the queue finished at exit, unless it is dropped before. `driver` is the type of its driver.
pub(super) fn register(queue: &Arc<dyn Backend>, driver: TypeId) {
    // Exit handlers run in reverse, and a driver may have one of its own. So each driver is followed by one of ours.
    static DRIVERS: Mutex<BTreeSet<TypeId>> = Mutex::new(BTreeSet::new());
    if lock(&DRIVERS).insert(driver) {
        // SAFETY: the handler takes no arguments, and does not unwind.
        unsafe { libc::atexit(finish_all) };
    }
    lock(QUEUES.get()).push((Process::current(), Arc::downgrade(queue)));
}

/// For a queue that is being dropped, once it has finished.
pub(super) fn unregister(queue: &dyn Backend) {
    lock(QUEUES.get()).retain(|(_, other)| !std::ptr::addr_eq(other.as_ptr(), queue));
}

/// The queues of this process. One that is being dropped is `None`.
fn own_queues() -> Vec<Option<Arc<dyn Backend>>> {
    lock(QUEUES.get()).iter().filter(|(process, _)| process.is_current()).map(|(_, queue)| queue.upgrade()).collect()
}

extern "C" fn finish_all() {
    // A tool that exits in a hook may have been called with a queue's lock held.
    if profile::is_in_tool() {
        return;
    }
    own_queues().iter().flatten().for_each(|queue| queue.finish());
    // Another thread may be dropping a queue, and still be waiting for the kernel that fails.
    while own_queues().iter().any(Option::is_none) {
        thread::sleep(Duration::from_millis(1));
    }
}

pub(super) fn report_lost(error: &Error) {
    // Standard error may be closed, and a panic in an exit handler would abort.
    stderr().write_all(format!("granum: nobody collected this error: {error}\n").as_bytes()).ok();
    if FAILED_PROCESS.swap(process::id(), Relaxed) == 0 {
        fail_at_exit();
    }
}

/// Only an exit handler can change the status, and only by calling `exit` again. The C library then goes on with the
/// remaining handlers and flushes its streams, which `_exit` would not. Rust has flushed its own by then.
fn exit_again_if_failed() {
    if FAILED_PROCESS.load(Relaxed) == process::id() {
        // SAFETY: the handler that calls this holds no lock, and has been taken off the list.
        unsafe { libc::exit(libc::EXIT_FAILURE) }
    }
}

/// This works during the exit too: a handler that is added then runs next.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn fail_at_exit() {
    use std::ffi::{c_int, c_void};
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn keep_or_fail(status: c_int, _: *mut c_void) {
        // The parent sees the low byte alone.
        if status as u8 == 0 {
            exit_again_if_failed();
        }
    }
    // SAFETY: the handler has glibc's signature, ignores its argument, and does not unwind.
    unsafe { on_exit(keep_or_fail, std::ptr::null_mut()) };
}

/// Other C libraries do not tell a handler the status, so there every status becomes 1.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn fail_at_exit() {
    extern "C" fn fail() {
        exit_again_if_failed();
    }
    // SAFETY: the handler takes no arguments, and does not unwind.
    unsafe { libc::atexit(fail) };
}
