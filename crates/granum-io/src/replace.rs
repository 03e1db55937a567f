//! Writes beside a file and renames, so that a failure does not cost the last checkpoint.

use crate::error::Context;
use granum::Result;
use std::fs::{self, File};
use std::io;
use std::path::{self, Path};
use tempfile::NamedTempFile;

/// Gives `write` an empty file, which takes the place of `path` if that succeeds, and is removed otherwise.
pub(crate) fn replace<R>(path: &Path, write: impl FnOnce(&NamedTempFile) -> Result<R>) -> Result<R> {
    let failed = |error| Context::writing(path).failed(error);
    // A symbolic link stays, and its target is replaced.
    let target = path.canonicalize().or_else(|_| path::absolute(path)).map_err(failed)?;
    let new = create_beside(&target).map_err(failed)?;
    let result = write(&new)?;
    // Some file systems report a full disk only now. And after a crash, the name must not lead to unwritten blocks.
    new.as_file().sync_all().map_err(failed)?;
    new.persist(&target).map_err(|error| failed(error.error))?;
    Ok(result)
}

fn create_beside(target: &Path) -> io::Result<NamedTempFile> {
    // `tempfile`'s own files are private to their owner, which results should not be.
    let new = tempfile::Builder::new().make_in(target.parent().unwrap_or(target), |path| File::create_new(path))?;
    if let Ok(old) = fs::metadata(target) {
        if !old.is_file() || old.permissions().readonly() {
            return Err(io::Error::other("it is read-only, or not a regular file; choose another path"));
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    Ok(new)
}
