//! What a device can do.

use super::WARP;
use crate::backend::check::Check;
use crate::device::{Device, Kind};
use granum_ir::legalise::{Feature, MAX_THREADS};

/// What a [`Device`] can do. Sizes are in bytes. A kernel that needs something that is missing is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceLimits {
    /// All its memory, or `None` if it uses the host's.
    pub memory: Option<usize>,
    /// The largest array that the driver promises, or `None` if it uses the host's memory.
    pub largest_array: Option<usize>,
    /// The most threads in a team.
    pub team_size: usize,
    /// The most lanes that a thread gets, or `None` where they are SIMD loops.
    pub lanes: Option<usize>,
    /// The scratch of a team that fits on the chip, or `None` where no memory is special. More is slower.
    pub fast_scratch: Option<usize>,
    /// Whether kernels can compute with `f64`.
    pub has_f64: bool,
    /// Whether atomics take 64-bit types.
    pub has_64_bit_atomics: bool,
    /// Whether `f32` has subnormal numbers, and correctly rounded division and square root. Kernels with
    /// [`fast_math`](crate::kernel!) need neither.
    pub has_exact_f32: bool,
}

impl Device {
    /// What the device can do.
    pub fn limits(&self) -> DeviceLimits {
        let (facts, target) = match self.0 {
            Kind::Card(api, number) => (Some(api.facts(number)), Some(api.facts(number).target)),
            Kind::Check(warp) => (None, Some(Check::target(warp.unwrap_or(WARP)))),
            Kind::Cpu(_) | Kind::Serial => (None, None),
        };
        let has = |feature| target.is_none_or(|target| !target.lacks.contains(&feature));
        DeviceLimits {
            memory: facts.map(|facts| facts.memory_bytes),
            largest_array: facts.map(|facts| facts.largest_array),
            team_size: target.map_or(MAX_THREADS, |target| target.most_threads),
            lanes: target.map(|target| target.warp),
            fast_scratch: target.map(|target| target.chip_bytes),
            has_f64: has(Feature::F64),
            has_64_bit_atomics: has(Feature::Atomics64),
            has_exact_f32: has(Feature::RoundedF32) && has(Feature::SubnormalF32),
        }
    }
}
