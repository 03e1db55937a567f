//! Lets Ctrl-C stop a call between its launches.
//!
//! Python only notes a signal, and runs the handler when the main thread asks for that with the GIL.

use pyo3::prelude::*;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// Taking the GIL from a busy thread takes 5 ms.
const PERIOD: Duration = Duration::from_millis(100);

enum State {
    /// The thread is in no call.
    Idle,
    Watching {
        last_look: Instant,
    },
    /// A handler has raised this.
    Interrupted(PyErr),
}

thread_local!(static STATE: Cell<State> = const { Cell::new(State::Idle) });

/// The queues ask this before each launch.
pub(crate) fn is_interrupted() -> bool {
    // A handler may call a kernel itself, and finds the thread idle.
    let state = match STATE.replace(State::Idle) {
        State::Watching { last_look } if last_look.elapsed() >= PERIOD => match Python::attach(|py| py.check_signals())
        {
            Ok(()) => State::Watching { last_look: Instant::now() },
            Err(exception) => State::Interrupted(exception),
        },
        state => state,
    };
    let is_interrupted = matches!(state, State::Interrupted(_));
    STATE.set(state);
    is_interrupted
}

/// Runs `work`, which must not unwind. Whatever that makes of an interrupted launch, the handler's exception is raised.
pub(crate) fn watch<R>(work: impl FnOnce() -> R) -> PyResult<R> {
    let outer = STATE.replace(State::Watching { last_look: Instant::now() });
    let result = work();
    match STATE.replace(outer) {
        State::Interrupted(exception) => Err(exception),
        _ => Ok(result),
    }
}
