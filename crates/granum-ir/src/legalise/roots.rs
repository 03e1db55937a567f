//! The pass that finds `1.0 / x.sqrt()`, for which GPUs have a shorter way than a root and a division.

use super::rewrite;
use crate::ir::{BinaryOp, Builder, Expr, Instruction, Math, Program, Scalar, UnaryOp, Val};

/// How many definitions back the search for a lower bound looks.
const DEPTH: u32 = 8;

/// Makes an [`UnaryOp::InverseRoot`] of each such division of `f32`.
pub fn fuse(program: Program) -> Program {
    let fast_math = program.fast_math;
    rewrite::expressions(program, |b, expr| match *expr {
        Expr::Binary(BinaryOp::Div, one, root)
            if one == Val::number(Scalar::F32, 1)
                && let Some(Expr::Unary(UnaryOp::Math(Math::Sqrt), x)) = b.definition(root) =>
        {
            // Under `fast_math` the operation is the hardware's bare estimate, which takes a subnormal for zero.
            let is_safe = !fast_math || lower_bound(b, x, DEPTH) >= f32::MIN_POSITIVE;
            Some(if is_safe { b.unary(UnaryOp::InverseRoot, x) } else { scaled_inverse_root(b, x) })
        }
        _ => None,
    })
}

/// Scales a subnormal argument by a power of four, which changes no digit.
fn scaled_inverse_root(b: &Builder<Instruction>, x: Val) -> Val {
    let least_normal = Val::bits(Scalar::F32, f32::MIN_POSITIVE.to_bits().into());
    let is_tiny = b.lt(b.unary(UnaryOp::Math(Math::Abs), x), least_normal);
    let scaled = b.select(is_tiny, b.mul(x, x.like(1 << 24)), x);
    let inverse = b.unary(UnaryOp::InverseRoot, scaled);
    b.select(is_tiny, b.mul(inverse, x.like(1 << 12)), inverse)
}

/// A number that the `f32` is never below. It knows squares with a constant added, as in a softened distance. A
/// result of NaN means that there is none.
fn lower_bound(b: &Builder<Instruction>, value: Val, depth: u32) -> f32 {
    if let Some(bits) = value.constant() {
        return f32::from_bits(bits as u32);
    }
    let bound = |operand| lower_bound(b, operand, depth - 1);
    match b.definition(value).filter(|_| depth > 0) {
        Some(Expr::Binary(BinaryOp::Mul, x, y)) if x == y => 0.0,
        Some(Expr::Fma(x, y, addend)) if x == y => bound(addend),
        Some(Expr::Binary(BinaryOp::Add, x, y)) => bound(x) + bound(y),
        // `max` passes over NaN, so only a constant is sure to count.
        Some(Expr::Binary(BinaryOp::Max, _, least)) if least.constant().is_some() => bound(least),
        _ => f32::NEG_INFINITY,
    }
}
