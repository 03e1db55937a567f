//! Starts the listeners that the environment asks for, and has them report when the process exits.

use super::{LISTENERS, NAMES, Profiler, TIMER, TOOL, UNREAD, kokkos, nvtx, recorder, trace::Trace};
use crate::error::{Error, Result};
use crate::fork::{self, Process};
use crate::settings;
use std::io::{Write, stderr};
use std::sync::{LazyLock, atomic::Ordering::Relaxed};

struct Started {
    /// The listeners follow this process, and not its forked children.
    process: Process,
    summary: Option<Profiler>,
    nsight: bool,
}

static STARTED: LazyLock<Result<Started>> = LazyLock::new(|| {
    let started = start();
    LISTENERS.fetch_and(!UNREAD, Relaxed);
    started
});

fn start() -> Result<Started> {
    let requested = settings::profile()?;
    let nsight = requested.nsight || settings::has_nvtx_tool();
    // Nsight is of use without ranges, and other tools may listen to NVTX too.
    if let Some(Err(problem)) = nsight.then(nvtx::load)
        && requested.nsight
    {
        eprintln!("granum: Nsight will not show regions, because {problem}");
    }
    let has_tool = kokkos::load()?;
    if let Some(file) = &requested.trace {
        recorder::start_trace(Trace::create(file)?);
    }
    let has_names = settings::explain().unwrap_or(false) || nsight;
    for (is_wanted, flag) in [(has_names, NAMES), (has_tool, TOOL), (requested.trace.is_some(), TIMER)] {
        LISTENERS.fetch_add(if is_wanted { flag } else { 0 }, Relaxed);
    }
    // Handlers run in reverse. So this follows those that finish the work on GPUs, and precedes the tool's destructors.
    // SAFETY: the handler takes no arguments, and does not unwind.
    unsafe { libc::atexit(finish) };
    Ok(Started { process: Process::current(), summary: requested.summary.then(Profiler::start), nsight })
}

extern "C" fn finish() {
    let Some(Ok(started)) = LazyLock::get(&STARTED) else { return };
    if !started.process.is_current() {
        return;
    }
    kokkos::end_kokkos_tool();
    // Standard error may be closed, and a panic here would abort.
    if let Some(profiler) = &started.summary {
        stderr().write_all(format!("\n{}", profiler.totals()).as_bytes()).ok();
    }
    if let Some(Err(error)) = recorder::take_trace().map(Trace::finish) {
        writeln!(stderr(), "granum: {error}").ok();
    }
}

/// Comes before a queue is opened, which is where a bad setting is reported.
pub(crate) fn set_up() -> Result<()> {
    settings::check().and_then(|()| start_listeners())
}

/// Does something only at the first call.
pub(super) fn start_listeners() -> Result<()> {
    let start = || {
        let _delay = fork::delay();
        LazyLock::force(&STARTED)
    };
    LazyLock::get(&STARTED).unwrap_or_else(start).as_ref().map(drop).map_err(Error::clone)
}

/// Whether a GPU's kernels should have their labels as names, and their source lines.
pub(crate) fn is_under_nsight() -> bool {
    STARTED.as_ref().is_ok_and(|started| started.nsight)
}
