//! Locking and waiting.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Longer than the gap between the launches of a busy program, and short beside a time slice.
const SPIN: Duration = Duration::from_micros(200);

/// The state behind the library's locks stays valid if a thread panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Spins until `done`, and gives up after a while.
pub(crate) fn spin_until(done: impl Fn() -> bool) -> bool {
    let mut since = None;
    loop {
        for _ in 0..128 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if since.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
    }
}
