//! Finds `1.0 / x.sqrt()`, for which GPUs have a shorter way than a root and a division.

use super::Legaliser;
use crate::ir::{BinaryOp, Expr, Math, Scalar, UnaryOp, Val};

/// How many definitions back the search for a lower bound looks.
const DEPTH: u32 = 8;

impl Legaliser<'_> {
    /// A cheaper expression with the same meaning, if there is one.
    pub(super) fn fused(&self, expr: Expr) -> Expr {
        match expr {
            Expr::Binary(BinaryOp::Div, one, root)
                if one == Val::number(Scalar::F32, 1)
                    && let Some(Expr::Unary(UnaryOp::Math(Math::Sqrt), x)) = self.b.definition(root) =>
            {
                self.inverse_root(x)
            }
            _ => expr,
        }
    }

    /// Under `fast_math` the operation is the hardware's bare estimate, which takes a subnormal for zero. So an
    /// argument that may be one is scaled, which changes no digit.
    fn inverse_root(&self, x: Val) -> Expr {
        if !self.kernel.fast_math || self.lower_bound(x, DEPTH) >= f32::MIN_POSITIVE {
            return Expr::Unary(UnaryOp::InverseRoot, x);
        }
        let b = self.b;
        let least_normal = Val::bits(Scalar::F32, f32::MIN_POSITIVE.to_bits().into());
        let is_tiny = b.lt(b.unary(UnaryOp::Math(Math::Abs), x), least_normal);
        let scaled = b.select(is_tiny, b.mul(x, x.like(1 << 24)), x);
        let inverse = b.unary(UnaryOp::InverseRoot, scaled);
        Expr::Select(is_tiny, b.mul(inverse, x.like(1 << 12)), inverse)
    }

    /// A number that the `f32` is never below. It knows squares with a constant added, as in a softened distance. A
    /// result of NaN means that there is none.
    fn lower_bound(&self, value: Val, depth: u32) -> f32 {
        if let Some(bits) = value.constant() {
            return f32::from_bits(bits as u32);
        }
        let bound = |operand| self.lower_bound(operand, depth - 1);
        match self.b.definition(value).filter(|_| depth > 0) {
            Some(Expr::Binary(BinaryOp::Mul, a, b)) if a == b => 0.0,
            Some(Expr::Fma(a, b, addend)) if a == b => bound(addend),
            Some(Expr::Binary(BinaryOp::Add, a, b)) => bound(a) + bound(b),
            // `max` passes over NaN, so only a constant is sure to count.
            Some(Expr::Binary(BinaryOp::Max, _, least)) if least.constant().is_some() => bound(least),
            _ => f32::NEG_INFINITY,
        }
    }
}
