//! `exp`, `exp2` and `exp_m1`. Each takes a whole power of two out of its result, and leaves the rest to a polynomial.

use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::{LN_2, LOG2_E};

/// ln 2 in two parts, the first so short that its product with any exponent is exact.
#[inline(always)]
pub fn ln_2<F: Float>() -> [f64; 2] {
    if F::IS_F32 { [0.69314575, 1.4286068e-6] } else { [0.6931471803691238, 1.9082149292705877e-10] }
}

/// Beyond this, `exp` is infinite, and for negative arguments zero.
#[inline(always)]
pub fn exp_limit<F: Float>() -> f64 {
    if F::IS_F32 { 105.0 } else { 746.0 }
}

/// A whole number `k`, held so that both its value and its bits are cheap.
#[derive(Clone, Copy)]
pub struct Exponent<M: Machine, F: Float>(Value<M, F>);

impl<M: Machine, F: Float> Exponent<M, F> {
    /// A sum with this is a whole number, whose low bits are `k` and twice the exponent's bias.
    const ROUNDER: f64 = ((3 << (F::FRACTION - 1)) + 2 * F::BIAS) as f64;

    #[inline(always)]
    pub fn nearest(x: Value<M, F>) -> Self {
        Exponent(x + Self::ROUNDER)
    }

    #[inline(always)]
    pub fn nearest_product(x: Value<M, F>, factor: f64) -> Self {
        Exponent(x.mul_add(factor, Self::ROUNDER))
    }

    #[inline(always)]
    pub fn value(self) -> Value<M, F> {
        self.0 - Self::ROUNDER
    }

    #[inline(always)]
    pub fn minus_one(self) -> Self {
        Exponent(self.0 - 1.0)
    }

    /// `2^k`, if that is a normal number.
    #[inline(always)]
    pub fn power(self) -> Value<M, F> {
        ((self.0.to_bits() - F::BIAS) << F::FRACTION).bitcast()
    }

    /// `x 2^k`. Two factors reach the subnormal numbers and infinity.
    #[inline(always)]
    pub fn scale(self, x: Value<M, F>) -> Value<M, F> {
        let both = self.0.to_bits();
        let first = both >> 1;
        x * (first << F::FRACTION).bitcast::<F>() * ((both - first) << F::FRACTION).bitcast::<F>()
    }
}

/// With `x = k ln 2 + r`, this is `2^k (1 + r + r² P(r))`.
#[inline(always)]
pub fn exp<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let x = x.at_least(-exp_limit::<F>()).at_most(exp_limit::<F>());
    let (k, r) = reduce(x);
    let r = r.high;
    let series = if F::IS_F32 {
        polynomial!(r; 0.5, 0.16666576, 0.041666556, 0.008363179, 0.0013926184)
    } else {
        polynomial!(r;
            0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062, 0.0013888888917213717,
            0.00019841269863053618, 2.4801521295954376e-5, 2.7557268459997064e-6, 2.7620088445409746e-7,
            2.510038549551032e-8)
    };
    k.scale(1.0 + (r * r).mul_add(series, r))
}

/// With `x = k + r`, this is `2^k (1 + r ln 2 + r² P(r))`.
#[inline(always)]
pub fn exp2<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let limit = exp_limit::<F>() * LOG2_E;
    let x = x.at_least(-limit).at_most(limit);
    let k = Exponent::nearest(x);
    let r = x - k.value();
    let series = if F::IS_F32 {
        polynomial!(r; 0.2402265, 0.05550381, 0.0096181035, 0.0013381302, 0.00015444883)
    } else {
        polynomial!(r;
            0.24022650695910075, 0.05550410866482158, 0.009618129107618665, 0.0013333558146423213,
            0.00015403530424776529, 1.5252733820795803e-5, 1.3215451633221434e-6, 1.0178067267449427e-7,
            7.070977866508138e-9, 4.45410341058704e-10)
    };
    k.scale(r.mul_add(r.mul_add(series, LN_2), 1.0))
}

/// With `x = k ln 2 + r`, this is `2^k ((1 - 2^-k) + (e^r - 1))`.
#[inline(always)]
pub fn exp_m1<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // Below -40 the result is -1 in both types.
    let (k, r) = reduce(x.at_least(-40.0).at_most(exp_limit::<F>()));
    // `2^-k` stops mattering long before it would leave the normal numbers.
    let inverse = Exponent::nearest_product(k.value().at_most(100.0), -1.0).power();
    let whole = Pair::sum(-inverse, 1.0);
    let part = exp_m1_near_zero(r);
    let result = k.scale(Pair::ordered_sum(whole.high, part.high).plus(whole.low + part.low).rounded());
    result.copysign(x)
}

/// `k` and `r` such that `x = k ln 2 + r`, and `|r|` is at most half of ln 2.
#[inline(always)]
pub fn reduce<M: Machine, F: Float>(x: Value<M, F>) -> (Exponent<M, F>, Pair<M, F>) {
    let [high, low] = ln_2::<F>();
    let exponent = Exponent::nearest_product(x, LOG2_E);
    let k = exponent.value();
    (exponent, Pair::fused_sum(k.mul_add(-high, x), k, -low))
}

/// `e^r - 1` for an `r` from [`reduce`], good to a tenth of a last place. `high` is `r + r²/2`, and `low` the rest.
#[inline(always)]
pub fn exp_m1_near_zero<M: Machine, F: Float>(Pair { high: r, low: tail }: Pair<M, F>) -> Pair<M, F> {
    let series = if F::IS_F32 {
        polynomial!(r; 0.16666667, 0.041666552, 0.008333321, 0.001392625, 0.00019882774)
    } else {
        polynomial!(r;
            0.16666666666666669, 0.041666666666666664, 0.008333333333330039, 0.0013888888888886537,
            0.00019841269863171557, 2.4801587317228724e-5, 2.7557268276905696e-6, 2.7557282838800484e-7,
            2.5100472505694996e-8, 2.09112987659402e-9)
    };
    let Pair { high, low } = Pair::fused_sum(r, 0.5 * r, r);
    Pair { high, low: (r * r * r).mul_add(series, tail.mul_add(high, tail) + low) }
}
