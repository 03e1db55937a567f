//! `sin`, `cos` and `tan`. All write `|x|` as `k π/2 + r`, and use polynomials in `r²`.

use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::quadrant::{Quadrant, reduce};
use super::value::{Value, polynomial};

#[inline(always)]
pub fn sin<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    sin_cos(x).0
}

#[inline(always)]
pub fn cos<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    sin_cos(x).1
}

#[inline(always)]
pub fn sin_cos<M: Machine, F: Float>(x: Value<M, F>) -> (Value<M, F>, Value<M, F>) {
    let (sine, cosine) = sin_cos_of(reduce(x.abs()));
    (flip(sine, x.to_bits()), cosine)
}

#[inline(always)]
pub fn sin_cos_of<M: Machine, F: Float>(Quadrant { k, r }: Quadrant<M, F>) -> (Value<M, F>, Value<M, F>) {
    let z = square(r);
    let odd = if F::IS_F32 {
        polynomial!(z; -0.16666655, 0.00833219, -1.9518413e-4)
    } else {
        polynomial!(z;
            -0.16666666666666632, 0.008333333333322458, -1.984126982981764e-4, 2.755731368935155e-6,
            -2.505075702738609e-8, 1.58967015259261e-10)
    };
    let even = if F::IS_F32 {
        polynomial!(z; -0.5, 0.041666646, -0.0013887301, 2.4430663e-5)
    } else {
        polynomial!(z;
            -0.5, 0.0416666666666666, -0.0013888888888874444, 2.4801587289638716e-5, -2.755731438840667e-7,
            2.0875727213629966e-9, -1.1359811680034747e-11)
    };
    let sine = r.high + (r.high * z).mul_add(odd, r.low);
    let cosine = z.mul_add(even, 1.0);
    // Each quarter turn takes the cosine to the sine, and the sine to the negative cosine.
    let is_even = (k & 1).eq(0);
    let half_turns = k << (F::WIDTH - 2);
    (flip(is_even.select(sine, cosine), half_turns), flip(is_even.select(cosine, -sine), half_turns))
}

/// `tan r` is `r / (r cot r)`, whose divisor has a short series. A quarter turn takes it to its negative reciprocal.
#[inline(always)]
pub fn tan<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let Quadrant { k, r } = reduce(x.abs());
    let r = r.normalised();
    let z = square(r);
    let series = if F::IS_F32 {
        polynomial!(z; -0.33333334, -0.022222018, -0.002117761, -2.0773131e-4, -2.6371335e-5)
    } else {
        polynomial!(z;
            -0.3333333333333344, -0.022222222222151825, -0.002116402117964348, -2.116401946631948e-4,
            -2.1377903316849495e-5, -2.1640195784332735e-6, -2.2012964377990734e-7, -2.1042610522817015e-8,
            -3.097285083929722e-9)
    };
    let divisor = Pair::fused_sum(z.like(1.0), z, series);
    let is_even = (k & 1).eq(0);
    let quotient = Pair::select(is_even, r, divisor).divided_by(Pair::select(is_even, divisor, r));
    flip(quotient, k << (F::WIDTH - 1) ^ x.to_bits())
}

/// `r²`, rounded once.
#[inline(always)]
fn square<M: Machine, F: Float>(r: Pair<M, F>) -> Value<M, F> {
    r.high.mul_add(r.high, (r.high + r.high) * r.low)
}

/// Negates `value` if the top bit of `sign` is set.
#[inline(always)]
fn flip<M: Machine, F: Float>(value: Value<M, F>, sign: Value<M, F::Bits>) -> Value<M, F> {
    (value.to_bits() ^ (sign & 1 << (F::WIDTH - 1))).bitcast()
}
