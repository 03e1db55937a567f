//! `exp` and `ln`.

use super::polynomial;
use std::hint::cold_path;

/// `$ln_2` is in two parts, the first so short that its product with any exponent is exact.
macro_rules! exponential {
    (
        $float:ident $bits:ident, ln_2: $ln_2:expr,
        $exp:ident within $limit:literal: [$($exp_term:literal),*],
        $ln:ident: [$($ln_term:literal),*]
    ) => {
        /// With `x = k ln 2 + r`, this is `2^k (1 + r + r² P(r))`.
        #[inline(always)]
        pub fn $exp(x: $float) -> $float {
            const FRACTION: u32 = $float::MANTISSA_DIGITS - 1;
            // A sum with this is a whole number, whose low bits are `k` and twice the exponent's bias.
            const ROUNDER: $float = ((3 << (FRACTION - 1)) + 2 * ($float::MAX_EXP as $bits - 1)) as $float;
            let (x, [high, low]) = (x.clamp(-$limit, $limit), $ln_2);
            let rounded = x.mul_add(std::$float::consts::LOG2_E, ROUNDER);
            let k = rounded - ROUNDER;
            let r = k.mul_add(-low, k.mul_add(-high, x));
            let near_one = 1.0 + (r * r).mul_add(polynomial!(r; $($exp_term),*), r);
            // Two factors reach the subnormal numbers and infinity.
            let (both, first) = (rounded.to_bits(), rounded.to_bits() >> 1);
            near_one * $float::from_bits(first << FRACTION) * $float::from_bits((both - first) << FRACTION)
        }

        /// With `x = 2^k (1 + f)` and `s = f / (2 + f)`, this is `k ln 2 + 2 atanh s`, or `k ln 2 + 2s + s³ P(s²)`.
        #[inline(always)]
        pub fn $ln(x: $float) -> $float {
            const FRACTION: u32 = $float::MANTISSA_DIGITS - 1;
            const WHOLE: $float = ((1 as $bits) << FRACTION) as $float;
            const LEAST: $bits = std::$float::consts::FRAC_1_SQRT_2.to_bits();
            let (mut normal, mut bias) = (x, WHOLE + ($float::MAX_EXP - 1) as $float);
            if !($float::MIN_POSITIVE..$float::INFINITY).contains(&x) {
                cold_path();
                // The bias passes infinity or NaN on to the result.
                let special = if x == 0.0 { $float::INFINITY } else if x > 0.0 { -x } else { $float::NAN };
                let is_subnormal = (0.0 < x) & (x < 1.0);
                (normal, bias) = (x * WHOLE, if is_subnormal { bias + FRACTION as $float } else { special });
            }
            // A significand from √2 on carries into the exponent.
            let bits = normal.to_bits().wrapping_add($float::to_bits(1.0) - LEAST);
            let k = $float::from_bits(WHOLE.to_bits() | bits >> FRACTION) - bias;
            let f = $float::from_bits(bits % (1 << FRACTION) + LEAST) - 1.0;
            let (s, half_square, [high, low]) = (f / (2.0 + f), 0.5 * f * f, $ln_2);
            let z = s * s;
            // `2s` is `f - f²/2 + s f²/2`, which leaves the rounding of `s` to a small term.
            let small = s.mul_add(z.mul_add(polynomial!(z; $($ln_term),*), half_square), k * low);
            k.mul_add(high, f - (half_square - small))
        }
    };
}

exponential! {
    f32 u32, ln_2: [0.69314575f32, 1.4286068e-6],
    exp_f32 within 105.0: [0.5, 0.16666576, 0.041666556, 0.008363179, 0.0013926184],
    ln_f32: [0.66666687, 0.39988777, 0.29580054]
}

exponential! {
    f64 u64, ln_2: [0.6931471803691238, 1.9082149292705877e-10],
    exp_f64 within 746.0: [
        0.5000000000000001, 0.16666666666666669, 0.04166666666662413, 0.008333333333330062, 0.0013888888917213717,
        0.00019841269863053618, 2.4801521295954376e-5, 2.7557268459997064e-6, 2.7620088445409746e-7,
        2.510038549551032e-8
    ],
    ln_f64: [
        0.666666666666667, 0.39999999999899444, 0.2857142862600327, 0.22222211130259878, 0.18182889455674947,
        0.15331710618210773, 0.14616585424888623
    ]
}
