//! What legalising knows about a device, and what a program needs of one.

use crate::ir::{BinaryOp, Expr, Instruction, Math, Program, Scalar, Stmt, UnaryOp, operands, walk};

/// The most threads in a block, and so in a team, on any device.
pub const MAX_THREADS: usize = 1024;
/// The threads of a block, where neither the policy nor the device decides.
const THREADS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// A power of two.
    pub warp: usize,
    pub processors: usize,
    /// The most threads in a block: at least a warp, and at most [`MAX_THREADS`].
    pub most_threads: usize,
    /// The memory on the chip that one block can have.
    pub chip_bytes: usize,
    /// What the variables of one thread may take.
    pub local_bytes: usize,
    /// Whether an atomic addition of floats is an instruction.
    pub adds_floats: bool,
    /// Whether a block that has started goes on while others wait for it.
    pub is_fair: bool,
    /// Whether even a loop or a branch that the whole block takes alike must vote. Without that, PoCL's compiler crashes.
    pub always_votes: bool,
    pub lacks: &'static [Feature],
    pub watches_for_races: bool,
}

/// Something that not every device has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    F64,
    Atomics64,
    /// Correct rounding of `f32` division and square root.
    RoundedF32,
    SubnormalF32,
    /// A memory fence that other blocks observe.
    Fence,
}

impl Target {
    /// The `local_bytes` of an AMD GPU. A wavefront has just under 8 MiB, of which the compiler needs some itself.
    pub fn amd_local_bytes(warp: usize) -> usize {
        (8 << 20) / warp - (8 << 10)
    }

    /// The threads of a block, where the policy does not decide. They are whole warps.
    pub(super) fn threads(&self) -> usize {
        THREADS.min(1 << self.most_threads.ilog2())
    }

    /// The first thing that the program needs and the device lacks.
    pub fn missing(&self, program: &Program) -> Option<Feature> {
        self.lacks.iter().copied().find(|&feature| {
            let mut is_needed = false;
            walk(&program.body, &mut |stmt| is_needed |= feature.serves(stmt, program.fast_math));
            is_needed
        })
    }
}

impl Feature {
    fn serves(self, stmt: &Stmt<Instruction>, fast_math: bool) -> bool {
        let results = match stmt {
            Stmt::Let(to, _) => vec![*to],
            Stmt::Do(instruction) => instruction.results(),
            _ => Vec::new(),
        };
        let involves = |ty| operands(stmt).iter().chain(&results).any(|value| value.ty == ty);
        match (self, stmt) {
            (Feature::F64, _) => involves(Scalar::F64),
            (Feature::Atomics64, Stmt::Do(Instruction::Atomic { value, .. })) => value.ty.bytes() == 8,
            (
                Feature::RoundedF32,
                Stmt::Let(
                    _,
                    Expr::Binary(BinaryOp::Div, ..)
                    | Expr::Unary(
                        UnaryOp::Math(Math::Sqrt | Math::ModerateRecip | Math::ModerateSqrt) | UnaryOp::InverseRoot,
                        _,
                    ),
                ),
            )
            | (
                Feature::SubnormalF32,
                Stmt::Let(_, Expr::Unary(..) | Expr::Binary(..) | Expr::Fma(..) | Expr::Cast(_)),
            ) => !fast_math && involves(Scalar::F32),
            (Feature::Fence, Stmt::Do(Instruction::Fence)) => true,
            _ => false,
        }
    }
}
