//! `sin`, `cos` and `tan`. All write `|x|` as `k π/2 + r`, where `|r| ≤ π/4`, for every finite `x`.

use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

/// Below this, the product of `k` and a number of 32 bits is exact.
const NEAR: f64 = (1 << 21) as f64;
/// A sum with this is a whole number, and has that number in its low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// π/2 in three parts of 32 bits, and the rest.
const QUARTER: [f64; 4] = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32];
/// What `FRAC_PI_2` lacks.
const QUARTER_TAIL: f64 = QUARTER[0] - FRAC_PI_2 + QUARTER[1] + QUARTER[2];
/// From here on an `f32` is a multiple of 2^23, so the first 21 bits of 2/π add only whole turns.
const FAR_F32: f64 = (1u64 << 46) as f64;
/// 2/π without its first 0, 21, 42, 63 and 84 bits, each in two parts.
const INVERSE_TAILS: [[f64; 2]; 5] = [
    [FRAC_2_PI, -3.935735335036497e-17],
    [2.0449648759307553e-7, 6.074026489649846e-24],
    [1.4504564269239186e-14, -5.321602079519459e-31],
    [1.0760572810738749e-19, -1.690193447800753e-36],
    [2.52682603558315e-26, -1.3190424939343312e-42],
];
/// The bits of 2/π, after 33 zeroes.
#[rustfmt::skip]
const INVERSE: [u64; 19] = [
    0x00000000517cc1b7, 0x27220a94fe13abe8, 0xfa9a6ee06db14acc, 0x9e21c820ff28b1d5, 0xef5de2b0db92371d,
    0x2126e97003249775, 0x04e8c90e7f0ef58e, 0x5894d39f74411afa, 0x975da24274ce3813, 0x5a2fbf209cc8eb1c,
    0xc1a99cfa4e422fc5, 0xdefc941d8ffc4bff, 0xef02cc07f79788c5, 0xad05368fb69b3f67, 0x93e584dba7a31fb3,
    0x4f2ff516ba93dd63, 0xf5f2f8bd9e839cfb, 0xc529497535fdafd8, 0x8fc6ae842b019823,
];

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
    let x = x.cast::<f64>();
    let (k, [sine, cosine]) = if F::IS_F32 {
        of_remainder_f32(x.abs())
    } else {
        let (k, [sine, cosine]) = of_remainder_f64(x.abs());
        (k, [sine.rounded(), cosine.rounded()])
    };
    // Each quarter turn takes the cosine to the sine, and the sine to the negative cosine.
    let is_odd = (k & 1).eq(1);
    (flip(is_odd.select(cosine, sine), k << 62 ^ x.to_bits()), flip(is_odd.select(-sine, cosine), k << 62))
}

/// A quarter turn takes the tangent to its negative reciprocal.
#[inline(always)]
pub fn tan<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let x = x.cast::<f64>();
    let (k, quotient) = if F::IS_F32 {
        let (k, [sine, cosine]) = of_remainder_f32(x.abs());
        let is_odd = (k & 1).eq(1);
        (k, is_odd.select(cosine, sine) / is_odd.select(sine, cosine))
    } else {
        let (k, [sine, cosine]) = of_remainder_f64(x.abs());
        // The cosine has only `-z/2` for `-r²/2`, and the rounding of `z` would take a quarter of a last place.
        let cosine = cosine.plus(-0.5 * Pair::product(sine.high, sine.high).low);
        let is_odd = (k & 1).eq(1);
        let above = Pair::select(is_odd, cosine, sine).normalised();
        let below = Pair::select(is_odd, sine, cosine).normalised();
        (k, above.divided_by(below))
    };
    flip(quotient, k << 63 ^ x.to_bits())
}

/// Negates `value` if the top bit of `sign` is set, and rounds it to `F`.
#[inline(always)]
fn flip<M: Machine, F: Float>(value: Value<M, f64>, sign: Value<M, u64>) -> Value<M, F> {
    (value.to_bits() ^ (sign & 1 << 63)).bitcast::<f64>().cast()
}

