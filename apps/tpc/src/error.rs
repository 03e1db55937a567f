//! What can go wrong between a file and its clusters.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{MAX_FILE_BYTES, ParseError};

/// The result of this crate's operations.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure to read, load or cluster events.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or a folder could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// A folder has no event files.
    #[error("{}: there is no file named *.txt in or below this folder; name the event files themselves", .0.display())]
    NoEvents(PathBuf),
    /// An output would take the place of an input, or of the other output.
    #[error("{}: this file is already an input or an output; write to another", .0.display())]
    Overwrite(PathBuf),
    /// A file is too long to be an event.
    #[error("{}: the file has more than {MAX_FILE_BYTES} bytes, which is the limit; put each event in a file of its own", .0.display())]
    FileTooLarge(PathBuf),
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

impl Error {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Error {
        move |cause| Error::File { path: path.into(), cause }
    }
}
