//! `granum-tpc`: finds the clusters of events, or times that.

#![forbid(unsafe_code)]

mod cli;

use std::{io, process::ExitCode};

use clap::Parser;
use granum_tpc::Error;

fn main() -> ExitCode {
    match cli::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen all that it wants.
        Err(Error::File { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
