//! Sums of two floats, which have about twice the digits of one.

use super::machine::Machine;
use super::primitive::Float;
use super::value::{Operand, Value};

/// The number `high + low`. The constructors leave only a rounding error in `low`, but a formula may put more there.
#[derive(Clone, Copy)]
pub struct Pair<M: Machine, F: Float> {
    pub high: Value<M, F>,
    pub low: Value<M, F>,
}

impl<M: Machine, F: Float> Pair<M, F> {
    /// `a + b`, exactly.
    #[inline(always)]
    pub fn sum(a: Value<M, F>, b: impl Operand<M, F>) -> Self {
        let high = a + b;
        let from_b = high - a;
        Pair { high, low: (a - (high - from_b)) + (a.like(b) - from_b) }
    }

    /// The same in half the steps, if `larger` is zero or has at least the exponent of `smaller`.
    #[inline(always)]
    pub fn ordered_sum(larger: Value<M, F>, smaller: Value<M, F>) -> Self {
        let high = larger + smaller;
        Pair { high, low: (larger - high) + smaller }
    }

    /// `larger + b c`, under the same condition. It is exact if the product is, and otherwise as good as a pair can be.
    #[inline(always)]
    pub fn fused_sum(larger: Value<M, F>, b: Value<M, F>, c: impl Operand<M, F>) -> Self {
        let high = b.mul_add(c, larger);
        Pair { high, low: b.mul_add(c, larger - high) }
    }

    /// `a b`, exactly.
    #[inline(always)]
    pub fn product(a: Value<M, F>, b: Value<M, F>) -> Self {
        // Under `fast_math` a GPU's compiler would fuse a plain product into later sums, which count on its rounding.
        let high = a.mul_add(b, 0.0);
        Pair { high, low: a.mul_add(b, -high) }
    }

    #[inline(always)]
    pub fn select(condition: Value<M, bool>, a: Self, b: Self) -> Self {
        Pair { high: condition.select(a.high, b.high), low: condition.select(a.low, b.low) }
    }

    /// Adds a term that is small beside `high`.
    #[inline(always)]
    pub fn plus(self, small: Value<M, F>) -> Self {
        Pair { high: self.high, low: self.low + small }
    }

    /// The same number, with only a rounding error in `low`.
    #[inline(always)]
    pub fn normalised(self) -> Self {
        Pair::ordered_sum(self.high, self.low)
    }

    #[inline(always)]
    pub fn rounded(self) -> Value<M, F> {
        self.high + self.low
    }

    /// The quotient by a normalised pair of [moderate](Value::moderate_recip) size, with hardly more error than one
    /// rounding.
    #[inline(always)]
    pub fn divided_by(self, divisor: Self) -> Value<M, F> {
        let inverse = divisor.high.moderate_recip();
        let rough = self.high * inverse;
        let remainder = rough.mul_add(-divisor.low, rough.mul_add(-divisor.high, self.high) + self.low);
        remainder.mul_add(inverse, rough)
    }
}

/// A constant that is given as a sum of two `f64`, as a sum of two `F`.
#[inline(always)]
pub fn constant_parts<F: Float>(high: f64, low: f64) -> [f64; 2] {
    let first: f64 = F::nearest(high).into();
    [first, high - first + low]
}
