//! `ln`, `ln_1p`, `log2`, `log10` and `log`.
//!
//! With `x = 2^k (1 + f)`, the logarithm is `k ln 2 + ln(1 + f)`. For an `f32` the last term is a polynomial in `f`.
//! More digits are worth a division: with `s = f / (2 + f)` it is `2 atanh s`, or `2s + s³ P(s²)`.

use super::exponential::ln_2;
use super::machine::Machine;
use super::pair::{Pair, constant_parts};
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E};

/// The least `1 + f` of `ln` and `ln_1p`. With it, the `f` of `1 + x` needs no more digits than `x` has.
const THREE_QUARTERS: f64 = 0.75;

/// The bits of `x`, moved so that a significand from `2 least` on carries into the exponent.
#[inline(always)]
fn carried<M: Machine, F: Float>(x: Value<M, F>, least: f64) -> Value<M, F::Bits> {
    x.to_bits() + (F::bits_of(1.0) - F::bits_of(least))
}

/// The exponent in these bits, without its bias and less `scaling`.
#[inline(always)]
fn exponent<M: Machine, F: Float>(bits: Value<M, F::Bits>, scaling: f64) -> Value<M, F> {
    (bits >> F::FRACTION | F::bits_of(F::WHOLE)).bitcast::<F>() - (F::WHOLE + F::BIAS as f64 + scaling)
}

/// `k` and `f` such that `x = 2^k (1 + f)`, where `1 + f` is between `least` and twice that.
///
/// If `x` is not a finite positive number, `k` is its logarithm: an infinity or NaN. `f` is always in its range.
#[inline(always)]
fn decompose<M: Machine, F: Float>(x: Value<M, F>, least: f64) -> [Value<M, F>; 2] {
    let is_normal = x.ge(F::MIN_POSITIVE) & x.lt(f64::INFINITY);
    let unusual = || {
        let special = x.eq(0.0).select(f64::NEG_INFINITY, x.gt(0.0).select(x, f64::NAN));
        let [k, f] = decompose_normal(x * F::WHOLE, least, F::FRACTION as f64);
        [(x.gt(0.0) & x.lt(1.0)).select(k, special), f]
    };
    (!is_normal).rarely(unusual, decompose_normal(x, least, 0.0))
}

#[inline(always)]
fn decompose_normal<M: Machine, F: Float>(x: Value<M, F>, least: f64, scaling: f64) -> [Value<M, F>; 2] {
    let bits = carried(x, least);
    [exponent(bits, scaling), ((bits & ((1 << F::FRACTION) - 1)) + F::bits_of(least)).bitcast::<F>() - 1.0]
}

/// `k` and `f` such that `1 + x = 2^k (1 + f)`, for a finite `x` above -1. The sum is not rounded on the way to `f`.
#[inline(always)]
fn decompose_1p<M: Machine, F: Float>(x: Value<M, F>) -> [Value<M, F>; 2] {
    // A plain sum would round the float below 1/2 up to 3/2. With these nudges, `k` is 0 from -1/4 until 1/2.
    let nudge = 1.0 / F::WHOLE;
    let bits = carried(x.mul_add(1.0 + nudge, 1.0 + nudge), THREE_QUARTERS + nudge);
    let power = bits & !((1u64 << F::FRACTION) - 1);
    let scaled = (x.to_bits() - power + F::bits_of(1.0)).bitcast::<F>();
    // `2^-k` itself may be subnormal.
    let four_over_power = (power.like(F::bits_of(4.0) + F::bits_of(1.0)) - power).bitcast::<F>();
    [exponent(bits, 0.0), scaled + four_over_power.mul_add(0.25, -1.0)]
}

/// `s` and `t` such that `ln(1 + f) = f - f²/2 + s t`, with the digits of an `f64`.
///
/// `2s` is `f - f²/2 + s f²/2`, which leaves the rounding of `s` to a small term.
#[inline(always)]
fn cubic_term<M: Machine, F: Float>(f: Value<M, F>) -> (Value<M, F>, Value<M, F>) {
    let s = f * (2.0 + f).moderate_recip();
    let z = s * s;
    let series = polynomial!(z;
        0.6666666666667272, 0.3999999999615455, 0.28571429396519704, 0.22222138403602182, 0.18186360012372924,
        0.1525011066660508, 0.1536879135833218);
    (s, z.mul_add(series, 0.5 * f * f))
}

