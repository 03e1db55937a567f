//! `asin`, `acos`, `atan` and `atan2`. Each is a multiple of π/4, plus the angle of a number up to about 1/2.

use super::machine::Machine;
use super::pair::{Pair, constant_parts};
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::FRAC_PI_4;

/// `eighths π/4 + angle`, where `eighths` is a whole number up to 4.
///
/// There are two roundings. The callers see to it that either the sum is exact, or `angle` has a lower exponent.
#[inline(always)]
fn add_eighths<M: Machine, F: Float>(eighths: Value<M, F>, angle: Pair<M, F>) -> Value<M, F> {
    let [high, low] = constant_parts::<F>(FRAC_PI_4, 3.061616997868383e-17);
    eighths.mul_add(high, angle.high + eighths.mul_add(low, angle.low))
}

/// From here on `acos` is below 1.
const STEEP: f64 = 0.541;

#[inline(always)]
pub fn asin<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let size = x.abs();
    let is_steep = size.gt(STEEP);
    let (z, chord) = chord(size, is_steep);
    let angle = arc(z, is_steep.select(-chord.high, size), is_steep.select(-chord.low, 0.0));
    add_eighths(is_steep.select(2.0, 0.0), angle).copysign(x)
}

#[inline(always)]
pub fn acos<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let size = x.abs();
    let is_steep = size.gt(STEEP);
    let (z, chord) = chord(size, is_steep);
    let sign = x.like(1.0).copysign(x);
    let angle = arc(z, is_steep.select(sign * chord.high, -x), is_steep.select(sign * chord.low, 0.0));
    add_eighths(is_steep.select(sign.mul_add(-2.0, 2.0), 2.0), angle)
}

/// The square of the sine whose angle is needed, and the chord `√(2 - 2 size)`: `acos size` is `2 asin(chord / 2)`.
#[inline(always)]
fn chord<M: Machine, F: Float>(size: Value<M, F>, is_steep: Value<M, bool>) -> (Value<M, F>, Pair<M, F>) {
    let square = size.mul_add(-2.0, 2.0);
    let root = square.moderate_sqrt();
    let low = root.mul_add(-root, square) * root.estimate_of_quotient(0.5);
    (is_steep.select(0.25 * square, size * size), Pair { high: root, low })
}

/// `length asin(√z) / √z + small`.
#[inline(always)]
fn arc<M: Machine, F: Float>(z: Value<M, F>, length: Value<M, F>, small: Value<M, F>) -> Pair<M, F> {
    let series = if F::IS_F32 {
        polynomial!(z; 0.16666646, 0.0750131, 0.044365283, 0.033040527, 0.009924155, 0.043631393)
    } else {
        polynomial!(z;
            0.16666666666667734, 0.07499999999717648, 0.04464285740365339, 0.030381932330467792, 0.022372490203607872,
            0.01734696904179554, 0.014033018629615111, 0.01099869445550221, 0.012881843704893519, -0.003732115945566923,
            0.038675467735795103, -0.043528340323678555, 0.04585989668135578)
    };
    Pair { high: length, low: (length * z).mul_add(series, small) }
}

/// This turns the point `(1, |x|)` back by 0, π/4 or π/2.
#[inline(always)]
pub fn atan<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // From 10^18 on the result is π/2 in both types.
    let size = x.abs().at_most(1e18);
    // A GPU has few units for `f64`, and comparing the bits leaves them free.
    let is_below = |limit| if F::IS_F32 { size.lt(limit) } else { size.to_bits().lt(F::bits_of(limit)) };
    // The cosine and the sine of the turn, but for a common factor.
    let cosine = is_below(2.0).select::<F>(1.0, 0.0);
    let sine = is_below(0.5).select::<F>(0.0, 1.0);
    let angle = flat_angle(cosine.mul_add(size, -sine), Pair::fused_sum(cosine, sine, size));
    add_eighths(is_below(2.0).select(sine, 2.0), angle).copysign(x)
}

#[inline(always)]
pub fn atan2<M: Machine, F: Float>(y: Value<M, F>, x: Value<M, F>) -> Value<M, F> {
    let height = y.abs();
    let width = x.abs();
    let is_steep = height.gt(width);
    let smaller = is_steep.select(width, height);
    let larger = is_steep.select(height, width);

    // Near the ends of the type a sum would overflow, or the remainder of a division underflow.
    let margin = F::power_of_two(F::FRACTION + 10);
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

    // A turn by π/4 takes `(a, b)` to a multiple of `(a + b, b - a)`. That difference is exact.
    let eighths = (smaller + smaller).gt(larger).select::<F>(1.0, 0.0);
    // Reflect the angle in the diagonal if it is steep, and then in the y axis if `x` is negative, or -0.
    let side = x.like(1.0).copysign(x);
    let height = eighths.mul_add(-larger, smaller) * is_steep.select(-side, side);
    let angle = flat_angle(height, Pair::fused_sum(larger, eighths, smaller));
    let from_y_axis = is_steep.select(-eighths, eighths - 2.0);
    add_eighths(side.mul_add(from_y_axis, 2.0), angle).copysign(y)
}

/// `atan(height / width)`, for a quotient between -1/2 and 1/2.
#[inline(always)]
fn flat_angle<M: Machine, F: Float>(height: Value<M, F>, width: Pair<M, F>) -> Pair<M, F> {
    let inverse = width.high.moderate_recip();
    let t = height * inverse;
    let lost = t.mul_add(-width.low, t.mul_add(-width.high, height)) * inverse;
    let z = t * t;
    let series = if F::IS_F32 {
        polynomial!(z; -0.33333236, 0.19994293, -0.14175817, 0.10163844, -0.05138834)
    } else {
        polynomial!(z;
            -0.33333333333332993, 0.1999999999990556, -0.14285714276576933, 0.11111110667117426, -0.09090896415571408,
            0.07692076371018533, -0.0666383382669311, 0.05858444765206446, -0.051226102290850485, 0.04188091092964473,
            -0.02745885904679503, 0.010132598552815154)
    };
    Pair { high: t, low: z.mul_add(t.mul_add(series, -lost), lost) }
}
