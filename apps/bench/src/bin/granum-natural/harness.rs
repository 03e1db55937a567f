//! Sizes, input data, timing and checksums. The peers do each in the same way.

use std::time::{Duration, Instant};

use clap::ValueEnum;
use granum::{Result, prelude::*};
use serde::Serialize;

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Size {
    Small,
    Large,
}

impl Size {
    pub fn pick(self, small: usize, large: usize) -> usize {
        // Hidden from the optimiser, as a size from an input file is.
        std::hint::black_box(match self {
            Size::Small => small,
            Size::Large => large,
        })
    }
}

/// A problem that has a peer in another language.
pub struct Workload {
    pub name: &'static str,
    pub run: fn(&Bench) -> Result<Outcome>,
}

/// What came of a workload.
#[derive(Serialize)]
pub struct Outcome {
    pub median_us: f64,
    /// The first run, which includes compiling.
    pub first_us: f64,
    pub checksum: f64,
}

/// Where, how large and how often workloads run.
pub struct Bench {
    pub q: Queue,
    pub size: Size,
    /// Whether one sample stands for the median.
    pub once: bool,
}

impl Bench {
    pub const WARM_UP: Duration = Duration::from_millis(50);
    pub const BUDGET: Duration = Duration::from_millis(300);
    const MIN_SAMPLES: usize = 5;

    /// Takes the checksum of `output` after one step, and then times further steps.
    pub fn measure<S>(
        &self,
        mut output: S,
        mut step: impl FnMut(&mut S) -> Result<()>,
        checksum: impl FnOnce(&S) -> Result<f64>,
    ) -> Result<Outcome> {
        self.q.fence()?;
        let first_us = microseconds(self.sample(&mut || step(&mut output))?);
        let checksum = checksum(&output)?;
        let mut again = || step(&mut output);
        let median_us = if self.once { first_us } else { self.median_us(Self::WARM_UP, Self::BUDGET, &mut again)? };
        Ok(Outcome { median_us, first_us, checksum })
    }

    /// The median time of `step`, over samples that add up to `budget`, after it has run for `warm_up`.
    pub fn median_us(&self, warm_up: Duration, budget: Duration, step: &mut dyn FnMut() -> Result<()>) -> Result<f64> {
        if self.once {
            return self.sample(step).map(microseconds);
        }
        let mut warmed = Duration::ZERO;
        while warmed < warm_up {
            warmed += self.sample(step)?;
        }
        let mut samples = Vec::new();
        let mut spent = Duration::ZERO;
        while spent < budget || samples.len() < Self::MIN_SAMPLES {
            let time = self.sample(step)?;
            samples.push(time);
            spent += time;
        }
        samples.sort();
        Ok(microseconds(samples[samples.len() / 2]))
    }

    /// The wall time from the call of `step` to the end of the work that it queued.
    pub fn sample(&self, step: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let start = Instant::now();
        step()?;
        self.q.fence()?;
        Ok(start.elapsed())
    }
}

pub fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

/// Scrambles the bits of `x`.
#[granum::device]
pub fn mix(x: u64) -> u64 {
    let x = (x ^ (x >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    let x = (x ^ (x >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    x ^ (x >> 32)
}

/// The `i`th number in [0, 1) of a stream.
#[granum::device]
pub fn noise(stream: usize, i: usize) -> f64 {
    (mix((((stream as u64) + 1) << 40) + i as u64) >> 11) as f64 / 9_007_199_254_740_992.0
}

/// A sum of magnitudes, with weights that depend on the position.
pub fn weigh(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().enumerate().map(|(i, value)| value.abs() * (1 + i % 13) as f64).sum()
}

/// The checksum of a view, which does not depend on its layout.
pub fn digest<T: Element + Into<f64>, const N: usize>(view: &View<T, N>) -> Result<f64> {
    Ok(weigh(view.to_vec()?.into_iter().map(Into::into)))
}