/// `ln(2^k (1 + f)) + small`, for a `1 + f` from three quarters on.
#[inline(always)]
fn natural<M: Machine, F: Float>([k, f]: [Value<M, F>; 2], small: Option<Value<M, F>>) -> Value<M, F> {
    if F::IS_F32 {
        let series = polynomial!(f;
            -0.5, 0.3333345, -0.250001, 0.19990808, -0.16647051, 0.14478613, -0.13163984, 0.104678206, -0.04509956);
        let part = match small {
            Some(small) => f + (f * f).mul_add(series, small),
            None => (f * f).mul_add(series, f),
        };
        return k.mul_add(LN_2, part);
    }
    let (s, t) = cubic_term(f);
    let [high, low] = ln_2::<F>();
    let rest = match small {
        Some(small) => k.mul_add(low, small),
        None => k * low,
    };
    k.mul_add(high, f + (0.5 * f).mul_add(-f, s.mul_add(t, rest)))
}

#[inline(always)]
pub fn ln<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    natural(decompose(x, THREE_QUARTERS), None)
}

#[inline(always)]
pub fn ln_1p<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let special = || x.eq(-1.0).select(f64::NEG_INFINITY, x.gt(0.0).select(x, f64::NAN));
    (!(x.gt(-1.0) & x.lt(f64::INFINITY))).patch(natural(decompose_1p(x), None).copysign(x), special)
}

/// `ln(1 + x) + small` for a finite `x` above -1. So `small` can make up for an error in `x`.
#[inline(always)]
pub fn ln_1p_plus<M: Machine, F: Float>(x: Value<M, F>, small: Value<M, F>) -> Value<M, F> {
    natural(decompose_1p(x), Some(small))
}

#[inline(always)]
pub fn log2<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let [k, f] = decompose(x, FRAC_1_SQRT_2);
    let [high, low] = constant_parts::<F>(LOG2_E, 2.0355273740931033e-17);
    if F::IS_F32 {
        let series = polynomial!(f;
            -0.72134733, 0.4808982, -0.36069864, 0.2885714, -0.23956844, 0.20448811, -0.1913813, 0.18707234,
            -0.110261716);
        return k + f.mul_add(high, f * f.mul_add(series, low));
    }
    let part = ln_1p_near_zero(f);
    k + part.high.mul_add(high, part.low.mul_add(high, part.high * low))
}

#[inline(always)]
pub fn log10<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let [k, f] = decompose(x, FRAC_1_SQRT_2);
    let [high, low] = constant_parts::<F>(LOG10_E, 1.098319650216765e-17);
    // The logarithm of 2. Both parts are positive, so that an infinite `k` stays so.
    let of_two = if F::IS_F32 { [0.30102998, 1.5481334e-8] } else { [0.30102999566398114, 5.270742310347266e-17] };
    let part = if F::IS_F32 {
        let series = polynomial!(f;
            -0.21714719, 0.14476478, -0.10858088, 0.08686866, -0.072123386, 0.061560486, -0.05756068, 0.056270268,
            -0.033268027);
        f.mul_add(high, f.mul_add(f.mul_add(series, low), k * of_two[1]))
    } else {
        let part = ln_1p_near_zero(f);
        part.high.mul_add(high, part.low.mul_add(high, part.high.mul_add(low, k * of_two[1])))
    };
    k.mul_add(of_two[0], part)
}

/// `ln(1 + f)` with the digits of an `f64`. `high` is `f - f²/2`, and `low` the rest.
#[inline(always)]
fn ln_1p_near_zero<M: Machine, F: Float>(f: Value<M, F>) -> Pair<M, F> {
    let (s, t) = cubic_term(f);
    let Pair { high, low } = Pair::fused_sum(f, -(0.5 * f), f);
    Pair { high, low: s.mul_add(t, low) }
}

