//! Checking a spelling against plain Rust, and timing it against the plain kernel.

use std::{ops::Range, time::Duration};

use granum::{Result, prelude::*};
use serde::Serialize;

use crate::harness::{Bench, microseconds, mix, weigh};

/// What an output holds before the first run, and so wherever a stencil does not write.
pub const UNWRITTEN: f64 = 1000.0;

/// The value of an input at a cell: an integer from 1 to 11, so that sums are exact in any order.
#[granum::device]
pub fn value(stream: u64, i: usize, j: usize) -> f64 {
    (1 + mix((stream << 48) + ((i as u64) << 24) + j as u64) % 11) as f64
}

/// A square grid, and which spellings to try on it.
pub struct Grid<'a> {
    pub bench: &'a Bench,
    /// Cells along each side, with the boundary.
    pub edge: usize,
    /// What the name of a spelling must contain.
    pub only: &'a str,
}

impl Grid<'_> {
    pub fn queue(&self) -> &Queue {
        &self.bench.q
    }

    /// The cells that have all their neighbours.
    pub fn interior(&self) -> [Range<usize>; 2] {
        [1..self.edge - 1, 1..self.edge - 1]
    }

    pub fn whole(&self) -> [Range<usize>; 2] {
        [0..self.edge, 0..self.edge]
    }

    /// An input in the device's layout.
    pub fn input(&self, label: &str, stream: u64) -> Result<Array<f64, 2>> {
        Array::from_fn(self.queue(), label, [self.edge; 2], kernel!(|[i, j]| value(stream, i, j)))
    }

    /// The same input as an array of rank 1, row after row.
    pub fn flat_input(&self, label: &str, stream: u64) -> Result<Array<f64, 1>> {
        let n = self.edge;
        Array::from_fn(self.queue(), label, [n * n], kernel!(|[at]| value(stream, at / n, at % n)))
    }

    pub fn output(&self) -> Result<Array<f64, 2>> {
        Array::full(self.queue(), "out", [self.edge; 2], UNWRITTEN)
    }

    pub fn flat_output(&self) -> Result<Array<f64, 1>> {
        Array::full(self.queue(), "out", [self.edge * self.edge], UNWRITTEN)
    }
}

/// The times of a spelling whose result is right.
#[derive(Serialize)]
pub struct Comparison {
    median_us: f64,
    first_us: f64,
    /// The median over that of the plain kernel, which ran just before.
    over_plain: f64,
    checksum: f64,
}

/// Each spelling's name, with its times or with why its result is wrong.
pub type Verdicts = Vec<(&'static str, std::result::Result<Comparison, String>)>;

/// Launches a stencil with a label and an output.
type Launch<'a> = &'a dyn Fn(&str, &mut Array<f64, 2>) -> Result<()>;

/// The spellings of one stencil, as they are tried.
pub struct Trial<'a> {
    grid: &'a Grid<'a>,
    plain: Launch<'a>,
    plain_output: Array<f64, 2>,
    /// What the next spellings must give, row after row.
    expected: Vec<f64>,
    verdicts: Verdicts,
}

impl<'a> Trial<'a> {
    // There are many spellings, and a short time leaves a shared CPU less room to drift between the two of a pair.
    const WARM_UP: Duration = Duration::from_millis(10);
    const BUDGET: Duration = Duration::from_millis(40);

    /// Starts with the plain kernel, which must give `cell` in the interior. It is also the first spelling, so that its
    /// ratio shows the noise of the measurement.
    pub fn new(grid: &'a Grid, plain: Launch<'a>, cell: impl Fn(usize, usize) -> f64) -> Result<Self> {
        let mut trial = Self { grid, plain, plain_output: grid.output()?, expected: Vec::new(), verdicts: Vec::new() };
        trial.expect(grid.interior(), cell);
        trial.spell("plain", plain)?;
        Ok(trial)
    }

    /// From now on, a spelling must give `cell` in `region` and write nothing else.
    pub fn expect(&mut self, region: [Range<usize>; 2], cell: impl Fn(usize, usize) -> f64) {
        let n = self.grid.edge;
        let [rows, columns] = region;
        self.expected = vec![UNWRITTEN; n * n];
        for i in rows {
            for j in columns.clone() {
                self.expected[i * n + j] = cell(i, j);
            }
        }
    }

