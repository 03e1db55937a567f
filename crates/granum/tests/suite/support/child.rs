//! Runs a test again in a process of its own, to set its environment and read its output.

use granum::prelude::*;
use std::path::{Path, PathBuf};
use std::{ffi::OsStr, process::Command};

const ARGUMENT: &str = "GRANUM_TEST_CHILD";

/// What the parent passed, if this process is a child. The test then plays the child's part and returns.
pub fn child_argument() -> Option<String> {
    // The harness may have left its line open.
    std::env::var(ARGUMENT).ok().inspect(|_| println!())
}

pub struct Child(Command);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Child {
    /// A run of the test with the full name `test`, in which `Queue::auto` picks the device of `q`.
    pub fn new(test: &str, q: &Queue) -> Self {
        let program = std::env::current_exe().expect("the path of the test binary");
        let mut command = match std::env::var_os("GRANUM_TEST_RUNNER") {
            Some(emulator) => {
                let mut command = Command::new(emulator);
                command.arg(program);
                command
            }
            None => Command::new(program),
        };
        command.args([test, "--exact", "--nocapture"]);
        for setting in ["GRANUM_EXPLAIN", "GRANUM_PROFILE", "KOKKOS_TOOLS_LIBS", "NVTX_INJECTION64_PATH"] {
            command.env_remove(setting);
        }
        Self(command).argument("none").env("GRANUM_DEVICE", q.device().to_string())
    }

    /// Runs a copy of the test binary instead.
    #[allow(dead_code, reason = "the tests of processes use it")]
    pub fn program(self, copy: &Path) -> Self {
        let mut command = Command::new(copy);
        command.args(self.0.get_args());
        self.0.get_envs().fold(Self(command), |child, (name, value)| match value {
            Some(value) => child.env(name.to_str().unwrap(), value),
            None => child.without(name.to_str().unwrap()),
        })
    }

    pub fn argument(self, argument: &str) -> Self {
        self.env(ARGUMENT, argument)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.env_remove(name);
        self
    }

    /// Waits for the child, which must find its test and succeed.
    #[track_caller]
    pub fn run(self) -> Output {
        self.run_to_status(0)
    }

    /// Waits for the child, which must find its test and exit with this status.
    #[track_caller]
    pub fn run_to_status(mut self, status: i32) -> Output {
        let output = self.0.output().expect("the test binary starts");
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let is_as_expected = output.status.code() == Some(status) && stdout.contains("running 1 test");
        assert!(is_as_expected, "{}\n{stdout}\n{stderr}", output.status);
        Output { stdout, stderr }
    }
}

impl Output {
    /// The lines of standard output that start with `prefix`, sorted.
    pub fn lines(&self, prefix: &str) -> Vec<&str> {
        let mut lines: Vec<_> = self.stdout.lines().filter(|line| line.starts_with(prefix)).collect();
        lines.sort_unstable();
        lines
    }
}

/// The files in a folder of `GRANUM_DUMP`, in one language if it has several.
pub fn dumped(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let first = files.first().cloned().unwrap_or_default();
    files.retain(|file| file.extension() == first.extension());
    files
}

/// Runs `work`, and gives the most bytes that the process held meanwhile beyond those before. Only in a child do they
/// belong to one test. It takes samples, because Linux's own peak includes code, which comes and goes at any time.
#[cfg(target_os = "linux")]
pub fn memory_growth<R>(work: impl FnOnce() -> R) -> (R, usize) {
    use std::sync::mpsc::{RecvTimeoutError::Timeout, sync_channel};
    let held = || {
        let status = std::fs::read_to_string("/proc/self/status").expect("/proc is mounted");
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"));
        1024 * kibibytes.expect("the status has the size").trim().parse::<usize>().expect("a size is a number")
    };
    let (working, end) = sync_channel(0);
    let sampler = std::thread::spawn(move || {
        let (before, mut most) = (held(), 0);
        end.recv().expect("the work begins");
        while end.recv_timeout(std::time::Duration::from_millis(2)) == Err(Timeout) {
            most = most.max(held());
        }
        most.max(held()).saturating_sub(before)
    });
    working.send(()).expect("the sampler has started");
    let result = work();
    drop(working);
    (result, sampler.join().expect("sampling succeeds"))
}

/// Makes the host's memory end for this process, which Linux would otherwise hide by overcommitting.
#[cfg(target_os = "linux")]
pub fn limit_data(bytes: usize) {
    let limit = libc::rlimit { rlim_cur: bytes as u64, rlim_max: bytes as u64 };
    // SAFETY: the call only reads `limit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
}