#[inline(always)]
pub fn log<M: Machine, F: Float>(x: Value<M, F>, base: Value<M, F>) -> Value<M, F> {
    let above = ln_as_pair(x);
    let below = ln_as_pair(base);
    let usual = above.divided_by(below.normalised());
    // If either logarithm is zero or infinite, the low parts are of no use.
    (!usual.abs().gt(0.0)).patch(usual, || above.high / below.high)
}

/// `k`, and `s = f / (2 + f)` as a pair.
#[inline(always)]
fn decompose_for_atanh<M: Machine, F: Float>(x: Value<M, F>) -> (Value<M, F>, Pair<M, F>) {
    let [k, f] = decompose(x, FRAC_1_SQRT_2);
    let inverse = (2.0 + f).moderate_recip();
    let s = f * inverse;
    (k, Pair { high: s, low: s.mul_add(-f, s.mul_add(-2.0, f)) * inverse })
}

/// `ln x` with four more bits than the type has. `low` is up to a hundredth of `high`, which has the special values.
#[inline(always)]
pub fn ln_as_pair<M: Machine, F: Float>(x: Value<M, F>) -> Pair<M, F> {
    let (k, Pair { high: s, low: s_low }) = decompose_for_atanh(x);
    let z = s * s;
    let series = if F::IS_F32 {
        polynomial!(z; 0.66666776, 0.39977583, 0.29870808)
    } else {
        polynomial!(z;
            0.6666666666666734, 0.399999999994166, 0.28571428742046967, 0.22222198602122292, 0.1818356305227708,
            0.15314078546641233, 0.14795707066941413)
    };
    let [high, low] = ln_2::<F>();
    let linear = Pair::fused_sum(k * high, s, 2.0);
    Pair { high: linear.high, low: (s * z).mul_add(series, s_low.mul_add(2.0, k.mul_add(low, linear.low))) }
}

/// `ln x` with ten more bits than the type has, because an exponential can magnify its relative error 745 times.
/// `high` has the special values. `low` is up to 1/5000 of it for an `f32`, and far less for an `f64`.
///
/// This is `k ln 2 + 2s + s³ (2/3 + s² P(s²))`.
#[inline(always)]
pub fn precise_ln<M: Machine, F: Float>(x: Value<M, F>) -> Pair<M, F> {
    let two_thirds = constant_parts::<F>(2.0 / 3.0, 3.700743415417188e-17);
    let (k, Pair { high: s, low: s_low }) = decompose_for_atanh(x);
    let square = Pair::product(s, s);
    let z = square.high;
    let cube = Pair::product(s, z);
    // The factor of the cube, and the derivative of the whole by `s`.
    let (factor, slope) = if F::IS_F32 {
        let series = polynomial!(z; 0.40000153, 0.28547096, 0.2341939);
        (Pair { high: z.like(two_thirds[0]), low: z.mul_add(series, two_thirds[1]) }, z.mul_add(2.05, 2.0))
    } else {
        let series = polynomial!(z;
            0.4, 0.28571428571429364, 0.22222222221655885, 0.18181818335392802, 0.1538459496251843, 0.1333480469384731,
            0.11706236339491206, 0.11723178623876518);
        let factor = Pair::fused_sum(z.like(two_thirds[0]), z, series);
        (factor.plus(square.low.mul_add(0.4, two_thirds[1])), polynomial!(z; 2.0, 2.0, 2.0))
    };
    let [high, low] = ln_2::<F>();
    let linear = Pair::fused_sum(k * high, s, 2.0);
    let cubic = Pair::fused_sum(linear.high, cube.high, factor.high);
    // What each rounding above has left out, times the derivative of the result.
    let lost = s_low.mul_add(slope, linear.low + cubic.low);
    let lost = s.mul_add(square.low, cube.low).mul_add(factor.high, lost);
    Pair { high: cubic.high, low: cube.high.mul_add(factor.low, k.mul_add(low, lost)) }
}
