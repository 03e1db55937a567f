//! Assertions about errors and the source lines that they name.

use granum::{Error, ErrorKind, Result, prelude::*};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[track_caller]
pub fn error_of<T>(result: Result<T>) -> Error {
    match result {
        Ok(_) => panic!("expected an error"),
        Err(error) => error,
    }
}

/// The error of a launch, whether the launch itself or the next wait reports it.
#[track_caller]
pub fn wait_for_error<T>(q: &Queue, launch: Result<T>) -> Error {
    error_of(launch.and_then(|_| q.fence()))
}

#[track_caller]
pub fn assert_invalid(error: &Error, phrases: &[&str]) {
    let has_all = phrases.iter().all(|phrase| error.to_string().contains(phrase));
    assert!(error.kind() == ErrorKind::InvalidInput && has_all, "{error:?} should be invalid input, with {phrases:?}");
}

pub fn panics<T>(body: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(body)).is_err()
}

/// A test file, in which a comment `// site: NAME` ends each line that a message must name.
pub struct Source {
    pub file: &'static str,
    pub text: &'static str,
}

impl Source {
    /// `FILE:LINE` of a site.
    #[track_caller]
    pub fn locate(&self, site: &str) -> String {
        let mark = format!("// site: {site}");
        let lines: Vec<_> = (1..).zip(self.text.lines()).filter(|(_, line)| line.ends_with(&mark)).collect();
        assert_eq!(lines.len(), 1, "lines of {} that end in {mark:?}", self.file);
        format!("{}:{}", self.file, lines[0].0)
    }

    #[track_caller]
    pub fn assert_fault(&self, error: &Error, label: &str, site: &str, what: &str) {
        let (text, start) = (error.to_string(), format!("kernel \"{label}\" failed at {}: ", self.locate(site)));
        assert_eq!(error.kind(), ErrorKind::Fault, "{text}");
        assert!(text.starts_with(&start) && text.contains(what), "got `{text}`, not `{start}{what}`");
    }

    #[track_caller]
    pub fn assert_refusal(&self, error: &Error, label: &str, site: &str) {
        let (text, start) = (error.to_string(), format!("kernel \"{label}\" cannot run: {}: ", self.locate(site)));
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{text}");
        assert!(text.starts_with(&start) && text.len() > start.len(), "got `{text}`, not `{start}` and a reason");
    }
}
