//! `gamma` and `ln_gamma`. Both compute in `f64`, and start from `ln Γ(1 + |x|)`.
//!
//! `Γ(x)` is `Γ(1 + x) / x`, and for a negative `x` it is `1 / (Γ(1 + |x|) sin(πx) / π)`.

use super::exponential::exp_parts_of_pair;
use super::logarithm::{ln_as_pair, precise_ln};
use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};

/// The bits of 0! to 22!, the last that an `f64` holds exactly.
const FACTORIALS: [u64; 23] = {
    let mut table = [1f64.to_bits(); 23];
    let mut n = 1;
    while n < table.len() {
        table[n] = (f64::from_bits(table[n - 1]) * n as f64).to_bits();
        n += 1;
    }
    table
};

#[inline(always)]
pub fn gamma<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let x = x.cast::<f64>();
    // From here on the result is infinite, and for negative arguments zero.
    let size = x.abs().at_most(200.0);
    let Pair { high, low } = ln_factorial(size).normalised();
    let reflect = || [-high, -low, sine_over_pi(x)];
    let [high, low, divisor] = x.lt(0.0).rarely(reflect, [high, low, size.copysign(x)]);
    let (k, significand) = exp_parts_of_pair(Pair { high, low });
    let usual = k.scale(significand / divisor);
    let whole = || {
        let is_listed = x.ge(1.0) & x.le(FACTORIALS.len() as f64);
        let position = (is_listed.select(x, 1.0) + (f64::WHOLE - 1.0)).to_bits() & 31;
        x.lt(0.0).select(f64::NAN, is_listed.select(position.pick(&FACTORIALS).bitcast::<f64>(), usual))
    };
    x.trunc().eq(x).patch(usual, whole).cast()
}

/// `ln |Γ(x)|`. Around its zeros at 1 and 2 it is a series, in which nothing cancels.
#[inline(always)]
pub fn ln_gamma<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let x = x.cast::<f64>();
    let stirling = ln_factorial(x.abs());
    // The result is `high + low - ln divisor`.
    let reflect = || [-stirling.high, -stirling.low, sine_over_pi(x).abs()];
    let parts = x.lt(0.0).rarely(reflect, [stirling.high, stirling.low, x.abs()]);
    let [high, low, divisor] = (x.ge(0.5) & x.le(2.5)).rarely(
        #[inline(always)]
        || {
            let is_near_one = x.lt(1.5);
            let series = ln_gamma_near_two(x - is_near_one.select::<f64>(1.0, 2.0));
            [series.high, series.low, is_near_one.select(x, 1.0)]
        },
        parts,
    );
    let logarithm = ln_as_pair(divisor);
    let difference = Pair::sum(high, -logarithm.high);
    let result = difference.plus(low - logarithm.low).rounded();
    // At a pole, and where the result overflows, the pairs hold NaN.
    (result.is_finite() | !x.eq(x)).select(result, f64::INFINITY).cast()
}

/// `ln Γ(1 + size)`. With `y = 1 + size`, this is Stirling's `(y - 1/2) (ln y - 1) + (ln 2π - 1) / 2 + P / y`.
///
/// His series for `P` diverges. A polynomial in `1 / (y + 1)` serves for every `y` from 1 on.
#[inline(always)]
fn ln_factorial<M: Machine>(size: Value<M, f64>) -> Pair<M, f64> {
    const CONSTANT: [f64; 2] = [0.4189385332046727, 1.6728209650585413e-17];
    let y = Pair::sum(size, 1.0);
    let inverse = 1.0 / y.high;
    let series = polynomial!(1.0 / (size + 2.0) - 0.25;
        0.08303377705499503, -0.003105039617130973, -0.011520952307707572, -0.021008274096822217, -0.027706966469601444,
        -0.029912428189522316, -0.030598213938492616, -0.033410230620745746, -0.037299418067773794,
        -0.04054042767819181, -0.045944046321365034, -0.05336022765040892, -0.05963951892895713, -0.07151047294932562,
        -0.08789641850904524, -0.08276440267029231, -0.08675863822696192, -0.2312508474480061, -0.3122508764094097);
    let logarithm = precise_ln(y.high);
    let factor = Pair::sum(logarithm.high, -1.0).plus(y.low.mul_add(inverse, logarithm.low));
    let weight = Pair::sum(size, 0.5);
    let product = Pair::product(weight.high, factor.high);
    let lost = weight.high.mul_add(factor.low, weight.low.mul_add(factor.high, product.low));
    let rest = Pair::fused_sum(size.like(CONSTANT[0]), series, inverse);
    Pair::sum(product.high, rest.high).plus(lost + (rest.low + CONSTANT[1]))
}

/// `ln Γ(2 + t)`, for `|t| ≤ 1/2`.
#[inline(always)]
fn ln_gamma_near_two<M: Machine>(t: Value<M, f64>) -> Pair<M, f64> {
    /// One minus Euler's constant.
    const SLOPE: [f64; 2] = [0.42278433509846713, 4.942915152430645e-18];
    let series = polynomial!(t;
        0.32246703342411326, -0.0673523010531981, 0.020580808427775713, -0.007385551028672679, 0.0028905103313089722,
        -0.001192753911795926, 5.096695081993842e-4, -2.2315475528380868e-4, 9.94577734385243e-5, -4.492629575093039e-5,
        2.050480950861045e-5, -9.438849693924518e-6, 4.388171984240387e-6, -2.043327768723385e-6, 9.119113190030247e-7,
        -4.338246029126969e-7, 2.8659109977670983e-7, -1.3099995305234074e-7);
    let linear = Pair::product(t, t.like(SLOPE[0]));
    Pair { high: linear.high, low: t.mul_add(t.mul_add(series, SLOPE[1]), linear.low) }
}

/// `sin(πx) / π`, for a negative `x`. The distance to the nearest whole number is exact.
#[inline(always)]
fn sine_over_pi<M: Machine>(x: Value<M, f64>) -> Value<M, f64> {
    let whole = x.trunc();
    let fraction = whole - x;
    let r = fraction.gt(0.5).select(1.0 - fraction, fraction);
    let z = r * r;
    let series = polynomial!(z;
        -1.6449340668482264, 0.8117424252833467, -0.19075182412170463, 0.026147847808523857, -0.0023460809189710854,
        1.4842794592737668e-4, -6.972344242442781e-6, 2.452638881049979e-7);
    let size = (r * z).mul_add(series, r);
    let half = 0.5 * whole;
    half.trunc().eq(half).select(-size, size)
}
