//! Writes a file so that a failure leaves the old one.

use crate::error::Context;
use granum::{Replacement, Result};
use std::path::Path;

/// Gives `write` an empty file, which takes the place of `path` if that succeeds, and is removed otherwise.
pub(crate) fn replace<R>(path: &Path, write: impl FnOnce(&Replacement) -> Result<R>) -> Result<R> {
    let failed = |error| Context::writing(path).failed(error);
    let new = Replacement::of(path).map_err(failed)?;
    let result = write(&new)?;
    new.commit().map_err(failed)?;
    Ok(result)
}
