//! Starts the listeners that the environment asks for, and has them report when the process exits.

use super::{LISTENERS, NAMES, Profiler, TIMER, TOOL, UNREAD, kokkos, nvtx, recorder, trace::Trace};
use crate::backend::diagnostics;
use crate::{Error, Result, settings};
use std::io::{Write, stderr};
use std::sync::{LazyLock, atomic::Ordering::Relaxed};

struct Started {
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
    let has_names = nsight || diagnostics::is_explaining();
    for (is_wanted, flag) in [(has_names, NAMES), (has_tool, TOOL), (requested.trace.is_some(), TIMER)] {
        LISTENERS.fetch_add(if is_wanted { flag } else { 0 }, Relaxed);
    }
    // Handlers run in reverse. So this follows those that finish the work on GPUs, and precedes the tool's destructors.
    // SAFETY: the handler takes no arguments, and does not unwind.
    unsafe { libc::atexit(finish) };
    Ok(Started { summary: requested.summary.then(Profiler::start), nsight })
}

extern "C" fn finish() {
    kokkos::finalise();
    // Standard error may be closed, and a panic here would abort.
    if let Ok(Started { summary: Some(profiler), .. }) = &*STARTED {
        stderr().write_all(format!("\n{}", profiler.totals()).as_bytes()).ok();
    }
    if let Some(Err(error)) = recorder::take_trace().map(Trace::finish) {
        writeln!(stderr(), "granum: {error}").ok();
    }
}

/// Checks the settings, and starts the listeners at the first call.
pub(crate) fn set_up() -> Result<()> {
    settings::check()?;
    STARTED.as_ref().map(drop).map_err(Error::clone)
}

/// Whether a GPU's kernels should have their labels as names, and their source lines.
pub(crate) fn is_under_nsight() -> bool {
    STARTED.as_ref().is_ok_and(|started| started.nsight)
}
