//! What the environment asks of Granum. Every `GRANUM_*` variable is read here, and so are those of OpenMP, Kokkos and
//! the launchers that Granum honours.
//!
//! Each function reads its variables anew, so a caller on a hot path must keep the answer.

use crate::error::{Error, Result};
use granum_ir::vectorise::machine::{Instructions, MAX_LANES};
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

const ON: [&str; 6] = ["1", "true", "on", "yes", "enable", "enabled"];
const OFF: [&str; 7] = ["0", "false", "off", "no", "none", "disable", "disabled"];

/// The most threads that the `cpu` device can have.
pub(crate) const MAX_THREADS: usize = 4096;

/// The value of a variable, without the blanks or quotes around it.
#[derive(Debug, PartialEq)]
enum Value {
    /// Unset or empty.
    Absent,
    On,
    Off,
    Other(OsString),
}

impl Value {
    fn of(variable: &str) -> Value {
        Value::parse(&env::var_os(variable).unwrap_or_default())
    }

    fn parse(text: &OsStr) -> Value {
        let text = trimmed(text);
        let is_among = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
        if text.is_empty() {
            Value::Absent
        } else if is_among(&ON) {
            Value::On
        } else if is_among(&OFF) {
            Value::Off
        } else {
            Value::Other(text.into())
        }
    }
}

/// A script that was saved on Windows leaves a carriage return, and a container's file of variables leaves the quotes.
fn trimmed(text: &OsStr) -> &OsStr {
    let bytes = match text.as_encoded_bytes().trim_ascii() {
        [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => inside.trim_ascii(),
        bytes => bytes,
    };
    // SAFETY: the text was cut only beside ASCII characters.
    unsafe { OsStr::from_encoded_bytes_unchecked(bytes) }
}

/// `None` if the variable is unset or empty.
fn text(variable: &str) -> Option<String> {
    let value = env::var_os(variable)?;
    Some(trimmed(&value).to_string_lossy().into_owned()).filter(|text| !text.is_empty())
}

/// The shell leaves a `~` alone if it is in quotes.
fn path(text: impl AsRef<Path>) -> PathBuf {
    match (text.as_ref().strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => text.as_ref().into(),
    }
}

fn switch(variable: &str) -> Result<bool> {
    match Value::of(variable) {
        Value::On => Ok(true),
        Value::Absent | Value::Off => Ok(false),
        Value::Other(text) => {
            Err(Error::invalid(format!("{variable} is {text:?}; use `1`, `true` or `on`, or `0`, `false` or `off`")))
        }
    }
}

fn number(variable: &str) -> Result<Option<usize>> {
    let unknown = |text| Error::invalid(format!("{variable} is {text:?}; use a whole number from 0, or unset it"));
    text(variable).map(|text| text.parse().map_err(|_| unknown(text))).transpose()
}

/// Fails if a `GRANUM_*` variable that bears on every queue is not understood, even one that this device has no use for.
pub(crate) fn check() -> Result<()> {
    explain()?;
    profile()?;
    lanes()?;
    instructions()?;
    mpi_device_pointers().map(drop)
}

/// The name in `GRANUM_DEVICE`, in lower case and without blanks around its colon. `None` leaves the choice to Granum.
pub fn device() -> Option<String> {
    let name = text("GRANUM_DEVICE")?.to_ascii_lowercase();
    let name = name.split(':').map(str::trim).collect::<Vec<_>>().join(":");
    (name != "auto" && !OFF.contains(&name.as_str())).then_some(name)
}

/// `GRANUM_EXPLAIN`.
pub(crate) fn explain() -> Result<bool> {
    switch("GRANUM_EXPLAIN")
}

/// `GRANUM_MPI_DEVICE_POINTERS`.
pub fn mpi_device_pointers() -> Result<bool> {
    switch("GRANUM_MPI_DEVICE_POINTERS")
}

/// The folder for generated sources, from `GRANUM_DUMP`.
pub(crate) fn dump_folder() -> Option<PathBuf> {
    match Value::of("GRANUM_DUMP") {
        Value::Absent | Value::Off => None,
        Value::On => Some("granum-dump".into()),
        Value::Other(folder) => Some(path(folder)),
    }
}

/// The folder below which compiled kernels are kept, from `GRANUM_CACHE`.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    use etcetera::BaseStrategy;
    match Value::of("GRANUM_CACHE") {
        Value::Absent | Value::On => Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("granum")),
        Value::Off => None,
        Value::Other(folder) => Some(path(folder)),
    }
}

/// What `GRANUM_LLVM` asks for.
pub(crate) enum LlvmChoice {
    Search,
    Off,
    /// A library, or a folder that holds one.
    At(PathBuf),
}

