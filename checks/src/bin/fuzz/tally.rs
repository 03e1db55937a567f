//! Runs the programs, counts the verdicts, and judges whether they are enough to mean something.

use granum_checks::fuzz::generate::Source;
use std::{collections::BTreeMap, io, path::Path, process::Command};

/// In a shorter run, such as that of one seed, the shares of the verdicts are a matter of chance.
const SEEDS_FOR_SHARES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Agreed,
    RefusedToCompile,
    RefusedAtLaunch,
    Failed,
}

#[derive(Default)]
pub struct Tally {
    is_verbose: bool,
    /// For each hazard, or `None` for the benign kernels, how many got each verdict.
    counts: BTreeMap<Option<&'static str>, [usize; 4]>,
    has_failed_with_lanes: bool,
}

impl Tally {
    pub fn new(is_verbose: bool) -> Tally {
        Tally { is_verbose, ..Tally::default() }
    }

    pub fn record(&mut self, source: &Source, verdict: Verdict, reason: &str) {
        self.counts.entry(source.hazard).or_default()[verdict as usize] += 1;
        let kernel = format!("{} ({})", source.seed, source.hazard.unwrap_or("benign"));
        match verdict {
            Verdict::Failed => println!("FAILED {kernel}: {reason}"),
            Verdict::RefusedToCompile | Verdict::RefusedAtLaunch if self.is_verbose => {
                println!("refused {kernel}: {reason}")
            }
            _ => {}
        }
    }

    /// A kernel that kills the program fails, and the program starts again with the next one.
    pub fn run(&mut self, program: &Path, mut kernels: &[&Source]) -> io::Result<()> {
        while !kernels.is_empty() {
            let seeds = kernels.iter().map(|source| source.seed.to_string());
            let output = Command::new(program).args(seeds).output()?;
            for line in String::from_utf8_lossy(&output.stdout).lines() {
                match kernels.first().and_then(|source| verdict_in(line, source.seed)) {
                    Some((verdict, reason)) => {
                        self.record(kernels.split_off_first().expect("it has a verdict"), verdict, reason)
                    }
                    None => println!("{line}"),
                }
            }
            print!("{}", String::from_utf8_lossy(&output.stderr));
            if let Some(source) = kernels.split_off_first() {
                self.record(source, Verdict::Failed, &format!("the program ended with {}", output.status));
            }
        }
        Ok(())
    }

    pub fn run_with_lanes(&mut self, program: &Path, lanes: usize) -> io::Result<()> {
        let settings = [("GRANUM_TEST_DEVICES", "cpu"), ("GRANUM_LANES", &lanes.to_string())];
        let output = Command::new(program).envs(settings).output()?;
        if !output.status.success() {
            self.has_failed_with_lanes = true;
            println!("FAILED with GRANUM_LANES={lanes}: {} ended with {}", program.display(), output.status);
            let text = String::from_utf8_lossy(&output.stdout);
            text.lines().filter(|line| line.starts_with("FAILED")).for_each(|line| println!("{line}"));
        }
        Ok(())
    }

    pub fn count(&self, hazard: Option<&'static str>, verdict: Verdict) -> usize {
        self.counts.get(&hazard).map_or(0, |counts| counts[verdict as usize])
    }

    /// Prints the counts, and returns whether the run passes.
    pub fn report(&self, seeds: usize) -> bool {
        println!("{:14} agreed  refused to compile  refused at launch  failed", "");
        for (hazard, [agreed, to_compile, at_launch, failed]) in &self.counts {
            println!("{:14} {agreed:6}  {to_compile:18}  {at_launch:17}  {failed:6}", hazard.unwrap_or("benign"));
        }
        let total = |verdict: Verdict| self.counts.values().map(|counts| counts[verdict as usize]).sum::<usize>();
        let agreed = total(Verdict::Agreed);
        let refused = total(Verdict::RefusedToCompile) + total(Verdict::RefusedAtLaunch);
        let failed = seeds - agreed - refused;
        println!("{agreed} kernels agreed with Rust, {refused} were refused and {failed} failed");

        let benign_agreed = self.count(None, Verdict::Agreed);
        let benign_refused = self.count(None, Verdict::RefusedAtLaunch);
        let hostile_agreed = agreed - benign_agreed;
        let hostile_refused = refused - benign_refused;
        let gaps = [
            (5 * benign_refused > benign_agreed, "over a sixth of the benign kernels were refused"),
            (4 * hostile_agreed < hostile_refused, "under a fifth of the hostile kernels ran"),
            (10 * hostile_refused < hostile_agreed, "hardly any hostile kernels were refused, so they are too tame"),
        ];
        let gaps: Vec<_> = gaps.into_iter().filter(|&(is_gap, _)| is_gap && seeds >= SEEDS_FOR_SHARES).collect();
        for (_, gap) in &gaps {
            println!("FAILED: {gap}");
        }
        failed == 0 && !self.has_failed_with_lanes && gaps.is_empty()
    }
}

/// Reads a line such as `refused 12: the reason`.
fn verdict_in(line: &str, seed: u64) -> Option<(Verdict, &str)> {
    let (word, reason) = line.split_once(&format!(" {seed}:"))?;
    let verdict = match word {
        "agreed" => Verdict::Agreed,
        "refused" => Verdict::RefusedAtLaunch,
        "FAILED" => Verdict::Failed,
        _ => return None,
    };
    Some((verdict, reason.trim_start()))
}
