//! `granum-bench`: times workloads on one device, checks their results, and prints a line of JSON for each.

#![forbid(unsafe_code)]

mod clock;
mod data;
mod reference;
mod report;
mod size;
mod workloads;

use std::{
    error::Error,
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;
use granum::Queue;

use crate::{
    clock::Clock,
    size::Size,
    workloads::{Bench, Workload},
};

/// Times Granum's kernels and checks their results against serial references.
///
/// Runs on the best device, or on the one that GRANUM_DEVICE names.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The size of the problems
    #[arg(long, value_enum, default_value = "small")]
    size: Size,
    /// What to run; everything if none is named
    #[arg(value_enum, value_name = "WORKLOAD")]
    workloads: Vec<Workload>,
    /// Time the versions for rayon and ndarray instead
    #[cfg(feature = "rust-peers")]
    #[arg(long, conflicts_with = "workloads")]
    rust_peers: bool,
}

impl Cli {
    /// What to run, and on which queue.
    fn choice(&self) -> granum::Result<(&[Workload], Queue)> {
        #[cfg(feature = "rust-peers")]
        if self.rust_peers {
            return Ok((workloads::rust_peers::ALL, Queue::new(&"cpu".parse()?)?));
        }
        Ok((if self.workloads.is_empty() { Workload::ALL } else { &self.workloads }, Queue::auto()?))
    }
}

fn main() -> ExitCode {
    run(&Cli::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

/// A wrong result prints no line and sets the exit status, but what follows it still runs.
fn run(cli: &Cli) -> Result<ExitCode, Box<dyn Error>> {
    let (workloads, q) = cli.choice()?;
    let bench = Bench { q, size: cli.size, clock: Clock::STEADY };
    let backend = bench.q.device().to_string();
    let mut status = ExitCode::SUCCESS;
    for Workload { name, run } in workloads {
        for outcome in run(&bench).map_err(|error| format!("{name}: {error}"))? {
            match outcome.line(name, &backend, bench.size.name) {
                Ok(line) => writeln!(io::stdout(), "{}", serde_json::to_string(&line)?)?,
                Err(wrong) => {
                    eprintln!("error: {name}: {}: {wrong}", outcome.implementation);
                    status = ExitCode::FAILURE;
                }
            }
        }
    }
    Ok(status)
}