/// The low bits of `k`, and the sine and cosine of `r`, for an `f32`.
#[inline(always)]
fn of_remainder_f32<M: Machine>(size: Value<M, f64>) -> (Value<M, u64>, [Value<M, f64>; 2]) {
    let tail = |groups: usize| INVERSE_TAILS[groups].map(|part| size.like(part));
    let far = || {
        (2..5).fold(tail(1), |so_far, groups| {
            let is_enough = size.ge(FAR_F32 * (1u64 << (21 * (groups - 1))) as f64);
            [0, 1].map(|part| is_enough.select(INVERSE_TAILS[groups][part], so_far[part]))
        })
    };
    let [high, low] = size.ge(FAR_F32).rarely(far, tail(0));
    let rounded = size.mul_add(high, ROUNDER);
    let r = size.mul_add(low, size.mul_add(high, ROUNDER - rounded)) * FRAC_PI_2;
    let z = r * r;
    let sine = r * polynomial!(z; 1.0, -0.16666664661714697, 0.008332748154085032, -0.00019587865702101875);
    let cosine = polynomial!(z; 1.0, -0.5, 0.041666664658901405, -0.0013888302919113629, 2.4547916853690606e-5);
    (rounded.to_bits(), [sine, cosine])
}

/// The low bits of `k`, and the sine and cosine of `r`, for an `f64`. Their high parts are `r` and `1 - r²/2`.
#[inline(always)]
fn of_remainder_f64<M: Machine>(size: Value<M, f64>) -> (Value<M, u64>, [Pair<M, f64>; 2]) {
    // `r` alone would lose up to a whole last place, so `tail` has what it leaves out.
    let [k, r, tail] = size.ge(NEAR).rarely(|| reduce_far(size), reduce_near(size));
    let z = r * r;
    let odd = polynomial!(z;
        -0.16666666666666666, 0.008333333333330948, -0.00019841269836756774,
        2.7557316101617874e-6, -2.505113165023518e-8, 1.5918115263265974e-10);
    let even = polynomial!(z;
        0.041666666666666664, -0.0013888888888887398, 2.480158729876456e-5,
        -2.7557317271145144e-7, 2.087614614655861e-9, -1.1382623647474462e-11);
    let parabola = Pair::fused_sum(z.like(1.0), z, -0.5);
    let sine = Pair { high: r, low: (r * z).mul_add(odd, tail * parabola.high) };
    let cosine = Pair { high: parabola.high, low: (z * z).mul_add(even, r.mul_add(-tail, parabola.low)) };
    (k.to_bits(), [sine, cosine])
}

/// Cody and Waite's reduction: a float whose low bits are those of `k`, and `r` in two parts.
#[inline(always)]
fn reduce_near<M: Machine>(size: Value<M, f64>) -> [Value<M, f64>; 3] {
    let rounded = size.mul_add(FRAC_2_PI, ROUNDER);
    let k = rounded - ROUNDER;
    let rough = Pair::fused_sum(k.mul_add(-QUARTER[0], size), k, -QUARTER[1]);
    let r = Pair::fused_sum(rough.high, k, -QUARTER[2]);
    [rounded, r.high, k.mul_add(-QUARTER[3], rough.low + r.low)]
}

/// Payne and Hanek's reduction of a number that is not near, with the same results.
///
/// It is `m 2^(position - 31)`. The bits of 2/π before `position` add only whole turns, and those 192 or more after it
/// are too small to matter.
#[inline(always)]
fn reduce_far<M: Machine>(size: Value<M, f64>) -> [Value<M, f64>; 3] {
    const FRACTION: u64 = (1 << 52) - 1;
    let m = size.to_bits() & FRACTION | 1 << 52;
    let position = (size.to_bits() >> 52) - (1023 + 21);
    let first_word = position >> 6 & 15;
    let words = [0, 1, 2, 3].map(|at| first_word.pick(&INVERSE[at..at + 16]));
    let shift = position & 63;
    let window = [0, 1, 2].map(|at| words[at] << shift | words[at + 1] >> 1 >> (shift ^ 63));
    let carried = m.mul_high(window[2]);
    let middle = m * window[1] + carried;
    // Half a quarter makes the two whole bits round to nearest.
    let top = m * window[0] + m.mul_high(window[1]) + middle.lt(carried).select::<u64>((1 << 61) + 1, 1 << 61);

    // `r / (π/2)` is the sum of three parts, with 52 bits of the product in each.
    let part = |bits: Value<M, u64>, scale: f64| (bits & FRACTION | scale.to_bits()).bitcast::<f64>() - scale;
    let second = part(top << 42 | middle >> 22, f64::EPSILON);
    let third = part(middle << 30, f64::EPSILON * f64::EPSILON);
    let Pair { high: quarters, low: tail } = Pair::ordered_sum(part(top >> 10, 1.0) - 0.5, second);
    // `size * 0.0` is NaN unless that is finite.
    let rest = (tail + size.mul_add(0.0, third)).mul_add(FRAC_PI_2, quarters * QUARTER_TAIL);
    let r = quarters.mul_add(FRAC_PI_2, rest);
    [(top >> 62).bitcast(), r, quarters.mul_add(FRAC_PI_2, -r) + rest]
}