    /// Tries a spelling whose output is like the plain one's.
    pub fn spell(&mut self, name: &'static str, launch: impl Fn(&str, &mut Array<f64, 2>) -> Result<()>) -> Result<()> {
        self.spell_into(name, self.grid.output()?, launch)
    }

    /// Tries a spelling whose output has a rank or a layout of its own.
    pub fn spell_into<const N: usize>(
        &mut self,
        name: &'static str,
        mut output: Array<f64, N>,
        launch: impl Fn(&str, &mut Array<f64, N>) -> Result<()>,
    ) -> Result<()> {
        if !name.contains(self.grid.only) {
            return Ok(());
        }
        let first = self.grid.bench.sample(&mut || launch(name, &mut output))?;
        let found = output.to_vec()?;
        let verdict = match first_difference(&found, &self.expected, self.grid.edge) {
            Some(difference) => Err(difference),
            None => Ok(self.compare(first, weigh(found), &mut || launch(name, &mut output))?),
        };
        self.verdicts.push((name, verdict));
        Ok(())
    }

    /// Tries a reduction, which must give `expected` but for the rounding of another order.
    pub fn reduce(&mut self, name: &'static str, expected: f64, launch: impl Fn(&str) -> Result<f64>) -> Result<()> {
        if !name.contains(self.grid.only) {
            return Ok(());
        }
        let mut found = f64::NAN;
        let first = self.grid.bench.sample(&mut || launch(name).map(|result| found = result))?;
        let verdict = if (found - expected).abs() <= 1e-8 * expected.abs() {
            Ok(self.compare(first, found, &mut || launch(name).map(drop))?)
        } else {
            Err(format!("the result is {found}, but plain Rust gives {expected}"))
        };
        self.verdicts.push((name, verdict));
        Ok(())
    }

    pub fn finish(self) -> Verdicts {
        self.verdicts
    }

    fn compare(&mut self, first: Duration, checksum: f64, step: &mut dyn FnMut() -> Result<()>) -> Result<Comparison> {
        let bench = self.grid.bench;
        let mut plain = || (self.plain)("plain", &mut self.plain_output);
        let plain_us = bench.median_us(Self::WARM_UP, Self::BUDGET, &mut plain)?;
        let median_us = bench.median_us(Self::WARM_UP, Self::BUDGET, step)?;
        let over_plain = (1e3 * median_us / plain_us).round() / 1e3;
        Ok(Comparison { median_us, first_us: microseconds(first), over_plain, checksum })
    }
}

/// Describes the first cell in which two grids differ.
fn first_difference(found: &[f64], expected: &[f64], edge: usize) -> Option<String> {
    let at = found.iter().zip(expected).position(|(found, expected)| found != expected)?;
    Some(format!("cell [{}, {}] is {}, but plain Rust gives {}", at / edge, at % edge, found[at], expected[at]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::Size;

    #[test]
    fn a_wrong_spelling_gets_no_time() -> Result<()> {
        let bench = Bench { q: Queue::new(&"serial".parse()?)?, size: Size::Small, once: true };
        let grid = Grid { bench: &bench, edge: 4, only: "" };
        let plain = |_: &str, out: &mut Array<f64, 2>| out.slice_mut(grid.interior()).fill(2.0);
        let mut trial = Trial::new(&grid, &plain, |_, _| 2.0)?;
        trial.spell("too_wide", |_, out| out.slice_mut((1..3, 1..4)).fill(2.0))?;
        trial.reduce("too_large", 8.0, |_| Ok(8.5))?;
        let errors: Vec<_> = trial.finish().into_iter().map(|(_, verdict)| verdict.err()).collect();
        let too_wide = "cell [1, 3] is 2, but plain Rust gives 1000";
        let too_large = "the result is 8.5, but plain Rust gives 8";
        assert_eq!(errors, [None, Some(too_wide.into()), Some(too_large.into())]);
        Ok(())
    }
}
