//! Runs a test on several ranks.

use granum::{ErrorKind, Result, prelude::*};
use granum_mpi::{Comm, mpi::topology::SimpleCommunicator};
use std::process::{Command, Output};
use std::{env, ffi::OsStr, fmt::Debug, fs, sync::Mutex};
use tempfile::TempDir;

const ROLE: &str = "GRANUM_MPI_TEST_ROLE";
const PASSED: &str = "passed on this rank";

/// What the parent gave to [`Job::role`], if this is a rank.
pub fn role() -> Option<String> {
    env::var(ROLE).ok()
}

pub struct Job(Command);

impl Job {
    pub fn new(ranks: usize) -> Job {
        let mut command = Command::new("mpirun");
        command.args(["--oversubscribe", "--timeout", "240", "--mca", "mpi_yield_when_idle", "1"]);
        command.args(["-n", &ranks.to_string()]).env("OMPI_MCA_hwloc_base_binding_policy", "none").env(ROLE, "");
        // Looking for networks takes most of the time of a short job, and so does the grace before a kill.
        command.args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "odls_base_sigkill_timeout", "0"]);
        command.env_remove("OMP_NUM_THREADS").env_remove("KOKKOS_NUM_THREADS");
        Job(command)
    }

    pub fn env(mut self, name: &str, value: &str) -> Job {
        self.0.env(name, value);
        self
    }

    pub fn role(self, role: &str) -> Job {
        self.env(ROLE, role)
    }

    pub fn run(mut self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome {
        // Ranks wait by spinning, so jobs take turns.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        let Output { status, stdout, stderr } =
            self.0.arg(program).args(arguments).output().expect("mpirun starts; install Open MPI");
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { status: status.code(), stdout, stderr }
    }

    /// Runs the calling test on each rank.
    pub fn rerun(self) -> Outcome {
        let test = std::thread::current();
        self.run(env::current_exe().unwrap(), &["--exact", test.name().unwrap(), "--nocapture", "--include-ignored"])
    }
}

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Returns the standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, Some(0), "\n{}\n{}", self.stdout, self.stderr);
        self.stdout
    }

    /// A job that hangs has another status.
    #[track_caller]
    pub fn assert_aborted(&self, parts: &[&str]) {
        assert_eq!(self.status, Some(1), "\n{}\n{}", self.stdout, self.stderr);
        assert_has(&self.stderr, parts);
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is missing from:\n{text}"));
}

#[track_caller]
pub fn assert_error(result: Result<impl Debug>, kind: ErrorKind, parts: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert_has(&error.to_string(), parts);
}

#[track_caller]
pub fn assert_invalid(result: Result<impl Debug>, parts: &[&str]) {
    assert_error(result, ErrorKind::InvalidInput, parts);
}

/// Builds a shared library of C that calls MPI, and gives its path.
pub fn build_library(folder: &TempDir, code: &str) -> String {
    let [source, library] = ["library.c", "library.so"].map(|name| folder.path().join(name));
    fs::write(&source, code).unwrap();
    let status = Command::new("mpicc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status();
    assert!(status.expect("mpicc starts").success());
    library.to_str().unwrap().into()
}

pub fn device_names() -> Vec<String> {
    match env::var("GRANUM_TEST_DEVICES") {
        Ok(list) => list.split(',').map(|name| name.trim().to_owned()).collect(),
        Err(_) => Device::all().iter().map(Device::to_string).collect(),
    }
}

pub fn open(name: &str) -> Result<Queue> {
    Queue::new(&name.parse()?)
}

/// Runs `test` with 1, 2, 3 and 6 ranks.
#[track_caller]
pub fn on_ranks(test: impl Fn(&Comm) -> Result<()>) {
    on(&[1, 2, 3, 6], test);
}

/// Runs `test` with each number of ranks on each device, and then with the ranks on different devices.
#[track_caller]
pub fn on(counts: &[usize], test: impl Fn(&Comm) -> Result<()>) {
    if role().is_none() {
        for &ranks in counts {
            assert_eq!(Job::new(ranks).env("GRANUM_DEVICE", "serial").rerun().success().matches(PASSED).count(), ranks);
        }
        return;
    }
    granum_mpi::run(|world| {
        let names = device_names();
        let mixed = (world.size() > 1 && names.len() > 1).then(|| &names[names.len() - 1 - world.rank() % names.len()]);
        for name in names.iter().chain(mixed) {
            eprintln!("rank {} of {} is on {name}", world.rank(), world.size());
            granum_mpi::run_on(&SimpleCommunicator::world(), Some(&open(name)?), |comm| Ok(test(comm)?));
        }
        Ok(())
    });
    println!("{PASSED}");
}

/// A launch that may write `x`, and faults.
pub fn overrun(q: &Queue, x: &mut View<u32, 1>) -> Result<()> {
    q.parallel_for("overrun", 0..x.len() + 1, kernel!(|i| x[i] = 7))
}

/// The values of `f` on `0..n`.
pub fn table<T>(n: usize, f: impl FnMut(usize) -> T) -> Vec<T> {
    (0..n).map(f).collect()
}
