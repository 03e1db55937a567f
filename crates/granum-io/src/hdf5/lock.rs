//! The lock that HDF5's programs take on a file: shared to read it, and exclusive to change it.
//!
//! The library's own is not released while a child process has inherited the file, so Granum takes it instead.

use crate::error::Context;
use granum::Result;
use std::fs::{File, TryLockError};
use std::path::Path;

#[derive(Debug)]
pub(super) struct Lock(pub File);

/// Some file systems of clusters have no locks, and HDF5 goes on without one there too.
fn refuse_if_held(attempt: Result<(), TryLockError>, state: &str, context: &Context) -> Result<()> {
    match attempt {
        Err(TryLockError::WouldBlock) => {
            Err(context.failed(format_args!("the file is {state} in this program or another; close it there first")))
        }
        _ => Ok(()),
    }
}

impl Lock {
    pub fn shared(path: &Path, context: &Context) -> Result<Lock> {
        let file = File::open(path).map_err(|error| context.failed(error))?;
        refuse_if_held(file.try_lock_shared(), "being changed", context).map(|()| Lock(file))
    }

    pub fn exclusive(path: &Path, context: &Context) -> Result<Lock> {
        // NFS gives this lock only on a file that is open for writing.
        let file = File::options().read(true).write(true).open(path).map_err(|error| context.failed(error))?;
        let lock = refuse_if_held(file.try_lock(), "open", context).map(|()| Lock(file))?;
        // Another update may have replaced the file between our opening and our locking it.
        let [locked, named] =
            [lock.0.metadata(), path.metadata()].map(|about| about.and_then(|about| about.modified()).ok());
        if locked == named { Ok(lock) } else { Err(context.failed("the file has just been replaced; try again")) }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}
