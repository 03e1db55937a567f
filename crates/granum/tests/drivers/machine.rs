//! Runs the current test again, in a process that sees only stand-ins for the drivers.

use granum::{Result, prelude::*};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};
use tempfile::TempDir;

const CHILD: &str = "GRANUM_TEST_CHILD";
const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/drivers/stand_in/lib.rs");

fn rustc() -> Command {
    Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
}

/// See `stand_in/lib.rs`.
#[derive(Clone, Copy, Debug)]
pub enum Release {
    Old,
    New,
    Stub,
}

impl Release {
    /// Builds the library at the first call.
    fn library(self) -> &'static [u8] {
        static LIBRARIES: [OnceLock<Vec<u8>>; 3] = [const { OnceLock::new() }; _];
        LIBRARIES[self as usize].get_or_init(|| {
            let folder = TempDir::new().unwrap();
            let library = folder.path().join("stand_in.so");
            let mut rustc = rustc();
            rustc.args(["--edition=2024", "--crate-type=cdylib", "--crate-name=stand_in", "-Cstrip=symbols"]);
            rustc.arg(format!("--cfg=release=\"{self:?}\"").to_lowercase());
            rustc.arg(SOURCE).arg("-o").arg(&library);
            assert!(rustc.status().expect("rustc starts").success());
            fs::read(library).unwrap()
        })
    }
}

/// A folder of libraries, and an environment in which the loader looks there first.
pub struct Machine {
    folder: TempDir,
    command: Command,
}

/// What a child wrote.
pub struct Output {
    stdout: String,
    pub stderr: String,
}

impl Machine {
    /// The newest drivers and compilers, which hide any real ones, and no cards.
    pub fn new() -> Machine {
        // The system's folder of temporary files may forbid loading code.
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut command = rerun();
        command.env_clear().env(CHILD, "").env("GRANUM_CACHE", "off").env("LD_LIBRARY_PATH", folder.path());
        let names = ["libcuda.so.1", "libnvrtc.so.13", "libamdhip64.so.7", "libhiprtc.so.7", "libOpenCL.so.1"];
        names.into_iter().fold(Machine { folder, command }, |machine, name| machine.with(name, Release::New))
    }

    /// One card of the back end, which `Queue::auto` takes.
    pub fn with_card(family: &str) -> Machine {
        Machine::new().cards(family, "card")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Adds or replaces a library.
    pub fn with(self, name: &str, release: Release) -> Machine {
        self.with_file(name, release.library())
    }

    pub fn with_file(self, name: &str, contents: &[u8]) -> Machine {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// Puts a subfolder in front of the loader's path.
    pub fn searching_first(self, name: &str) -> Machine {
        let path = env::join_paths([&self.path(name), self.folder.path()]).unwrap();
        self.env("LD_LIBRARY_PATH", path)
    }

    pub fn cards(self, family: &str, cards: &str) -> Machine {
        self.env(&format!("STAND_IN_{}", family.to_uppercase()), cards)
    }

    pub fn failing(self, function: &str, status: i32) -> Machine {
        self.env("STAND_IN_FAIL", format!("{function}={status}"))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Machine {
        self.command.env(name, value);
        self
    }

    #[track_caller]
    pub fn run(&mut self) -> Output {
        Output::of(&mut self.command)
    }
}

/// The current test again, with the drivers that this machine really has.
pub fn rerun() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    let test = std::thread::current().name().expect("a test's thread has its name").to_owned();
    command.args([&test, "--exact", "--nocapture"]).env(CHILD, "").stdin(Stdio::null());
    command
}

/// If this process is a child, plays its part and prints the result. The test must then return.
pub fn is_child(part: impl FnOnce() -> Result<String>) -> bool {
    if env::var_os(CHILD).is_none() {
        return false;
    }
    // The harness may have left its line open.
    println!();
    println!("> {}", part().unwrap_or_else(|error| format!("{error:?}")));
    true
}

/// As [`is_child`], but also true where the tests have been copied to a machine that cannot build the stand-ins.
pub fn is_child_or_skipped(part: impl FnOnce() -> Result<String>) -> bool {
    if is_child(part) {
        return true;
    }
    let can_build = fs::exists(SOURCE).is_ok_and(|exists| exists) && rustc().arg("--version").output().is_ok();
    if !can_build {
        println!("skipped: the stand-ins need `rustc` and {SOURCE}");
    }
    !can_build
}

/// A child's part.
pub fn automatic_device() -> Result<String> {
    Ok(Queue::auto()?.device().to_string())
}

pub fn increment(q: &Queue, x: &mut View<u32, 1>) -> Result<()> {
    q.parallel_for("increment", 0..x.len(), kernel!(|i| x[i] += 1))
}

impl Output {
    /// The child must succeed.
    #[track_caller]
    pub fn of(command: &mut Command) -> Output {
        let output = command.output().expect("the test binary starts");
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(output.status.success(), "{}\n{stdout}\n{stderr}", output.status);
        Output { stdout, stderr }
    }

    /// What the child's part returned, or its error.
    #[track_caller]
    pub fn result(&self) -> &str {
        self.stdout.lines().find_map(|line| line.strip_prefix("> ")).expect("the child played its part")
    }

    /// What the stand-ins have told of their calls, in the lines that have `word`.
    pub fn calls(&self, word: &str) -> Vec<&str> {
        self.stdout
            .lines()
            .filter_map(|line| line.strip_prefix("driver: "))
            .filter(|call| call.contains(word))
            .collect()
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}
