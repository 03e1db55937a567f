//! `exp`, `exp2` and `exp_m1`. Each takes a whole power of two out of its result, and leaves the rest to a polynomial.

use super::machine::Machine;
use super::pair::{Pair, constant_parts};
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::{LN_2, LOG2_E};

/// ln 2 in two parts, the first so short that its product with any exponent is exact.
#[inline(always)]
pub fn ln_2<F: Float>() -> [f64; 2] {
    if F::IS_F32 { [0.69314575, 1.4286068e-6] } else { [0.6931471803691238, 1.9082149292705877e-10] }
}

/// A whole number `k`, held so that both its value and its bits are cheap.
#[derive(Clone, Copy)]
pub struct Exponent<M: Machine, F: Float>(Value<M, F>);

impl<M: Machine, F: Float> Exponent<M, F> {
    #[inline(always)]
    pub fn nearest(x: Value<M, F>) -> Self {
        Exponent(x + F::ROUNDER)
    }

    #[inline(always)]
    pub fn nearest_product(x: Value<M, F>, factor: f64) -> Self {
        Exponent(x.mul_add(factor, F::ROUNDER))
    }

    #[inline(always)]
    pub fn value(self) -> Value<M, F> {
        self.0 - F::ROUNDER
    }

    #[inline(always)]
    pub fn minus_one(self) -> Self {
        Exponent(self.0 - 1.0)
    }

    /// `x 2^k`, if both `x` and that are normal numbers.
    #[inline(always)]
    pub fn shift(self, x: Value<M, F>) -> Value<M, F> {
        ((self.0.to_bits() << F::FRACTION) + x.to_bits()).bitcast()
    }

    /// `2^k`, if that is a normal number.
    #[inline(always)]
    pub fn power(self) -> Value<M, F> {
        self.shift(self.0.like(1.0))
    }

    /// `x 2^k`. Two factors reach the subnormal numbers and infinity.
    #[inline(always)]
    pub fn scale(self, x: Value<M, F>) -> Value<M, F> {
        let both = self.0.to_bits() + 2 * F::BIAS;
        let first = both >> 1;
        x * (first << F::FRACTION).bitcast::<F>() * ((both - first) << F::FRACTION).bitcast::<F>()
    }

    /// Whether `x / unit`, of which this is the nearest whole number, is too large for [`Self::shift`], or NaN.
    #[inline(always)]
    pub fn is_extreme(x: Value<M, F>, unit: f64) -> Value<M, bool> {
        !x.abs().lt((F::BIAS - 3) as f64 * unit)
    }

    /// `significand 2^k` for any `x / unit`. Where the result is zero or infinite, neither factor has to make sense.
    #[inline(always)]
    pub fn saturating_scale(self, significand: Value<M, F>, x: Value<M, F>, unit: f64) -> Value<M, F> {
        let limit = (F::BIAS + F::FRACTION + 2) as f64 * unit;
        x.gt(limit).select(f64::INFINITY, x.lt(-limit).select(0.0, self.scale(significand)))
    }

    /// The same, in fewer steps for the usual `x`.
    #[inline(always)]
    fn apply(self, significand: Value<M, F>, x: Value<M, F>, unit: f64) -> Value<M, F> {
        Self::is_extreme(x, unit).patch(self.shift(significand), || self.saturating_scale(significand, x, unit))
    }
}

/// With `x = k ln 2 + r`, this is `2^k (1 + r + r² P(r))`.
#[inline(always)]
pub fn exp<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let (k, significand) = exp_parts(x);
    k.apply(significand, x, LN_2)
}

/// `k` and `e^x / 2^k`, which is between √½ and √2.
#[inline(always)]
pub fn exp_parts<M: Machine, F: Float>(x: Value<M, F>) -> (Exponent<M, F>, Value<M, F>) {
    let (k, Pair { high: r, .. }) = reduce(x);
    let series = if F::IS_F32 {
        polynomial!(r; 0.49999994, 0.16666521, 0.041668266, 0.008368676, 0.0013820742)
    } else {
        polynomial!(r;
            0.5000000000000011, 0.16666666666666444, 0.041666666666527685, 0.008333333333479142, 0.0013888888944104283,
            1.9841269533883054e-4, 2.4801492702575084e-5, 2.7557565333908677e-6, 2.763037012465769e-7,
            2.5006001636797735e-8)
    };
    (k, r.mul_add(r.mul_add(series, 1.0), 1.0))
}

