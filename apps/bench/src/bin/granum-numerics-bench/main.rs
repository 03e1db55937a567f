//! `granum-numerics-bench`: times the routines of `granum-numerics`, checks their results, and prints a line of JSON for
//! each.

#![forbid(unsafe_code)]

#[path = "../../clock.rs"]
mod clock;
mod dense;
mod fft;
mod neighbours;
mod solve;
mod sparse;

use clap::{Parser, builder::PossibleValuesParser};
use clock::Clock;
use granum::Queue;
use std::io::{self, Write};
use std::{error::Error, process::ExitCode};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A name, and what times it. That fails if a result is wrong.
type Workload = (&'static str, fn(&Bench) -> Result<()>);

fn workloads() -> impl Iterator<Item = &'static Workload> {
    [dense::WORKLOADS, sparse::WORKLOADS, solve::WORKLOADS, fft::WORKLOADS, neighbours::WORKLOADS].into_iter().flatten()
}

/// Times the routines of granum-numerics, on the best device or on the one that GRANUM_DEVICE names.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Run tiny problems, which only shows that the results are right
    #[arg(long)]
    tiny: bool,
    /// What to run; everything if none is named
    #[arg(value_name = "WORKLOAD", value_parser = PossibleValuesParser::new(workloads().map(|workload| workload.0)))]
    workloads: Vec<String>,
}

struct Bench {
    q: Queue,
    is_tiny: bool,
}

impl Bench {
    /// The median time of `work` and a wait for it, in microseconds.
    fn time(&self, mut work: impl FnMut() -> granum::Result<()>) -> Result<f64> {
        let clock = if self.is_tiny { Clock::BRIEF } else { Clock::STEADY };
        Ok(clock.median_us(|| work().and_then(|()| self.q.fence()))?)
    }

    /// Prints the line of one case, such as `spmv_stencil`, whose result has been checked.
    fn report(&self, case: &str, implementation: &str, median_us: f64) -> io::Result<()> {
        let backend = self.q.device().to_string();
        let line =
            serde_json::json!({ "workload": case, "impl": implementation, "backend": backend, "median_us": median_us });
        writeln!(io::stdout(), "{line}")
    }
}

fn run(cli: &Cli) -> Result<()> {
    let bench = Bench { q: Queue::auto()?, is_tiny: cli.tiny };
    let is_wanted = |name: &str| cli.workloads.is_empty() || cli.workloads.iter().any(|wanted| wanted == name);
    for (name, run) in workloads().filter(|(name, _)| is_wanted(name)) {
        match run(&bench) {
            // A reader such as `head` has all that it wants.
            Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => break,
            outcome => outcome.map_err(|error| format!("{name}: {error}"))?,
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    run(&Cli::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
