//! `sin` and `cos`. Both write `|x|` as `k π/2 + r`, where `|r| ≤ π/4`, for every finite `x`.

use super::polynomial;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};
use std::hint::{cold_path, select_unpredictable};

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
pub fn sin_cos_f32(x: f32) -> (f32, f32) {
    let (size, mut inverse) = (f64::from(x.abs()), INVERSE_TAILS[0]);
    if size >= FAR_F32 {
        cold_path();
        let skip = |so_far: [f64; 2], groups: usize| {
            let is_enough = size >= FAR_F32 * (1u64 << (21 * (groups - 1))) as f64;
            let [high, low] = INVERSE_TAILS[groups];
            [if is_enough { high } else { so_far[0] }, if is_enough { low } else { so_far[1] }]
        };
        inverse = skip(skip(skip(INVERSE_TAILS[1], 2), 3), 4);
    }
    let rounded = size.mul_add(inverse[0], ROUNDER);
    let (k, r) = (rounded.to_bits(), size.mul_add(inverse[1], size.mul_add(inverse[0], ROUNDER - rounded)) * FRAC_PI_2);
    let z = r * r;
    let sine = r * polynomial!(z; 1.0, -0.16666664661714697, 0.008332748154085032, -0.00019587865702101875);
    let cosine = polynomial!(z; 1.0, -0.5, 0.041666664658901405, -0.0013888302919113629, 2.4547916853690606e-5);
    let (sine, cosine) = turn(sine, cosine, k, x.into());
    (sine as f32, cosine as f32)
}

#[inline(always)]
pub fn sin_cos_f64(x: f64) -> (f64, f64) {
    let size = x.abs();
    // `r` alone would lose up to a whole last place, so `tail` has what it leaves out.
    let (k, (r, tail)) = if size < NEAR {
        let rounded = size.mul_add(FRAC_2_PI, ROUNDER);
        let k = rounded - ROUNDER;
        let (rough, first_tail) = exact_sum(k.mul_add(-QUARTER[0], size), k, -QUARTER[1]);
        let (r, second_tail) = exact_sum(rough, k, -QUARTER[2]);
        (rounded.to_bits(), (r, k.mul_add(-QUARTER[3], first_tail + second_tail)))
    } else {
        let (k, [a, b, c]) = quarters(size);
        let (part, tail) = exact_sum(a, b, 1.0);
        // `size * 0.0` is NaN unless that is finite.
        let rest = (tail + size.mul_add(0.0, c)).mul_add(FRAC_PI_2, part * QUARTER_TAIL);
        let r = part.mul_add(FRAC_PI_2, rest);
        (k, (r, part.mul_add(FRAC_PI_2, -r) + rest))
    };
    let z = r * r;
    let odd = polynomial!(z;
        -0.16666666666666666, 0.008333333333330948, -0.00019841269836756774,
        2.7557316101617874e-6, -2.505113165023518e-8, 1.5918115263265974e-10);
    let even = polynomial!(z;
        0.041666666666666664, -0.0013888888888887398, 2.480158729876456e-5,
        -2.7557317271145144e-7, 2.087614614655861e-9, -1.1382623647474462e-11);
    let (parabola, lost) = exact_sum(1.0, z, -0.5);
    turn(r + (r * z).mul_add(odd, tail * parabola), parabola + (z * z).mul_add(even, r.mul_add(-tail, lost)), k, x)
}

/// The sine and the cosine of `x`, from those of `r`.
#[inline(always)]
fn turn(sine: f64, cosine: f64, k: u64, x: f64) -> (f64, f64) {
    let (sine, cosine) =
        (select_unpredictable(k & 1 == 1, cosine, sine), select_unpredictable(k & 1 == 1, -sine, cosine));
    let flip = |value: f64, sign: u64| f64::from_bits(value.to_bits() ^ (sign >> 63 << 63));
    (flip(sine, k << 62 ^ x.to_bits()), flip(cosine, k << 62))
}

/// `a + b c` and its rounding error, if the product is exact, and `a` is the larger or the sum is exact too.
#[inline(always)]
fn exact_sum(a: f64, b: f64, c: f64) -> (f64, f64) {
    let sum = b.mul_add(c, a);
    (sum, b.mul_add(c, a - sum))
}

/// Payne and Hanek's reduction of a number that is not near: the low bits of `k`, and `r / (π/2)` in three parts.
///
/// It is `m 2^(position - 31)`. The bits of 2/π before `position` add only whole turns, and those 192 or more after it
/// are too small to matter.
#[inline(always)]
fn quarters(size: f64) -> (u64, [f64; 3]) {
    let (m, position) = (size.to_bits() % (1 << 52) + (1 << 52), (size.to_bits() >> 52).wrapping_sub(1023 + 21));
    // Choosing is faster than gathering from memory.
    let mut words = INVERSE;
    macro_rules! skip {
        ($($step:literal: $($at:literal)*;)*) => {$(
            let is_skipped = position >> 6 & $step != 0;
            $(words[$at] = select_unpredictable(is_skipped, words[$at + $step], words[$at]);)*
        )*};
    }
    skip!(8: 0 1 2 3 4 5 6 7 8 9 10; 4: 0 1 2 3 4 5 6; 2: 0 1 2 3 4; 1: 0 1 2 3;);
    let shift = position % 64;
    let window = |at: usize| words[at] << shift | words[at + 1] >> 1 >> (63 - shift);
    let (middle, carry) = m.wrapping_mul(window(1)).overflowing_add(high_product(m, window(2)));
    let top = m.wrapping_mul(window(0)).wrapping_add(high_product(m, window(1)) + u64::from(carry));
    // Half a quarter makes the two whole bits round to nearest.
    let top = top.wrapping_add(1 << 61);
    let part = |bits: u64, scale: f64| f64::from_bits(scale.to_bits() + bits % (1 << 52)) - scale;
    let unit = f64::EPSILON;
    (top >> 62, [part(top >> 10, 1.0) - 0.5, part(top << 42 | middle >> 22, unit), part(middle << 30, unit * unit)])
}

/// The upper half of the product, from products of 32 bits, which vector units have. `m` has at most 53.
#[inline(always)]
fn high_product(m: u64, word: u64) -> u64 {
    let ([m1, m0], [w1, w0]) = ([m >> 32, m % (1 << 32)], [word >> 32, word % (1 << 32)]);
    let cross = m0 * w1;
    m1 * w1 + (cross >> 32) + ((cross % (1 << 32) + m1 * w0 + ((m0 * w0) >> 32)) >> 32)
}
