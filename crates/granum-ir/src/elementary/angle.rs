//! `asin`, `acos`, `atan` and `atan2`. Each is a multiple of π/4, plus or minus the angle of a number up to 1/2.

use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::FRAC_PI_4;

/// `eighths π/4 + sign angle`, where `sign` is ±1, and `eighths` a whole number up to 4.
#[inline(always)]
fn add_eighths<M: Machine, F: Float>(eighths: Value<M, F>, sign: Value<M, F>, angle: Pair<M, F>) -> Value<M, F> {
    // The first part is so short that its product with `eighths` is exact.
    let [high, low] = if F::IS_F32 { [0.78515625, 2.41913397e-4] } else { [FRAC_PI_4, 3.061616997868383e-17] };
    let sum = Pair::fused_sum(eighths * high, sign, angle.high);
    sum.high + sign.mul_add(angle.low, eighths.mul_add(low, sum.low))
}

#[inline(always)]
pub fn asin<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let (is_large, angle) = asin_or_acos(x.abs());
    add_eighths(is_large.select(2.0, 0.0), is_large.select(-1.0, 1.0), angle).copysign(x)
}

#[inline(always)]
pub fn acos<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let (is_large, angle) = asin_or_acos(x.abs());
    let sign = x.like(1.0).copysign(x);
    add_eighths(is_large.select(sign.mul_add(-2.0, 2.0), 2.0), is_large.select(sign, -sign), angle)
}

/// Whether `size` is above 1/2. If so its `acos`, which is `2 asin √((1 - size) / 2)`, and otherwise its `asin`.
#[inline(always)]
fn asin_or_acos<M: Machine, F: Float>(size: Value<M, F>) -> (Value<M, bool>, Pair<M, F>) {
    let is_large = size.gt(0.5);
    let z = is_large.select(size.mul_add(-0.5, 0.5), size * size);
    let root = z.sqrt();
    let high = is_large.select(root + root, size);
    let lost = is_large.select(root.mul_add(-root, z) / root.at_least(F::TINY / 4.0), 0.0);
    let series = if F::IS_F32 {
        polynomial!(z; 0.16666666, 0.07500094, 0.044599403, 0.031100662, 0.017149238, 0.033690847)
    } else {
        polynomial!(z;
            0.16666666666666669, 0.07499999999998433, 0.04464285714635543, 0.030381944138531247, 0.02237217294214989,
            0.017352392720869973, 0.013971212973552933, 0.011479177415184906, 0.01032281435018578,
            0.005457506718640358, 0.01740087944269402, -0.014851887071247204, 0.028757851367421566)
    };
    (is_large, Pair { high, low: (high * z).mul_add(series, lost) })
}

#[inline(always)]
pub fn atan<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // From 10^18 on the result is π/2 in both types.
    let size = x.abs().at_most(1e18);
    let is_steep = size.gt(1.0);
    let (eighths, angle) = first_octant(is_steep.select(1.0, size), is_steep.select(size, 1.0));
    add_eighths(is_steep.select(2.0 - eighths, eighths), is_steep.select(-1.0, 1.0), angle).copysign(x)
}

#[inline(always)]
pub fn atan2<M: Machine, F: Float>(y: Value<M, F>, x: Value<M, F>) -> Value<M, F> {
    let height = y.abs();
    let width = x.abs();
    let is_steep = height.gt(width);
    let smaller = is_steep.select(width, height);
    let larger = is_steep.select(height, width);

    // Near the ends of the type a sum would overflow, or the remainder of a division underflow.
    let margin = (1u64 << (F::FRACTION + 10)) as f64;
    let huge = if F::IS_F32 { 1e19 } else { 1e154 };
    let rescale = || {
        let scale = larger.gt(huge).select::<F>(1.0 / margin, margin);
        let is_infinite = larger.eq(f64::INFINITY);
        let beside_infinity = smaller.eq(f64::INFINITY).select(1.0, smaller * 0.0);
        [
            is_infinite.select(beside_infinity, smaller * scale),
            (is_infinite | larger.eq(0.0)).select(1.0, larger * scale),
        ]
    };
    let is_extreme = smaller.lt(F::MIN_POSITIVE * margin) | larger.gt(huge);
    let [smaller, larger] = is_extreme.rarely(rescale, [smaller, larger]);

    // Reflect the angle in the diagonal if it is steep, and then in the y axis if `x` is negative, or -0.
    let (eighths, angle) = first_octant(smaller, larger);
    let side = x.like(1.0).copysign(x);
    let from_y_axis = is_steep.select(-eighths, eighths - 2.0);
    add_eighths(side.mul_add(from_y_axis, 2.0), is_steep.select(-side, side), angle).copysign(y)
}

/// `atan(smaller / larger)`, as 0 or 1 times π/4 and the rest.
#[inline(always)]
fn first_octant<M: Machine, F: Float>(smaller: Value<M, F>, larger: Value<M, F>) -> (Value<M, F>, Pair<M, F>) {
    // A turn by π/4 takes `(a, b)` to a multiple of `(a + b, b - a)`. That difference is exact.
    let eighths = (smaller + smaller).gt(larger).select::<F>(1.0, 0.0);
    let height = eighths.mul_add(-larger, smaller);
    let width = Pair::fused_sum(larger, eighths, smaller);
    let t = height / width.high;
    let lost = t.mul_add(-width.low, t.mul_add(-width.high, height)) / width.high;
    let z = t * t;
    let series = if F::IS_F32 {
        polynomial!(z; -0.33333334, 0.19999875, -0.142798, 0.110068806, -0.08235506, 0.04225686)
    } else {
        polynomial!(z;
            -0.3333333333333333, 0.19999999999999488, -0.14285714285599188, 0.11111111100917376, -0.09090908620322523,
            0.07692294712540285, -0.06666435677235948, 0.05879578429582425, -0.05240099507994713, 0.04628024868570153,
            -0.03806653672057366, 0.025006503566489507, -0.009215792047089858)
    };
    (eighths, Pair { high: t, low: z.mul_add(t.mul_add(series, -lost), lost) })
}
