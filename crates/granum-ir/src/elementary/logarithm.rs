//! `ln`, `ln_1p`, `log2` and `log10`.
//!
//! With `x = 2^k (1 + f)` and `s = f / (2 + f)`, the logarithm is `k ln 2 + 2 atanh s`, or `k ln 2 + 2s + s³ P(s²)`.

use super::exponential::ln_2;
use super::machine::Machine;
use super::pair::{Pair, constant_parts};
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

/// `k` and `f` such that `x = 2^k (1 + f)`, where `1 + f` is between √½ and √2.
///
/// If `x` is not a finite positive number, `k` is its logarithm: an infinity or NaN. `f` is always in its range.
#[inline(always)]
pub fn decompose<M: Machine, F: Float>(x: Value<M, F>) -> (Value<M, F>, Value<M, F>) {
    let bits_of = |value: f64| F::nearest(value).to_word();
    let whole = (1u64 << F::FRACTION) as f64;
    let bias = whole + F::BIAS as f64;
    let is_normal = x.ge(F::MIN_POSITIVE) & x.lt(f64::INFINITY);
    let normalise = || {
        // The bias passes infinity or NaN on to `k`.
        let special = x.eq(0.0).select(f64::INFINITY, x.gt(0.0).select(-x, f64::NAN));
        let is_subnormal = x.gt(0.0) & x.lt(1.0);
        [x * whole, is_subnormal.select(bias + F::FRACTION as f64, special)]
    };
    let [normal, bias] = (!is_normal).rarely(normalise, [x, x.like(bias)]);
    // A significand from √2 on carries into the exponent.
    let bits = normal.to_bits() + (bits_of(1.0) - bits_of(FRAC_1_SQRT_2));
    let k = (bits >> F::FRACTION | bits_of(whole)).bitcast::<F>() - bias;
    let f = ((bits & ((1 << F::FRACTION) - 1)) + bits_of(FRAC_1_SQRT_2)).bitcast::<F>() - 1.0;
    (k, f)
}

/// `s` and `t` such that `ln(1 + f) = f - f²/2 + s t`.
///
/// `2s` is `f - f²/2 + s f²/2`, which leaves the rounding of `s` to a small term.
#[inline(always)]
fn cubic_term<M: Machine, F: Float>(f: Value<M, F>) -> (Value<M, F>, Value<M, F>) {
    let s = f / (2.0 + f);
    let z = s * s;
    let series = if F::IS_F32 {
        polynomial!(z; 0.66666687, 0.39988777, 0.29580054)
    } else {
        polynomial!(z;
            0.666666666666667, 0.39999999999899444, 0.2857142862600327, 0.22222211130259878, 0.18182889455674947,
            0.15331710618210773, 0.14616585424888623)
    };
    (s, z.mul_add(series, 0.5 * f * f))
}

#[inline(always)]
pub fn ln<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let (k, f) = decompose(x);
    let (s, t) = cubic_term(f);
    let [high, low] = ln_2::<F>();
    k.mul_add(high, f - (0.5 * f * f - s.mul_add(t, k * low)))
}

/// `ln x + small`, rounded once. So `small` can make up for a relative error in `x`.
#[inline(always)]
pub fn ln_plus<M: Machine, F: Float>(x: Value<M, F>, small: Value<M, F>) -> Value<M, F> {
    let (k, f) = decompose(x);
    let [high, low] = ln_2::<F>();
    let part = ln_1p_near_zero(f).plus(k.mul_add(low, small));
    unless_special(k, Pair::ordered_sum(k * high, part.high).plus(part.low).rounded())
}

#[inline(always)]
pub fn ln_1p<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let sum = Pair::sum(x, 1.0);
    // When `x` is about as small as the rounding error of the sum, two terms of the series are better.
    x.abs().lt(F::TINY / 4.0).select(x.mul_add(-0.5 * x, x), ln_plus(sum.high, sum.low / sum.high))
}

#[inline(always)]
pub fn log2<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let (k, f) = decompose(x);
    unless_special(k, change_base(k, f, constant_parts::<F>(LOG2_E, 2.0355273740931033e-17)).rounded())
}

#[inline(always)]
pub fn log10<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // The logarithm of 2, whose first part has an exact product with any exponent.
    let [high, low] = if F::IS_F32 { [0.3010254, 4.605039e-6] } else { [0.3010299956640665, -8.532344317057107e-14] };
    let (k, f) = decompose(x);
    let sum = change_base(k * high, f, constant_parts::<F>(LOG10_E, 1.098319650216765e-17));
    unless_special(k, sum.high + k.mul_add(low, sum.low))
}

/// `whole + (high + low) ln(1 + f)`.
#[inline(always)]
fn change_base<M: Machine, F: Float>(whole: Value<M, F>, f: Value<M, F>, [high, low]: [f64; 2]) -> Pair<M, F> {
    let natural = ln_1p_near_zero(f);
    let sum = Pair::fused_sum(whole, natural.high, high);
    Pair { high: sum.high, low: natural.low.mul_add(high, natural.high.mul_add(low, sum.low)) }
}

/// `ln(1 + f)` for an `f` from [`decompose`]. `high` is `f - f²/2`, and `low` the rest.
#[inline(always)]
fn ln_1p_near_zero<M: Machine, F: Float>(f: Value<M, F>) -> Pair<M, F> {
    let (s, t) = cubic_term(f);
    let Pair { high, low } = Pair::fused_sum(f, -0.5 * f, f);
    Pair { high, low: s.mul_add(t, low) }
}

/// An infinite `k` is the result, but makes NaN of the rounding errors in a pair.
#[inline(always)]
fn unless_special<M: Machine, F: Float>(k: Value<M, F>, result: Value<M, F>) -> Value<M, F> {
    k.is_finite().select(result, k)
}
