//! Starts the listeners that the environment asks for, and has them report when the process exits.

use super::{LISTENERS, NAMES, Profiler, TIMER, TOOL, UNREAD, kokkos, nvtx, recorder, trace::Trace};
use crate::backend::diagnostics;
use crate::{Error, Result};
use std::env;
use std::io::{Write, stderr};
use std::sync::{LazyLock, atomic::Ordering::Relaxed};

#[derive(Debug, Default, PartialEq)]
struct Wishes<'a> {
    summary: bool,
    nsight: bool,
    trace: Option<&'a str>,
}

impl Wishes<'_> {
    fn parse(setting: &str) -> Result<Wishes<'_>> {
        let (mut wishes, mut rest) = (Wishes::default(), setting);
        while !rest.is_empty() && wishes.trace.is_none() {
            let (word, others) = rest.split_once(',').unwrap_or((rest, ""));
            match word {
                "summary" => wishes.summary = true,
                "nsight" => wishes.nsight = true,
                // A file's name may have commas.
                _ => {
                    wishes.trace =
                        Some(rest.strip_prefix("trace:").filter(|file| !file.is_empty()).ok_or_else(|| unknown(word))?)
                }
            }
            rest = others;
        }
        Ok(wishes)
    }
}

fn unknown(word: impl std::fmt::Debug) -> Error {
    let remedy = "use `summary`, `nsight` or `trace:FILE`, or several with commas and the trace last";
    Error::invalid(format!("GRANUM_PROFILE has {word:?}; {remedy}"))
}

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
    let setting = env::var_os("GRANUM_PROFILE").unwrap_or_default();
    let wishes = Wishes::parse(setting.to_str().ok_or_else(|| unknown(&setting))?)?;
    // Nsight sets this variable for the programs that it starts.
    let nsight = wishes.nsight || env::var_os("NVTX_INJECTION64_PATH").is_some();
    // Nsight is of use without ranges, and other tools may set that variable too.
    if let Some(Err(problem)) = nsight.then(nvtx::load)
        && wishes.nsight
    {
        eprintln!("granum: Nsight will not show regions, because {problem}");
    }
    let has_tool = kokkos::load()?;
    if let Some(file) = wishes.trace {
        recorder::start_trace(Trace::create(file)?);
    }
    let has_names = nsight || diagnostics::is_explaining();
    for (is_wanted, flag) in [(has_names, NAMES), (has_tool, TOOL), (wishes.trace.is_some(), TIMER)] {
        LISTENERS.fetch_add(if is_wanted { flag } else { 0 }, Relaxed);
    }
    // Handlers run in reverse. So this follows those that finish the work on GPUs, and precedes the tool's destructors.
    // SAFETY: the handler takes no arguments, and does not unwind.
    unsafe { libc::atexit(finish) };
    Ok(Started { summary: wishes.summary.then(Profiler::start), nsight })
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

/// Reads the environment at the first call.
pub(crate) fn set_up() -> Result<()> {
    STARTED.as_ref().map(drop).map_err(Error::clone)
}

/// Whether a GPU's kernels should have their labels as names, and their source lines.
pub(crate) fn is_under_nsight() -> bool {
    STARTED.as_ref().is_ok_and(|started| started.nsight)
}

#[cfg(test)]
mod tests {
    use super::Wishes;

    #[test]
    fn a_trace_takes_the_rest_of_the_setting_as_its_file() {
        assert_eq!(Wishes::parse("").unwrap(), Wishes::default());
        let all = Wishes { summary: true, nsight: true, trace: Some("a,summary:b") };
        assert_eq!(Wishes::parse("nsight,summary,trace:a,summary:b").unwrap(), all);
        for (setting, word) in [("1", "1"), ("trace", "trace"), ("trace:", "trace:"), ("summary,table,nsight", "table")]
        {
            let error = Wishes::parse(setting).unwrap_err().to_string();
            assert!(error.starts_with(&format!("GRANUM_PROFILE has {word:?}; use `summary`")), "{error}");
        }
    }
}