/// The same for a pair, whose low part is below 0.02.
#[inline(always)]
pub fn exp_parts_of_pair<M: Machine, F: Float>(x: Pair<M, F>) -> (Exponent<M, F>, Value<M, F>) {
    let [high, low] = ln_2::<F>();
    let k = Exponent::nearest_product(x.high, LOG2_E);
    let r = Pair::ordered_sum(k.value().mul_add(-high, x.high), k.value().mul_add(-low, x.low));
    (k, 1.0 + (r.high + beyond_linear(r.high, r.low)))
}

/// With `x = k + r`, this is `2^k (1 + r P(r))`.
#[inline(always)]
pub fn exp2<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let k = Exponent::nearest(x);
    let r = x - k.value();
    let series = if F::IS_F32 {
        polynomial!(r; LN_2, 0.24022648, 0.055503596, 0.009618499, 0.001339097, 1.532931e-4)
    } else {
        polynomial!(r;
            LN_2, 0.24022650695910108, 0.05550410866482172, 0.0096181291076016, 0.0013333558146546535,
            1.5403530449042065e-4, 1.5252733633666174e-5, 1.3215438833054143e-6, 1.0178160194035198e-7,
            7.07323349522373e-9, 4.4388389074677585e-10)
    };
    k.apply(r.mul_add(series, 1.0), x, 1.0)
}

/// With `x = k ln 2 + r`, this is `2^k (e^r - 1) + (2^k - 1)`.
#[inline(always)]
pub fn exp_m1<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // The offset puts `e^r` between 3/4 and 3/2. Then the sum below cancels too little to magnify an error. The
    // factor keeps `k` zero until just past both ends, where the result has reached its next exponent.
    let k = Exponent::nearest_product(x - 0.0588915178, LOG2_E * (1.0 - 2e-6));
    let r = remainder(x, k);
    let part = r.high + beyond_linear(r.high, r.low.mul_add(r.high, r.low));
    let power = k.power();
    // Here `power - 1` would be rounded.
    let is_large = !x.abs().lt(F::FRACTION as f64 * LN_2);
    let large = || {
        // `2^-k` stops mattering long before it would leave the normal numbers.
        let inverse = Exponent::nearest_product(k.value().at_most(100.0), -1.0).power();
        let is_positive = x.gt(0.0);
        let scaled = k.saturating_scale(1.0 + is_positive.select(part - inverse, part), x, LN_2);
        is_positive.select(scaled, scaled - 1.0)
    };
    is_large.patch(power.mul_add(part, power - 1.0).copysign(x), large)
}

/// `k` and `r` such that `x = k ln 2 + r`, and `|r|` is at most half of ln 2.
#[inline(always)]
pub fn reduce<M: Machine, F: Float>(x: Value<M, F>) -> (Exponent<M, F>, Pair<M, F>) {
    let k = Exponent::nearest_product(x, LOG2_E);
    (k, remainder(x, k))
}

/// `x - k ln 2`, which must be below 1/2. Then the first step is exact.
#[inline(always)]
fn remainder<M: Machine, F: Float>(x: Value<M, F>, k: Exponent<M, F>) -> Pair<M, F> {
    let [high, low] = constant_parts::<F>(LN_2, 2.3190468138462996e-17);
    let k = k.value();
    Pair::fused_sum(k.mul_add(-high, x), k, -low)
}

/// `e^r - 1 - r + small`, for an `r` from -0.37 to 0.4.
#[inline(always)]
pub fn beyond_linear<M: Machine, F: Float>(r: Value<M, F>, small: Value<M, F>) -> Value<M, F> {
    let series = if F::IS_F32 {
        polynomial!(r; 0.5, 0.16666667, 0.041666385, 0.008333013, 0.0013943673, 2.0120814e-4)
    } else {
        polynomial!(r;
            0.5, 0.1666666666666669, 0.0416666666666677, 0.008333333333308915, 0.001388888888824724,
            1.9841269919404852e-4, 2.4801588621288872e-5, 2.7557210848242892e-6, 2.755620606416099e-7,
            2.5120397783233787e-8, 2.122225903586627e-9)
    };
    (r * r).mul_add(series, small)
}
