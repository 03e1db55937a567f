//! A fault that a queue has found, and the threads that know of it.

use crate::error::Error;
use crate::sync::lock;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Thread(u64);

impl Thread {
    /// Unlike `thread::current`, this works while the process exits.
    pub fn current() -> Thread {
        static THREADS: AtomicU64 = AtomicU64::new(0);
        thread_local!(static NUMBER: u64 = THREADS.fetch_add(1, Relaxed));
        Thread(NUMBER.with(|number| *number))
    }
}

pub(crate) struct Failure {
    error: Error,
    /// The threads to which some call has returned the error.
    told: Mutex<Vec<Thread>>,
}

impl Failure {
    pub fn new(error: Error) -> Failure {
        Failure { error, told: Mutex::default() }
    }

    /// The error, which the caller must pass on to the user.
    pub fn tell(&self) -> Error {
        let mut told = lock(&self.told);
        if !told.contains(&Thread::current()) {
            told.push(Thread::current());
        }
        self.error.clone()
    }

    pub fn is_known_to(&self, thread: Thread) -> bool {
        lock(&self.told).contains(&thread)
    }

    /// Whether any thread has had the error.
    pub fn is_collected(&self) -> bool {
        !lock(&self.told).is_empty()
    }
}
