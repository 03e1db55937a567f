//! Lets one process compile a kernel while the others that need it wait.
//!
//! A claim is a file that only one process can create. File locks would not do: parallel file systems are often mounted
//! without them, or with locks that hold on one node only, and a process that has been stopped keeps its locks. So the
//! owner shows that it is alive by adding a byte now and then, and a claim that has stopped growing is removed.
//!
//! Whatever goes wrong here makes several processes compile the kernel, which is harmless.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

/// How often the owner adds a byte.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// After so long without one, the owner counts as dead.
const SILENCE: Duration = Duration::from_secs(4);
/// A claim of this age was left by an earlier run. It is longer than [`SILENCE`] because the clocks of nodes differ.
const AGE: Duration = Duration::from_secs(60);
/// No process waits longer than this, even for an owner that is alive.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// A claim in a read-only folder cannot be removed, so the attempts must end.
const ATTEMPTS: usize = 3;

/// Tells other processes that this one is compiling, until it is dropped.
pub(super) struct Claim {
    path: PathBuf,
    /// Dropping this ends the heartbeat.
    _alive: Sender<()>,
}

impl Claim {
    /// Takes the claim at `path`, or waits until the process that has it is done.
    ///
    /// A process that has waited gets no claim. So if the owner fails to leave the kernel, as when the disk is full,
    /// the others compile it all at once, and not one after another.
    pub fn take_or_wait(path: &Path) -> Option<Claim> {
        for _ in 0..ATTEMPTS {
            match Claim::take(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                outcome => return outcome.ok(),
            }
            if !is_abandoned(path) {
                break;
            }
            fs::remove_file(path).ok();
        }
        // NFS remembers that the kernel's file was missing, until the folder is opened again.
        File::open(path.parent()?).ok();
        None
    }

    fn take(path: &Path) -> io::Result<Claim> {
        File::create_new(path)?;
        let (alive, end) = mpsc::channel();
        let claim = Claim { path: path.into(), _alive: alive };
        let path = path.to_owned();
        thread::Builder::new().name("granum claim".into()).spawn(move || {
            while end.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                // Other nodes are sure to see a write only once the file is closed.
                File::options().append(true).open(&path).and_then(|mut file| file.write_all(b".")).ok();
            }
        })?;
        Ok(claim)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// Watches another's claim until it ends, or until its owner proves dead.
fn is_abandoned(path: &Path) -> bool {
    let start = Instant::now();
    let mut last_state = None;
    let mut last_change = start;
    while start.elapsed() < LONGEST_WAIT {
        // Opening the file gets past the attributes that NFS keeps on each node.
        let Ok(about) = File::open(path).and_then(|file| file.metadata()) else { return false };
        let modified = about.modified().ok();
        if last_state.replace((about.len(), modified)) != Some((about.len(), modified)) {
            last_change = Instant::now();
        }
        let is_old = modified.and_then(|time| time.elapsed().ok()).is_some_and(|age| age > AGE);
        if is_old || last_change.elapsed() > SILENCE {
            return true;
        }
        // The longer the wait has been, the less often a thousand ranks ask the file server.
        thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(20), Duration::from_secs(1)));
    }
    false
}
