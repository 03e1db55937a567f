//! `exp` and `ln`.

use super::machine::Machine;
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// ln 2 in two parts, the first so short that its product with any exponent is exact.
#[inline(always)]
fn ln_2<F: Float>() -> [f64; 2] {
    if F::IS_F32 { [0.69314575, 1.4286068e-6] } else { [0.6931471803691238, 1.9082149292705877e-10] }
}

/// With `x = k ln 2 + r`, this is `2^k (1 + r + r² P(r))`.
#[inline(always)]
pub fn exp<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // A sum with this is a whole number, whose low bits are `k` and twice the exponent's bias.
    let rounder = ((3 << (F::FRACTION - 1)) + 2 * F::BIAS) as f64;
    let limit = if F::IS_F32 { 105.0 } else { 746.0 };
    let [high, low] = ln_2::<F>();
    let x = x.at_least(-limit).at_most(limit);
    let rounded = x.mul_add(LOG2_E, rounder);
    let k = rounded - rounder;
    let r = k.mul_add(-low, k.mul_add(-high, x));
    let series = if F::IS_F32 {
        polynomial!(r; 0.5, 0.16666576, 0.041666556, 0.008363179, 0.0013926184)
    } else {
        polynomial!(r;
            0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062, 0.0013888888917213717,
            0.00019841269863053618, 2.4801521295954376e-5, 2.7557268459997064e-6, 2.7620088445409746e-7,
            2.510038549551032e-8)
    };
    let near_one = 1.0 + (r * r).mul_add(series, r);
    // Two factors reach the subnormal numbers and infinity.
    let both = rounded.to_bits();
    let first = both >> 1;
    near_one * (first << F::FRACTION).bitcast::<F>() * ((both - first) << F::FRACTION).bitcast::<F>()
}

/// With `x = 2^k (1 + f)` and `s = f / (2 + f)`, this is `k ln 2 + 2 atanh s`, or `k ln 2 + 2s + s³ P(s²)`.
#[inline(always)]
pub fn ln<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let bits_of = |value: f64| F::nearest(value).to_word();
    let whole = (1u64 << F::FRACTION) as f64;
    let bias = whole + F::BIAS as f64;
    let is_normal = x.ge(F::MIN_POSITIVE) & x.lt(f64::INFINITY);
    let normalise = || {
        // The bias passes infinity or NaN on to the result.
        let special = x.eq(0.0).select(f64::INFINITY, x.gt(0.0).select(-x, f64::NAN));
        let is_subnormal = x.gt(0.0) & x.lt(1.0);
        [x * whole, is_subnormal.select(bias + F::FRACTION as f64, special)]
    };
    let [normal, bias] = (!is_normal).rarely(normalise, [x, x.like(bias)]);
    // A significand from √2 on carries into the exponent.
    let bits = normal.to_bits() + (bits_of(1.0) - bits_of(FRAC_1_SQRT_2));
    let k = (bits >> F::FRACTION | bits_of(whole)).bitcast::<F>() - bias;
    let f = ((bits & ((1 << F::FRACTION) - 1)) + bits_of(FRAC_1_SQRT_2)).bitcast::<F>() - 1.0;
    let s = f / (2.0 + f);
    let z = s * s;
    let series = if F::IS_F32 {
        polynomial!(z; 0.66666687, 0.39988777, 0.29580054)
    } else {
        polynomial!(z;
            0.666666666666667, 0.39999999999899444, 0.2857142862600327, 0.22222211130259878, 0.18182889455674947,
            0.15331710618210773, 0.14616585424888623)
    };
    // `2s` is `f - f²/2 + s f²/2`, which leaves the rounding of `s` to a small term.
    let half_square = 0.5 * f * f;
    let [high, low] = ln_2::<F>();
    let small = s.mul_add(z.mul_add(series, half_square), k * low);
    k.mul_add(high, f - (half_square - small))
}
