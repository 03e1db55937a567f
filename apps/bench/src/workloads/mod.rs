//! The workloads. Each makes its inputs, times its kernels and judges what they produced.

mod everyday;
mod histogram;
mod irregular;
mod latency;
mod matrix;
mod movement;
mod multidimensional;
mod nbody;
#[cfg(feature = "rust-peers")]
pub mod rust_peers;
mod soa;
mod sort;
mod vector;

use clap::{ValueEnum, builder::PossibleValue};
use granum::{Queue, Result};

use crate::{clock::Clock, report::Outcome, size::Size};

/// Where, how large and how often workloads run.
pub struct Bench {
    pub q: Queue,
    pub size: Size,
    pub clock: Clock,
}

impl Bench {
    /// The median microseconds from the call of `launch` to the end of the work that it queued.
    fn time(&self, mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
        self.q.fence()?;
        self.clock.median_us(|| {
            launch()?;
            self.q.fence()
        })
    }

    /// The median microseconds until the host has the value of a reduction, and that value.
    fn time_reduction(&self, mut reduce: impl FnMut() -> Result<f64>) -> Result<(f64, u64)> {
        self.q.fence()?;
        let mut result = 0.0;
        let median_us = self.clock.median_us(|| reduce().map(|value| result = value))?;
        Ok((median_us, result as u64))
    }
}

/// A problem with one implementation or several.
#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    pub run: fn(&Bench) -> Result<Vec<Outcome>>,
}

impl Workload {
    pub const ALL: &[Self] = &[
        Self { name: "copy", run: vector::copy },
        Self { name: "triad", run: vector::triad },
        Self { name: "dot", run: vector::dot },
        Self { name: "scan", run: vector::scan },
        Self { name: "stencil3d", run: multidimensional::stencil3d },
        Self { name: "mdrange6", run: multidimensional::mdrange6 },
        Self { name: "mdreduce", run: multidimensional::mdreduce },
        Self { name: "transpose", run: movement::transpose },
        Self { name: "pair_histogram", run: histogram::pair_histogram },
        Self { name: "team_gemv", run: matrix::team_gemv },
        Self { name: "spmv", run: matrix::spmv },
        Self { name: "nbody", run: nbody::nbody },
        Self { name: "soa_fill", run: soa::soa_fill },
        Self { name: "sort", run: sort::sort },
        Self { name: "warp_sum", run: irregular::warp_sum },
        Self { name: "map", run: irregular::map },
        Self { name: "sort_rows", run: irregular::sort_rows },
        Self { name: "conv2d", run: everyday::conv2d },
        Self { name: "lbm", run: everyday::lbm },
        Self { name: "solve4", run: everyday::solve4 },
        Self { name: "gather", run: everyday::gather },
        Self { name: "column_sum", run: everyday::column_sum },
        Self { name: "matmul", run: everyday::matmul },
        Self { name: "upload", run: movement::upload },
        Self { name: "download", run: movement::download },
        Self { name: "launch_fenced", run: latency::launch_fenced },
        Self { name: "launch_batch", run: latency::launch_batch },
        Self { name: "launch_graph", run: latency::launch_graph },
        Self { name: "first_launch", run: latency::first_launch },
        Self { name: "small_reduce", run: latency::small_reduce },
        Self { name: "alloc", run: latency::alloc },
        Self { name: "alloc_batch", run: latency::alloc_batch },
    ];
}

impl ValueEnum for Workload {
    fn value_variants<'a>() -> &'a [Self] {
        Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.name.into())
    }
}

#[cfg(test)]
mod tests {
    use std::env;

    use granum::Device;

    use super::*;

    /// The devices that `GRANUM_TEST_DEVICES` lists, or else all.
    fn devices() -> Vec<Device> {
        let Ok(names) = env::var("GRANUM_TEST_DEVICES") else { return Device::all() };
        let parse = |name: &str| name.trim().parse().unwrap_or_else(|e| panic!("GRANUM_TEST_DEVICES: {e}"));
        names.split(',').map(parse).collect()
    }

    fn assert_right(workloads: &[Workload], device: &Device) {
        let bench = Bench { q: Queue::new(device).unwrap(), size: Size::TINY, clock: Clock::BRIEF };
        for Workload { name, run } in workloads {
            let outcomes = run(&bench).unwrap_or_else(|error| panic!("{name} on {device}: {error}"));
            assert!(!outcomes.is_empty(), "{name} has no implementation");
            for Outcome { implementation, verdict, .. } in outcomes {
                assert_eq!(verdict.err(), None, "{name} ({implementation}) on {device}");
            }
        }
    }

    #[test]
    fn every_workload_matches_its_reference_on_every_device() {
        devices().iter().for_each(|device| assert_right(Workload::ALL, device));
    }

    #[test]
    #[cfg(feature = "rust-peers")]
    fn so_does_every_peer_in_rust() {
        assert_right(rust_peers::ALL, &"serial".parse().unwrap());
    }
}
