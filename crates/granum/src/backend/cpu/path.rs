//! Chooses among the instantiations of a kernel.

use crate::backend::Launch;
use granum_ir::ir::{Array, Home, Location};
use granum_ir::source::view_words;
use std::{fmt, sync::LazyLock};

#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "each architecture has some of them")]
pub(crate) enum Path {
    Avx512,
    Avx2,
    /// The fast path where the baseline instruction set has good SIMD.
    Baseline,
    /// Checks every access, writes with atomics, and takes any strides and team size.
    Fallback,
}

/// Why a launch cannot take the fast path.
pub(super) enum Obstacle {
    DebugBuild,
    OldProcessor,
    LeftOrder,
    TeamSize(Location),
    Strided(Location),
    Unbounded(Location),
    Racy(Location),
}

impl Path {
    pub(super) fn best() -> Path {
        static BEST: LazyLock<Path> = LazyLock::new(detect);
        *BEST
    }

    pub(super) fn instructions(self) -> &'static str {
        match self {
            Path::Avx512 => "AVX-512",
            Path::Avx2 => "AVX2",
            Path::Baseline | Path::Fallback => "the baseline instruction set",
        }
    }

    /// Memory safety rests on this: the fast path does not check bare accesses.
    pub(super) fn choose(launch: &Launch, team_size: usize, threads: usize) -> Result<Path, Obstacle> {
        let Launch { plan, kernel, domain, words, .. } = launch;
        if cfg!(debug_assertions) {
            return Err(Obstacle::DebugBuild);
        } else if Path::best() == Path::Fallback {
            return Err(Obstacle::OldProcessor);
        } else if domain.rank > 1 && domain.first_fastest == Some(true) {
            return Err(Obstacle::LeftOrder);
        } else if let Some(location) = kernel.analysis.sees_team_size.filter(|_| team_size > 1) {
            return Err(Obstacle::TeamSize(location));
        } else if let Some(array) = kernel.arrays.ids().find(|&array| !has_unit_strides(&kernel.arrays[array], words)) {
            let access = kernel.accesses.iter().find(|access| access.array == array).expect("an inner axis is indexed");
            return Err(Obstacle::Strided(kernel.sites[access.site].location));
        } else if kernel.accesses.iter().all(|access| access.guarded) {
            return Ok(Path::best());
        }
        let proof = plan.proof(kernel, words, domain, team_size);
        match (proof.unbounded, proof.racy) {
            (Some(location), _) => Err(Obstacle::Unbounded(location)),
            (_, Some(location)) if threads > 1 => Err(Obstacle::Racy(location)),
            _ => Ok(Path::best()),
        }
    }
}

/// Whether the last axis of every view of `array` that the kernel indexes is contiguous, or too short for it to matter.
fn has_unit_strides(array: &Array, words: &[u64]) -> bool {
    !array.has_inner_step
        && (0..array.rank).filter(|axis| array.inner_axes >> axis & 1 == 1).all(|axis| match array.home {
            Home::Captured(first) => {
                words[first + view_words::stride(array.rank, axis)] == 1 || words[first + view_words::extent(axis)] <= 1
            }
            Home::Scratch { .. } => axis == array.rank - 1,
        })
}

#[cfg(target_arch = "x86_64")]
fn detect() -> Path {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    match (
        has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt"),
        has!("avx512f" "avx512vl" "avx512dq" "avx512bw" "avx512cd"),
    ) {
        (true, true) => Path::Avx512,
        (true, false) => Path::Avx2,
        (false, _) => Path::Fallback,
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> Path {
    Path::Baseline
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Obstacle::DebugBuild => f.write_str("a build with debug assertions has no other; use --release"),
            Obstacle::OldProcessor => f.write_str("the processor lacks AVX2"),
            Obstacle::LeftOrder => f.write_str("the policy's order is `Left`"),
            Obstacle::TeamSize(at) => write!(f, "{at} depends on the size of the team, so its threads run as fibers"),
            Obstacle::Strided(at) => write!(f, "the last axis of the view at {at} is not contiguous"),
            Obstacle::Unbounded(at) => write!(f, "the index at {at} could not be shown to be in bounds"),
            Obstacle::Racy(at) => write!(f, "two threads might use the element at {at}"),
        }
    }
}
