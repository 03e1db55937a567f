//! Generates kernels, builds them, and compares each with plain Rust on the devices of `GRANUM_TEST_DEVICES`.

mod build;
mod tally;
#[cfg(test)]
mod tests;

use build::Builder;
use clap::Parser;
use granum_checks::fuzz::generate::Source;
use std::{fs, io, path::PathBuf, process::ExitCode, thread};
use tally::Tally;

/// So many seeds for each core are built at once.
const SEEDS_IN_ROUND: usize = 400;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// How many kernels to try. Six in eight are hostile.
    count: u64,
    /// The seed of the first.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// The distance between seeds. With 8, all kernels are of the kind of the first.
    #[arg(long, default_value_t = 1)]
    step: u64,
    /// rustc's level of optimisation for the kernels. Level 0 builds sooner.
    #[arg(long, default_value_t = 3)]
    opt_level: u8,
    /// Runs each kernel again on `cpu` with each of these numbers of lanes.
    #[arg(long, num_args = 0.., value_delimiter = ',', default_value = "1,2,4,8,16,32")]
    lanes: Vec<usize>,
    /// Also copies the programs to this folder, to run them on another machine.
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Prints the reason for each refusal.
    #[arg(long)]
    verbose: bool,
}

fn main() -> io::Result<ExitCode> {
    let Options { count, first, step, opt_level, lanes, keep, verbose } = Options::parse();
    let seeds: Vec<_> = (0..count).map(|number| first + number * step).collect();
    let mut tally = Tally::new(verbose);
    for round in seeds.chunks(SEEDS_IN_ROUND * thread::available_parallelism()?.get()) {
        let sources: Vec<_> = round.iter().map(|&seed| Source::new(seed)).collect();
        for program in Builder::new(opt_level).build(&sources, &mut tally)? {
            tally.run(&program.file, &program.kernels)?;
            lanes.iter().try_for_each(|&lanes| tally.run_with_lanes(&program.file, lanes))?;
            if let Some(folder) = &keep {
                fs::create_dir_all(folder)?;
                fs::copy(&program.file, folder.join(format!("kernels{}", program.kernels[0].seed)))?;
            }
        }
    }
    Ok(if tally.report(seeds.len()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
