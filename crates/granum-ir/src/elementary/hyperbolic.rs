//! The hyperbolic functions and their inverses. Each works on `|x|`, and carries pairs where digits would cancel.

use super::exponential::{Exponent, beyond_linear, reduce};
use super::logarithm::ln_1p_plus;
use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::LN_2;

/// From here on `asinh x` and `acosh x` are `ln 2x`, long before a square overflows.
#[inline(always)]
fn large<F: Float>() -> f64 {
    4.0 * F::WHOLE
}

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
/// With `size = k ln 2 + r`, `u = 2^k / 2` and `w = sign 2^-k / 2`, it is `(u + w) cosh r + (u - w) sinh r`.
#[inline(always)]
fn mean_of_exponentials<M: Machine, F: Float>(size: Value<M, F>, sign: f64) -> Value<M, F> {
    let (k, Pair { high: r, low: tail }) = reduce(size);
    let u = k.shift(size.like(0.5));
    let w = (u.to_bits().like(F::bits_of(0.5) + F::bits_of(0.5 * sign)) - u.to_bits()).bitcast::<F>();
    let of_cosh = Pair::ordered_sum(u, w);
    let of_sinh = u - w;
    let z = r * r;
    let even = if F::IS_F32 {
        polynomial!(z; 0.5, 0.04166646, 0.0013935426)
    } else {
        polynomial!(z;
            0.5, 0.041666666666666685, 0.0013888888888873307, 2.480158734910871e-5, 2.755725193538804e-7,
            2.0921724078030133e-9)
    };
    let odd = if F::IS_F32 {
        polynomial!(z; 0.16666667, 0.008333175, 1.9974104e-4)
    } else {
        polynomial!(z;
            0.16666666666666677, 0.00833333333332143, 1.9841269886614263e-4, 2.7557243735330035e-6,
            2.5109197132452077e-8)
    };
    // What `cosh r` has beyond 1, and `sinh r` beyond `r`.
    let even = z * even;
    let odd = (r * z).mul_add(odd, tail);
    let usual = if sign > 0.0 {
        // In an `f64`, a `w` that the sum loses is lost to the difference too.
        let lost = if F::IS_F32 { of_cosh.low } else { r.mul_add(-of_cosh.low, of_cosh.low) };
        of_cosh.high + of_sinh.mul_add(r, of_cosh.high.mul_add(even, of_sinh.mul_add(odd, lost)))
    } else {
        let leading = Pair::fused_sum(of_cosh.high, of_sinh, r);
        leading.high + of_cosh.high.mul_add(even, of_sinh.mul_add(odd, leading.low + of_cosh.low))
    };
    let extreme = || k.minus_one().saturating_scale(1.0 + (r + (even + odd)), size, LN_2);
    Exponent::is_extreme(size, LN_2).patch(usual, extreme)
}

/// This is `n / (n + 2)`, where `n = e^(2|x|) - 1`.
#[inline(always)]
pub fn tanh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // From 20 on the result is 1 in both types.
    let size = x.abs().at_most(20.0);
    let (k, r) = reduce(size + size);
    let power = k.power();
    // Where `power - 1` is rounded, the quotient is so near to 1 that the error does not reach it.
    let leading = Pair::fused_sum(power - 1.0, power, r.high);
    let n = Pair::ordered_sum(leading.high, power.mul_add(beyond_linear(r.high, r.low), leading.low));
    let inverse = (n.high + 2.0).moderate_recip();
    // In this form the first quotient has an exact complement, and `n - rough (n + 2)` needs no second pair.
    let rough = inverse.mul_add(-2.0, 1.0);
    let complement = 1.0 - rough;
    let remainder = complement.mul_add(n.low, complement.mul_add(n.high, -2.0 * rough));
    size.lt(F::TINY).select(size, remainder.mul_add(inverse, rough)).copysign(x)
}

/// This is `ln(1 + t)`, where `t` solves `t (t - 2|x|) + 2 (t - |x|) = 0`. Both differences are exact, so the left side
/// tells the error of a rounded `t`.
#[inline(always)]
pub fn asinh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let size = x.abs();
    let root = size.mul_add(size, 1.0).moderate_sqrt();
    let t = size + (root - 1.0);
    let difference = t - size;
    let residual = t.mul_add(size - difference, -2.0 * difference);
    let correction = residual * t.mul_add(t + 2.0, 2.0).rough_recip();
    let unusual = || [size.is_finite().select(size, 0.0), size.is_finite().select(LN_2, size)];
    let [t, correction] = (!size.lt(large::<F>())).rarely(unusual, [t, correction]);
    ln_1p_plus(t, correction).copysign(x)
}

/// Likewise, with `d = x - 1` and `t (t - 2d) - 2d = 0`.
#[inline(always)]
pub fn acosh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let d = x - 1.0;
    let t = d + x.mul_add(x, -1.0).moderate_sqrt();
    let twice = d + d;
    let correction = t.mul_add(twice - t, twice) * (t * (t + 2.0)).rough_recip();
    let unusual = || {
        let is_large = x.gt(1.0) & x.is_finite();
        [is_large.select(d, 0.0), is_large.select(LN_2, x.ge(1.0).select(d, f64::NAN))]
    };
    let [t, correction] = (!(x.gt(1.0) & x.lt(large::<F>()))).rarely(unusual, [t, correction]);
    ln_1p_plus(t, correction)
}

/// This is half of `ln(1 + t)`, where `t = 2|x| / (1 - |x|)`.
#[inline(always)]
pub fn atanh<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let size = x.abs();
    let twice = size + size;
    let below = Pair::ordered_sum(x.like(1.0), -size);
    let t = twice * below.high.moderate_recip();
    let residual = t.mul_add(-below.low, t.mul_add(-below.high, twice));
    // The parabola is within 2% of `1 / (1 + size)`.
    let logarithm = ln_1p_plus(t, residual * polynomial!(size; 1.0, -0.85, 0.355));
    (!size.lt(1.0)).patch(0.5 * logarithm, || size.eq(1.0).select(f64::INFINITY, f64::NAN)).copysign(x)
}
