//! What can go wrong between a file and its clusters.

use std::{io, path::PathBuf};

use crate::ParseError;

/// The result of this crate's operations.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure to read, load or cluster events.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An event file could not be read.
    #[error("{}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// A file is not a valid event.
    #[error("{}: {cause}", path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// The first bad line.
        cause: ParseError,
    },
    /// A batch holds more of something than its 32-bit offsets can count.
    #[error("the batch has {count} {what}, but the limit is {limit}; split it into batches of fewer events")]
    BatchTooLarge {
        /// What there is too much of.
        what: &'static str,
        /// How many the batch has.
        count: u64,
        /// How many it may have.
        limit: u64,
    },
    /// Two runs over the same batch found different clusters.
    #[error("timed run {run} found other clusters than the warm-up did")]
    Unrepeatable {
        /// The run that disagreed, from 1.
        run: u32,
    },
    /// The device failed or ran out of memory.
    #[error(transparent)]
    Device(#[from] granum::Error),
}