pub(crate) fn llvm() -> LlvmChoice {
    match Value::of("GRANUM_LLVM") {
        Value::Absent | Value::On => LlvmChoice::Search,
        Value::Off => LlvmChoice::Off,
        Value::Other(text) if text.eq_ignore_ascii_case("auto") => LlvmChoice::Search,
        // The loader would not look for a bare name in the current folder.
        Value::Other(text) => LlvmChoice::At(std::fs::canonicalize(path(&text)).unwrap_or_else(|_| path(text))),
    }
}

/// A setting of which `auto` is the default. It is in lower case.
fn choice(variable: &str) -> Option<String> {
    text(variable).map(|text| text.to_ascii_lowercase()).filter(|text| text != "auto")
}

/// The lanes that `GRANUM_LANES` asks the CPU's loops to have.
pub(crate) fn lanes() -> Result<Option<usize>> {
    let parse = |text: String| match text.parse::<usize>() {
        Ok(lanes @ ..=MAX_LANES) if lanes.is_power_of_two() => Ok(lanes),
        _ => Err(Error::invalid(format!(
            "GRANUM_LANES is {text:?}; use a power of two from 1 to {MAX_LANES}, or `auto`"
        ))),
    };
    match Value::of("GRANUM_LANES") {
        Value::Off => Ok(Some(1)),
        _ => choice("GRANUM_LANES").map(parse).transpose(),
    }
}

/// The vector instructions that `GRANUM_INSTRUCTIONS` limits the CPU's code to.
pub(crate) fn instructions() -> Result<Option<Instructions>> {
    let parse = |text: String| match text.replace(['-', '_', ' '], "").as_str() {
        "avx512" => Ok(Instructions::Avx512),
        "avx2" => Ok(Instructions::Avx2),
        "sse2" => Ok(Instructions::Baseline),
        "neon" => Ok(Instructions::Neon),
        _ => Err(Error::invalid(format!(
            "GRANUM_INSTRUCTIONS is {text:?}; use `avx512`, `avx2`, `sse2`, `neon` or `auto`"
        ))),
    };
    choice("GRANUM_INSTRUCTIONS").map(parse).transpose()
}

/// What `GRANUM_PROFILE` asks for.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Profiling {
    pub summary: bool,
    pub nsight: bool,
    pub trace: Option<PathBuf>,
}

pub(crate) fn profile() -> Result<Profiling> {
    Profiling::parse(Value::of("GRANUM_PROFILE"))
}

impl Profiling {
    fn parse(value: Value) -> Result<Profiling> {
        let unknown = |word: &OsStr| {
            let choices = "`summary`, `nsight` or `trace:FILE`, or several with commas and the trace last, or `off`";
            Error::invalid(format!("GRANUM_PROFILE has {word:?}; use {choices}"))
        };
        let list = match value {
            Value::Absent | Value::Off => String::new(),
            Value::On => "summary".into(),
            Value::Other(list) => list.into_string().map_err(|list| unknown(&list))?,
        };
        let mut profiling = Profiling::default();
        let mut rest = list.as_str();
        while !rest.is_empty() {
            // The name of the trace's file may have commas, so it takes the rest of the list.
            if let Some((word, file)) = rest.split_once(':')
                && word.trim().eq_ignore_ascii_case("trace")
                && let file = trimmed(file.as_ref())
                && !file.is_empty()
            {
                profiling.trace = Some(path(file));
                break;
            }
            let (word, others) = rest.split_once(',').unwrap_or((rest, ""));
            match word.trim().to_ascii_lowercase().as_str() {
                "summary" => profiling.summary = true,
                "nsight" => profiling.nsight = true,
                "" => {}
                _ => return Err(unknown(word.trim().as_ref())),
            }
            rest = others;
        }
        Ok(profiling)
    }
}

/// Whether Nsight, or another tool that listens to NVTX, has started the program.
pub(crate) fn has_nvtx_tool() -> bool {
    env::var_os("NVTX_INJECTION64_PATH").is_some()
}

/// The first library in `KOKKOS_TOOLS_LIBS`. The others are for that tool to load.
pub(crate) fn kokkos_tool() -> Option<PathBuf> {
    text("KOKKOS_TOOLS_LIBS")?.split(';').map(str::trim).find(|library| !library.is_empty()).map(path)
}

/// The words in `KOKKOS_TOOLS_ARGS`.
pub(crate) fn kokkos_tool_arguments() -> Vec<String> {
    text("KOKKOS_TOOLS_ARGS").unwrap_or_default().split_ascii_whitespace().map(String::from).collect()
}

/// The GPU that `KOKKOS_DEVICE_ID` names.
pub(crate) fn kokkos_device_id() -> Result<Option<usize>> {
    number("KOKKOS_DEVICE_ID")
}

