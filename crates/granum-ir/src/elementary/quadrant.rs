//! Writes an angle as `k π/2 + r`, where `|r| ≤ π/4`, however large it is.

use super::machine::Machine;
use super::pair::{Pair, constant_parts};
use super::primitive::Float;
use super::value::Value;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

/// The bits of 2/π, after 33 zeroes.
#[rustfmt::skip]
const INVERSE: [u64; 19] = [
    0x00000000517cc1b7, 0x27220a94fe13abe8, 0xfa9a6ee06db14acc, 0x9e21c820ff28b1d5, 0xef5de2b0db92371d,
    0x2126e97003249775, 0x04e8c90e7f0ef58e, 0x5894d39f74411afa, 0x975da24274ce3813, 0x5a2fbf209cc8eb1c,
    0xc1a99cfa4e422fc5, 0xdefc941d8ffc4bff, 0xef02cc07f79788c5, 0xad05368fb69b3f67, 0x93e584dba7a31fb3,
    0x4f2ff516ba93dd63, 0xf5f2f8bd9e839cfb, 0xc529497535fdafd8, 0x8fc6ae842b019823,
];

/// The angle `k π/2 + r`.
#[derive(Clone, Copy)]
pub struct Quadrant<M: Machine, F: Float> {
    /// Only its two low bits count.
    pub k: Value<M, F::Bits>,
    /// One float alone would lose up to a whole last place of a sine.
    pub r: Pair<M, F>,
}

/// Reduces an angle that is not negative. If it is not finite, `r` is NaN.
#[inline(always)]
pub fn reduce<M: Machine, F: Float>(size: Value<M, F>) -> Quadrant<M, F> {
    let near = if F::IS_F32 { 8192.0 } else { 2097152.0 };
    let [k, high, low] = size.ge(near).rarely(|| reduce_far(size), reduce_near(size));
    Quadrant { k: k.to_bits(), r: Pair { high, low } }
}

/// Cody and Waite's reduction: a float whose low bits are those of `k`, and `r` in two parts.
#[inline(always)]
fn reduce_near<M: Machine, F: Float>(size: Value<M, F>) -> [Value<M, F>; 3] {
    // What the nearest float lacks of π/2. The first part is so short that its product with `k` is exact.
    let [second, third] =
        if F::IS_F32 { [-4.3713953e-8, 2.563344e-12] } else { [6.12323399667708e-17, -9.403137205957857e-27] };
    let rounded = size.mul_add(FRAC_2_PI, F::ROUNDER);
    let k = rounded - F::ROUNDER;
    let r = Pair::fused_sum(k.mul_add(-FRAC_PI_2, size), k, -second);
    [rounded, r.high, k.mul_add(-third, r.low)]
}

/// Payne and Hanek's reduction of a number that is not near, with the same results.
///
/// The number is a whole `m` times a power of two. Early bits of 2/π add only whole turns to their product, and those
/// three words later are too small to matter.
#[inline(always)]
fn reduce_far<M: Machine, F: Float>(size: Value<M, F>) -> [Value<M, F>; 3] {
    let fraction = (1 << F::FRACTION) - 1;
    let m = size.to_bits() & fraction | 1 << F::FRACTION;
    let window = window(size);
    let carried = m.mul_high(window[2]);
    let middle = m * window[1] + carried;
    // Half a quarter makes the two whole bits round to nearest.
    let half = 1 << (F::WIDTH - 3);
    let top = m * window[0] + m.mul_high(window[1]) + middle.lt(carried).select::<F::Bits>(half + 1, half);

    // `r / (π/2)` is the sum of three parts, each with as many bits of the product as a float has in its fraction.
    let part = |bits: Value<M, F::Bits>, scale: f64| (bits & fraction | F::bits_of(scale)).bitcast::<F>() - scale;
    let left_in_top = F::WIDTH - 2 - F::FRACTION;
    let from_middle = F::FRACTION - left_in_top;
    let second = part(top << from_middle | middle >> (F::WIDTH - from_middle), 1.0 / F::WHOLE);
    let third = part(middle << (F::FRACTION + from_middle - F::WIDTH), 1.0 / F::WHOLE / F::WHOLE);
    let Pair { high: quarters, low: tail } = Pair::ordered_sum(part(top >> left_in_top, 1.0) - 0.5, second);
    let [high, low] = constant_parts::<F>(FRAC_PI_2, 6.123233995736766e-17);
    // `size * 0.0` is NaN unless that is finite.
    let rest = (tail + size.mul_add(0.0, third)).mul_add(high, quarters * low);
    let r = quarters.mul_add(high, rest);
    [(top >> (F::WIDTH - 2)).bitcast(), r, quarters.mul_add(high, -r) + rest]
}

/// The three words of 2/π that matter. Times the last place of `size`, their first bit is worth two quarter turns.
#[inline(always)]
fn window<M: Machine, F: Float>(size: Value<M, F>) -> [Value<M, F::Bits>; 3] {
    let exponent = size.to_bits() >> F::FRACTION;
    // The first bit is at this position in `INVERSE`.
    let position = exponent - (F::BIAS + F::FRACTION - 31);
    let (position, words) = if F::IS_F32 {
        // Without the bits that no far number needs, four words can be the first. Selects are faster than a table.
        const SKIPPED: usize = 9;
        let position = position - SKIPPED as u64;
        let word = |at: usize| {
            let both = u128::from(INVERSE[at / 2]) << 64 | u128::from(INVERSE[at / 2 + 1]);
            (both >> (96 - SKIPPED - 32 * (at % 2))) as u64
        };
        let five = [0, 1, 2, 3, 4].map(|at| (position & 64).eq(0).select::<F::Bits>(word(at), word(at + 2)));
        (position, [0, 1, 2, 3].map(|at| (position & 32).eq(0).select(five[at], five[at + 1])))
    } else {
        (position, [0, 1, 2, 3].map(|at| (position >> 6 & 15).pick(&INVERSE[at..at + 16])))
    };
    let shift = position & (F::WIDTH - 1);
    [0, 1, 2].map(|at| words[at] << shift | words[at + 1] >> 1 >> (shift ^ (F::WIDTH - 1)))
}
