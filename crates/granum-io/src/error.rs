//! Errors that say which file and which array they concern.

use granum::{Error, ErrorKind};
use std::{fmt::Display, io, path::Path};

/// The start of each message about one task, such as `cannot read "u" from "fields.npz"`.
pub(crate) struct Context(String);

impl Context {
    pub fn reading(path: &Path) -> Context {
        Context(format!("cannot read {path:?}"))
    }

    pub fn writing(path: &Path) -> Context {
        Context(format!("cannot write {path:?}"))
    }

    pub fn reading_from(name: &str, path: &Path) -> Context {
        Context(format!("cannot read {name:?} from {path:?}"))
    }

    pub fn writing_to(name: &str, path: &Path) -> Context {
        Context(format!("cannot write {name:?} to {path:?}"))
    }

    pub fn removing(name: &str, path: &Path) -> Context {
        Context(format!("cannot remove {name:?} from {path:?}"))
    }

    /// Says that the name is that of an attribute.
    pub fn of(self, object: &str) -> Context {
        Context(format!("{}, as an attribute of {object:?}", self.0))
    }

    /// The arguments or the contents of the file are wrong.
    pub fn invalid(&self, problem: impl Display) -> Error {
        Error::new(ErrorKind::InvalidInput, format!("{}: {problem}", self.0))
    }

    /// The system or a library has failed.
    pub fn failed(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::Io, format!("{}: {cause}", self.0))
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        self.invalid(format_args!("the file is damaged ({cause}); copy or save it again"))
    }

    pub fn cut_short(&self, cause: impl Display) -> Error {
        self.invalid(format_args!("the file is cut short ({cause}); copy or save it again"))
    }

    /// Tells the faults of the file, which decoders report as errors of I/O too, from those of the system.
    pub fn unreadable(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => self.cut_short("the data ends before the last element"),
            io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => self.damaged(error),
            _ => self.failed(error),
        }
    }

    /// The file has nothing of the name that was asked for, but has these.
    pub fn missing(&self, what: &str, names: &[String]) -> Error {
        const SHOWN: usize = 20;
        let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
        self.invalid(format_args!("there is no such {what}; there are {:?}{more}", &names[..names.len().min(SHOWN)]))
    }
}

/// Remembers that a write has left a file incomplete, so that it is not kept even if the caller ignores the error.
#[derive(Default)]
pub(crate) struct Damage(Option<Error>);

impl Damage {
    pub fn record(&mut self, result: granum::Result<()>) -> granum::Result<()> {
        result.inspect_err(|error| self.0 = Some(error.clone()))
    }

    pub fn check(&self) -> granum::Result<()> {
        self.0.clone().map_or(Ok(()), Err)
    }
}
