//! Compiles programs on threads of their own, so that the host goes on to its next launches.

use crate::backend::float_mode::StandardFloats;
use crate::backend::{compiler_thread, no_compiler_thread};
use crate::error::{Error, ErrorKind, Result};
use crate::fork::Process;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::thread::{JoinHandle, available_parallelism};

/// What a driver makes of a program that it accepts.
pub(crate) enum Build<M> {
    Done(M),
    /// Runs the vendor's compiler.
    Slow(Box<dyn FnOnce() -> Result<M> + Send>),
}

/// A module, once it is compiled.
pub(super) struct Compilation<M>(OnceLock<Result<M>>);

impl<M: Send + Sync> Compilation<M> {
    /// `name` makes an error say which kernel it is about.
    pub fn start(build: Build<M>, name: impl FnOnce(Error) -> Error + Send + 'static) -> Result<&'static Self> {
        let compile = match build {
            Build::Done(module) => return Ok(Box::leak(Box::new(Compilation(Ok(module).into())))),
            Build::Slow(compile) => compile,
        };
        let compilation: &'static Self = Box::leak(Box::new(Compilation(OnceLock::new())));
        Compilers::start(move || {
            let _floats = StandardFloats::enter();
            let panicked = |_| Err(Error::new(ErrorKind::Driver, "its compilation panicked; please report this"));
            compilation
                .0
                .get_or_init(|| catch_unwind(AssertUnwindSafe(compile)).unwrap_or_else(panicked).map_err(name));
        })?;
        Ok(compilation)
    }

    pub fn is_over(&self) -> bool {
        self.0.get().is_some()
    }

    pub fn ready(&self) -> Option<&M> {
        self.0.get()?.as_ref().ok()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.0.get(), Some(Err(_)))
    }

    pub fn wait(&self) -> Result<&M> {
        self.0.wait().as_ref().map_err(Error::clone)
    }
}

/// The compilers that a thread has started, the oldest first.
///
/// The thread waits for them when it ends or calls `exit`. A handler of `atexit` would be too late: a compiler
/// registers the destructors of its statics as it works, and those run first.
struct Compilers {
    threads: VecDeque<JoinHandle<()>>,
    process: Process,
}

thread_local! {
    static COMPILERS: RefCell<Compilers> = RefCell::new(Compilers { threads: VecDeque::new(), process: Process::current() });
}

impl Compilers {
    /// First waits until a core is free.
    fn start(work: impl FnOnce() + Send + 'static) -> Result<()> {
        let cores = available_parallelism().map_or(1, NonZero::get);
        COMPILERS.try_with(|compilers| compilers.borrow_mut().wait_until_at_most(cores - 1)).ok();
        let mut thread = Some(compiler_thread().spawn(work).map_err(no_compiler_thread)?);
        COMPILERS.try_with(|compilers| compilers.borrow_mut().threads.extend(thread.take())).ok();
        // A thread that is ending has lost its list.
        thread.map(JoinHandle::join);
        Ok(())
    }

    fn wait_until_at_most(&mut self, most: usize) {
        if !self.process.is_current() {
            // The threads are the parent's.
            std::mem::forget(std::mem::take(&mut self.threads));
            self.process = Process::current();
        }
        self.threads.retain(|thread| !thread.is_finished());
        let surplus = self.threads.len().saturating_sub(most);
        self.threads.drain(..surplus).for_each(|thread| _ = thread.join());
    }
}

impl Drop for Compilers {
    fn drop(&mut self) {
        self.wait_until_at_most(0);
    }
}
