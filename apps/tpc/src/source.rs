//! Where the events of a run come from.

use std::{
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{Error, Event, Result};

/// A list of events, each of which is read or made when it is needed.
#[derive(Clone, Debug)]
pub enum Source {
    /// One event a file.
    Files(Vec<PathBuf>),
    /// The first of those that [`Event::generate`] makes.
    Generated {
        /// How many.
        events: usize,
        /// Names the series.
        seed: u64,
        /// In each event.
        tracks: u16,
    },
}

/// About what a generated track would take in a file.
const TRACK_BYTES: u64 = 10_000;

impl Source {
    /// The files in their order. A folder stands for the files named `*.txt` in and below it, sorted by name.
    ///
    /// # Errors
    /// If a path does not exist, or is a folder that cannot be read or has no such file.
    pub fn find(paths: &[PathBuf]) -> Result<Source> {
        let mut files = Vec::new();
        for path in paths {
            let is_folder = fs::metadata(path).map_err(Error::at(path))?.is_dir();
            files.extend(if is_folder { files_below(path)? } else { vec![path.clone()] });
        }
        Ok(Source::Files(files))
    }

    /// How many events there are.
    pub fn events(&self) -> usize {
        match self {
            Source::Files(files) => files.len(),
            Source::Generated { events, .. } => *events,
        }
    }

    /// An event's file, or else its number from 0.
    pub fn name(&self, number: usize) -> String {
        match self {
            Source::Files(files) => files[number].display().to_string(),
            Source::Generated { .. } => number.to_string(),
        }
    }

    /// Reads or makes an event.
    ///
    /// # Errors
    /// As [`Event::read`].
    pub fn event(&self, number: usize) -> Result<Event> {
        match *self {
            Source::Files(ref files) => Event::read(&files[number]),
            Source::Generated { seed, tracks, .. } => Ok(Event::generate(seed, number as u64, tracks)),
        }
    }

    /// The size of an event as text, as far as that is known before it is read.
    pub(crate) fn bytes(&self, number: usize) -> u64 {
        match *self {
            Source::Files(ref files) => files[number].metadata().map_or(0, |about| about.len()),
            Source::Generated { tracks, .. } => TRACK_BYTES * u64::from(tracks),
        }
    }
}

/// Hidden files are what editors and macOS leave beside real ones.
fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_hidden =
        |path: &Path| path != folder && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| !is_hidden(entry.path())) {
        let entry = match entry {
            // A link that leads nowhere is an error before the filter sees it.
            Err(error) if error.path().is_some_and(is_hidden) => continue,
            entry => entry.map_err(|error| Error::at(folder)(error.into()))?,
        };
        if !entry.file_type().is_dir() && entry.path().extension().is_some_and(|end| end.eq_ignore_ascii_case("txt")) {
            files.push(entry.into_path());
        }
    }
    if files.is_empty() { Err(Error::NoEvents(folder.into())) } else { Ok(files) }
}
