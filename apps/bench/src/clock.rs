//! How a workload is timed.

use std::time::{Duration, Instant};

use granum::Result;

/// A rule for how often to run a piece of work.
pub struct Clock {
    warm_up: Duration,
    /// Sampling goes on until the samples add up to this, within the limits on their number.
    budget: Duration,
    min_samples: usize,
    max_samples: usize,
}

impl Clock {
    /// The rule for figures that are reported.
    pub const STEADY: Self = Self {
        warm_up: Duration::from_millis(50),
        budget: Duration::from_millis(400),
        min_samples: 3,
        max_samples: 20_000,
    };

    /// Three runs, however long they take: enough to show a result that depends on the run before.
    #[allow(dead_code, reason = "`granum-bench` needs it only for its tests")]
    pub const BRIEF: Self = Self { warm_up: Duration::ZERO, budget: Duration::ZERO, ..Self::STEADY };

    /// The median wall time of `work` in microseconds. `work` must wait for whatever it starts.
    pub fn median_us(&self, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
        let median = self.median(|| {
            let start = Instant::now();
            work().map(|()| start.elapsed())
        })?;
        Ok(median.as_secs_f64() * 1e6)
    }

    /// The median of the times that `sample` measures itself.
    pub fn median(&self, mut sample: impl FnMut() -> Result<Duration>) -> Result<Duration> {
        let mut warmed = Duration::ZERO;
        while warmed < self.warm_up {
            warmed += sample()?;
        }
        let (mut samples, mut spent) = (Vec::new(), Duration::ZERO);
        while !self.is_enough(samples.len(), spent) {
            let time = sample()?;
            samples.push(time);
            spent += time;
        }
        samples.sort();
        Ok(samples[samples.len() / 2])
    }

    /// The count must be odd, so that the median is one of the samples.
    fn is_enough(&self, count: usize, spent: Duration) -> bool {
        count >= self.min_samples && count % 2 == 1 && (spent >= self.budget || count >= self.max_samples)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_warm_up_is_left_out_of_the_median() {
        let mut times = [30, 30, 900, 500, 700].map(Duration::from_millis).into_iter();
        assert_eq!(Clock::STEADY.median(|| Ok(times.next().unwrap())).unwrap(), Duration::from_millis(700));
    }

    #[test]
    fn sampling_stops_at_the_first_odd_count_past_a_limit() {
        for (micros, warm_ups, samples) in [(1_000_000, 1, 3), (10_000, 5, 41), (1, 50_000, 20_001)] {
            let mut runs = 0;
            let sample = || {
                runs += 1;
                Ok(Duration::from_micros(micros))
            };
            Clock::STEADY.median(sample).unwrap();
            assert_eq!(runs, warm_ups + samples);
        }
    }
}
