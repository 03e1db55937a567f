//! What the vectoriser knows about a processor.

use crate::ir::Scalar;

/// The most lanes that a loop can have.
pub const MAX_LANES: usize = 32;

/// A family of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instructions {
    Avx512,
    /// With fused multiply-add.
    Avx2,
    Neon,
    /// An x86-64 without AVX2.
    Baseline,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    pub instructions: Instructions,
    /// Whether the instruction that gathers beats a load for each lane.
    pub has_fast_gathers: bool,
    /// Replaces the choice by cost: every outermost loop that can have lanes gets this many.
    pub lanes: Option<usize>,
}

impl Instructions {
    pub fn name(self) -> &'static str {
        match self {
            Instructions::Avx512 => "AVX-512",
            Instructions::Avx2 => "AVX2",
            Instructions::Neon => "NEON",
            Instructions::Baseline => "SSE2",
        }
    }

    pub fn register_bytes(self) -> usize {
        match self {
            Instructions::Avx512 => 64,
            Instructions::Avx2 => 32,
            Instructions::Neon | Instructions::Baseline => 16,
        }
    }

    pub fn has_fma(self) -> bool {
        self != Instructions::Baseline
    }

    /// Whether a load or a store can leave out some lanes. Otherwise each lane takes a branch.
    pub fn has_masked_moves(self, ty: Scalar) -> bool {
        self == Instructions::Avx512 || self == Instructions::Avx2 && ty.bytes() >= 4
    }
}
