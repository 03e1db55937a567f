//! The hyperbolic functions and their inverses. Each works on `|x|`, and carries pairs where digits would cancel.

use super::exponential::{Exponent, exp_limit, exp_m1_near_zero, reduce};
use super::logarithm::ln_plus;
use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::LN_2;

#[inline(always)]
pub fn sinh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    mean_of_exponentials(x.abs(), -1.0).copysign(x)
}

#[inline(always)]
pub fn cosh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    mean_of_exponentials(x.abs(), 1.0)
}

/// `(e^size + sign e^-size) / 2`, without a division.
///
/// With `size = k ln 2 + r` and `w = sign 4^-k`, it is `2^(k - 1) ((1 + w) cosh r + (1 - w) sinh r)`.
#[inline(always)]
fn mean_of_exponentials<M: Machine, F: Float>(size: Value<M, F>, sign: f64) -> Value<M, F> {
    let (k, Pair { high: r, low: tail }) = reduce(size.at_most(exp_limit::<F>()));
    // `w` stops mattering long before it would leave the normal numbers.
    let power = Exponent::nearest_product(k.value().at_most(40.0), -2.0).power();
    let of_cosh = Pair::fused_sum(r.like(1.0), power, sign);
    let of_sinh = power.mul_add(-sign, 1.0);
    let z = r * r;
    let (even, odd) = if F::IS_F32 {
        (polynomial!(z; 0.5, 0.041666463, 0.0013933731), polynomial!(z; 0.16666667, 0.0083333105, 0.0001989108))
    } else {
        let even = polynomial!(z;
            0.5, 0.04166666666666668, 0.0013888888888879004, 2.480158733663095e-5, 2.755726307730941e-7,
            2.091821231913398e-9);
        let odd = polynomial!(z;
            0.16666666666666669, 0.008333333333330039, 0.00019841269863171557, 2.7557268276905696e-6,
            2.5100472505694996e-8);
        (even, odd)
    };
    let leading = Pair::fused_sum(of_cosh.high, of_sinh, r);
    let rest = of_sinh.mul_add((r * z).mul_add(odd, tail), leading.low + of_cosh.low);
    k.minus_one().scale(leading.high + (of_cosh.high * z).mul_add(even, rest))
}

/// This is `n / (n + 2)`, where `n = e^(2|x|) - 1`.
#[inline(always)]
pub fn tanh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // From 20 on the result is 1 in both types.
    let (k, r) = reduce(2.0 * x.abs().at_most(20.0));
    let power = k.power();
    let part = exp_m1_near_zero(r);
    // Where `power - 1` is rounded, the quotient is so near to 1 that the error does not reach it.
    let leading = Pair::fused_sum(power - 1.0, power, part.high);
    let n = Pair::ordered_sum(leading.high, power.mul_add(part.low, leading.low));
    n.divided_by(Pair::sum(n.high, 2.0).plus(n.low)).copysign(x)
}

#[inline(always)]
pub fn asinh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let size = x.abs();
    size.lt(F::TINY).select(size, ln_of_sum_with_root(size, 1.0)).copysign(x)
}

#[inline(always)]
pub fn acosh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    x.lt(1.0).select(f64::NAN, ln_of_sum_with_root(x, -1.0))
}

/// `ln(x + √(x² + sign))`, for an `x` that is not negative.
#[inline(always)]
fn ln_of_sum_with_root<M: Machine, F: Float>(x: Value<M, F>, sign: f64) -> Value<M, F> {
    let root = x.mul_add(x, sign).sqrt();
    let square = Pair::product(x, x);
    let radicand = Pair::sum(square.high, sign).plus(square.low);
    // The exact root is larger by `residual / (2 root)`.
    let residual = root.mul_add(-root, radicand.high) + radicand.low;
    let sum = Pair::sum(x, root);
    let relative_error = root.mul_add(sum.low, 0.5 * residual) / (root * sum.high).at_least(F::MIN_POSITIVE);
    // Long before the square overflows, the sum is `2x`.
    let is_large = x.gt(1e9);
    ln_plus(is_large.select(x, sum.high), is_large.select(LN_2, relative_error))
}

/// This is half the logarithm of `(1 + x) / (1 - x)`.
#[inline(always)]
pub fn atanh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let size = x.abs();
    let above = Pair::ordered_sum(x.like(1.0), size);
    let below = Pair::ordered_sum(x.like(1.0), -size);
    let quotient = above.high / below.high;
    let logarithm = ln_plus(quotient, above.remainder(below, quotient) / above.high);
    size.lt(F::TINY).select(size, 0.5 * logarithm).copysign(x)
}