/// The number of threads in `KOKKOS_NUM_THREADS`, or else in `OMP_NUM_THREADS`.
pub fn threads() -> Result<Option<usize>> {
    for variable in ["KOKKOS_NUM_THREADS", "OMP_NUM_THREADS"] {
        let Some(list) = text(variable).filter(|_| Value::of(variable) != Value::Off) else { continue };
        // OpenMP takes a number for each level of nesting, the outermost first.
        let outermost = list.split(',').next().unwrap_or_default();
        return match outermost.trim().parse() {
            Ok(threads @ 1..=MAX_THREADS) => Ok(Some(threads)),
            _ => Err(Error::invalid(format!(
                "{variable} is {list:?}; use a number from 1 to {MAX_THREADS}, or unset it"
            ))),
        };
    }
    Ok(None)
}

/// Whether an OpenMP runtime has been asked to bind threads to cores.
pub(crate) fn binds_openmp_threads() -> bool {
    let variables = ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"];
    variables.into_iter().any(|variable| !matches!(Value::of(variable), Value::Absent | Value::Off))
}

/// This process among those that a launcher started on its node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LocalRank {
    pub rank: usize,
    /// The number of those processes, if the launcher tells it.
    pub size: Option<usize>,
}

/// The variables in which launchers give the local rank and the local size. One that runs inside a batch job passes on
/// the variables of that job, which are the same in all its processes, so the batch systems come last.
const LAUNCHERS: [(&str, Option<&str>); 8] = [
    ("OMPI_COMM_WORLD_LOCAL_RANK", Some("OMPI_COMM_WORLD_LOCAL_SIZE")),
    ("MV2_COMM_WORLD_LOCAL_RANK", Some("MV2_COMM_WORLD_LOCAL_SIZE")),
    ("MPI_LOCALRANKID", Some("MPI_LOCALNRANKS")),
    ("LOCAL_RANK", Some("LOCAL_WORLD_SIZE")),
    ("PALS_LOCAL_RANKID", Some("PALS_LOCAL_SIZE")),
    ("PMI_LOCAL_RANK", Some("PMI_LOCAL_SIZE")),
    ("FLUX_TASK_LOCAL_ID", None),
    ("SLURM_LOCALID", None),
];

/// `None` if no launcher started this process.
pub(crate) fn local_rank() -> Result<Option<LocalRank>> {
    for (rank_variable, size_variable) in LAUNCHERS {
        // PyTorch's scripts set `LOCAL_RANK` to -1 for a process that runs alone.
        if text(rank_variable).is_some_and(|rank| rank == "-1") {
            continue;
        }
        let Some(rank) = number(rank_variable)? else { continue };
        let size = match size_variable {
            Some(variable) => number(variable)?,
            None if rank_variable == "SLURM_LOCALID" => {
                let node = number("SLURM_NODEID")?;
                text("SLURM_STEP_TASKS_PER_NODE").zip(node).and_then(|(list, node)| slurm_tasks(&list, node))
            }
            None => None,
        };
        return Ok(Some(LocalRank { rank, size: size.filter(|&size| size > rank) }));
    }
    Ok(None)
}

/// The tasks on one node, from a list in which `4(x2),3` stands for `4,4,3`.
fn slurm_tasks(list: &str, mut node: usize) -> Option<usize> {
    for item in list.split(',') {
        let (tasks, nodes) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        match node.checked_sub(nodes.parse().ok()?) {
            Some(later) => node = later,
            None => return tasks.parse().ok(),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Value {
        Value::parse(text.as_ref())
    }

    #[test]
    fn a_value_counts_as_people_type_it() {
        for text in ["0", "OFF", " False\r", "\"off\"\r\n", "' No '"] {
            assert_eq!(value(text), Value::Off, "{text:?}");
        }
        for text in ["1", "On", "\tTRUE ", "yes\r"] {
            assert_eq!(value(text), Value::On, "{text:?}");
        }
        assert_eq!(value(" \r"), Value::Absent);
        assert_eq!(value(" /My Files/Off\r"), Value::Other("/My Files/Off".into()));
        assert_eq!(value("\""), Value::Other("\"".into()));
    }

    #[test]
    fn a_trace_takes_the_rest_of_the_setting_as_its_file() {
        let parse = |text| Profiling::parse(value(text));
        assert_eq!(parse("Off").unwrap(), Profiling::default());
        assert_eq!(parse("on").unwrap(), Profiling { summary: true, ..Profiling::default() });
        let all = Profiling { summary: true, nsight: true, trace: Some("A,summary:b".into()) };
        assert_eq!(parse("NSight, Summary ,, TRACE: A,summary:b\r").unwrap(), all);
        for (text, word) in [("2", "2"), ("trace", "trace"), ("trace:", "trace:"), ("summary, Table,nsight", "Table")] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.starts_with(&format!("GRANUM_PROFILE has {word:?}; use `summary`")), "{error}");
        }
    }

    #[test]
    fn slurm_lists_the_tasks_of_each_node() {
        let tasks = [0, 1, 2, 3, 4].map(|node| slurm_tasks("4(x2),3,12(x1)", node));
        assert_eq!(tasks, [Some(4), Some(4), Some(3), Some(12), None]);
    }
}
