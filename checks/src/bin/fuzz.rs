//! Generates kernels, builds them, and compares each with plain Rust on the devices of `GRANUM_TEST_DEVICES`.

use clap::Parser;
use granum_checks::{Project, fuzz};
use std::process::{Command, ExitCode};
use std::{fs, path::PathBuf, thread};

/// rustc's time grows faster than the size of a program.
const KERNELS_IN_PROGRAM: usize = 25;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// How many kernels to try.
    count: u64,
    /// The seed of the first.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// rustc's level of optimisation. Level 0 builds several times as fast, and still has the CPU's fast path.
    #[arg(long, default_value_t = 3)]
    opt_level: u8,
    /// Also copies the programs to this folder, to run them on another machine.
    #[arg(long)]
    keep: Option<PathBuf>,
}

#[derive(Default)]
struct Tally {
    agreed: usize,
    refused: usize,
    fast: usize,
    fallback: usize,
}

fn main() -> std::io::Result<ExitCode> {
    let Options { count, first, opt_level, keep } = Options::parse();
    let seeds: Vec<_> = (first..first + count).collect();
    let (mut tally, profile) = (Tally::default(), format!("[profile.release]\nopt-level = {opt_level}"));
    for round in seeds.chunks(2 * KERNELS_IN_PROGRAM * thread::available_parallelism()?.get()) {
        let project = Project::new("fuzz", &[("granum", "crates/granum"), ("granum-checks", "checks")], &profile);
        let programs = round.chunks(KERNELS_IN_PROGRAM).enumerate().map(|(number, seeds)| {
            project.write(format!("src/bin/kernels{number}.rs"), &fuzz::program(seeds.iter().copied()));
            (project.program(&format!("kernels{number}")), seeds[0])
        });
        let programs: Vec<_> = programs.collect();
        if !project.build() {
            println!("FAILED: the seeds from {} do not compile", round[0]);
            continue;
        }
        for (program, seed) in programs {
            tally.run(&mut Command::new(&program))?;
            if let Some(folder) = &keep {
                fs::create_dir_all(folder).and_then(|()| fs::copy(program, folder.join(format!("kernels{seed}"))))?;
            }
        }
    }
    let Tally { agreed, refused, fast, fallback } = tally;
    let failed = seeds.len() - agreed - refused;
    println!("{agreed} kernels agreed with Rust, {refused} were refused and {failed} failed");
    println!("{fast} ran on the CPU's fast path, and {fallback} on its fallback");
    let is_thorough = 10 * refused <= agreed && 10 * fast.min(fallback) >= 9 * agreed;
    Ok(if failed == 0 && is_thorough { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Tally {
    fn run(&mut self, program: &mut Command) -> std::io::Result<()> {
        let output = program.env("GRANUM_EXPLAIN", "1").output()?;
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        for line in stdout.lines().chain(stderr.lines()) {
            match line.split_once(' ') {
                Some(("agreed", _)) => self.agreed += 1,
                Some(("refused", _)) => self.refused += 1,
                Some(("granum:", how)) if how.contains("on cpu: fast path") => {
                    self.fast += usize::from(how.contains("contiguous"))
                }
                Some(("granum:", how)) => {
                    self.fallback += usize::from(how.contains("strided") && how.contains("on cpu: fallback"))
                }
                _ => println!("{line}"),
            }
        }
        if !output.status.success() {
            println!("{program:?} ended with {}", output.status);
        }
        Ok(())
    }
}
