//! `granum-gradient-bench`: times a kernel and the sum of the squares of its results, alone and with the gradient of that.
//! It checks each gradient against a finite difference, and prints a line of JSON for each workload.

#![forbid(unsafe_code)]

#[path = "../../clock.rs"]
mod clock;
mod workloads;

use clap::{Parser, builder::PossibleValuesParser};
use clock::Clock;
use granum::{Tape, prelude::*};
use std::io::Write;
use std::{error::Error, process::ExitCode};
use workloads::WORKLOADS;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times gradients, on the best device or on the one that GRANUM_DEVICE names.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Run tiny problems, which only shows that the results are right
    #[arg(long)]
    tiny: bool,
    /// What to run; everything if none is named
    #[arg(value_name = "WORKLOAD", value_parser = PossibleValuesParser::new(WORKLOADS.map(|workload| workload.0)))]
    workloads: Vec<String>,
}

struct Bench {
    q: Queue,
    name: &'static str,
    is_tiny: bool,
}

impl Bench {
    /// `plain` and `taped` are the same launches, which give the loss.
    fn measure<const N: usize>(
        &self,
        x: &Array<f64, N>,
        mut plain: impl FnMut(&Queue, &View<f64, N>) -> granum::Result<f64>,
        mut taped: impl FnMut(&mut Tape, &View<f64, N>) -> granum::Result<f64>,
    ) -> Result<()> {
        const STEP: f64 = 1e-7;
        let q = &self.q;
        let mut with_gradient = || {
            let mut tape = Tape::new(q);
            Ok::<_, granum::Error>((taped(&mut tape, x)?, tape.backward()?.of(x)?))
        };
        let (loss, gradient) = with_gradient()?;
        let norm = q.parallel_reduce("norm", x.indices(), Sum, kernel!(|at| gradient[at] * gradient[at]))?.sqrt();
        let mut moved = |step: f64| {
            plain(q, &Array::from_fn(q, "moved", x.shape(), kernel!(|at| x[at] + step * gradient[at] / norm))?)
        };
        // A longer step for a longer vector moves each element alike.
        let step = STEP * (x.len() as f64).sqrt();
        let slope = (moved(step)? - moved(-step)?) / (2.0 * step);
        if !((slope - norm).abs() <= 1e-4 * norm && norm > 0.0) {
            return Err(format!("the gradient has the length {norm}, but the slope along it is {slope}").into());
        }

        let clock = if self.is_tiny { Clock::BRIEF } else { Clock::STEADY };
        let forward_us = clock.median_us(|| plain(q, x).map(drop))?;
        let median_us = clock.median_us(|| with_gradient().and_then(|_| q.fence()))?;
        let line = serde_json::json!({
            "workload": self.name, "impl": "granum", "backend": q.device().to_string(), "loss": loss, "gradient_norm": norm,
            "forward_us": forward_us, "median_us": median_us, "over_forward": median_us / forward_us,
        });
        Ok(writeln!(std::io::stdout(), "{line}")?)
    }
}

fn run(cli: &Cli) -> Result<()> {
    let q = Queue::auto()?;
    let is_wanted = |name: &str| cli.workloads.is_empty() || cli.workloads.iter().any(|wanted| wanted == name);
    for (name, run) in WORKLOADS.into_iter().filter(|(name, _)| is_wanted(name)) {
        run(&Bench { q: q.clone(), name, is_tiny: cli.tiny }).map_err(|error| format!("{name}: {error}"))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    run(&Cli::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
