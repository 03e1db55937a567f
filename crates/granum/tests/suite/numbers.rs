//! Operators, casts and methods of numbers, on the values where implementations tend to differ.

use crate::support::*;
use granum::{ErrorKind, prelude::*};

fn pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).collect()
}

macro_rules! integer_edges {
    ($t:tt) => {{
        let small = [0i64, 1, 2, 3, 7, 8, 33, 64, 100, -1, -2, -7, 0x1234_5678_9abc_def5].map(|value| value as $t);
        [&small[..], &[$t::MIN, $t::MIN + 1, $t::MAX / 2 + 1, $t::MAX - 1, $t::MAX]].concat()
    }};
}

macro_rules! float_edges {
    ($t:tt) => {{
        let (subnormal, below_half) = ($t::MIN_POSITIVE / 8.0, 0.5 - $t::EPSILON / 4.0);
        let finite: [$t; 14] =
            [0.0, subnormal, $t::MIN_POSITIVE, 1e-5, 0.1, below_half, 0.5, 1.0, 1.5, 2.5, 3.0, 87.3, 1e10, $t::MAX];
        [&finite[..], &finite.map(|value| -value), &[$t::INFINITY, $t::NEG_INFINITY, $t::NAN]].concat()
    }};
}

macro_rules! integers {
    ($($name:ident: $t:tt),*) => {$(
        #[test]
        fn $name() {
            agree!(pairs(&integer_edges!($t)), |(a, b)| {
                let (count, shift) = (b as u32, b as u32 % $t::BITS);
                let wrapping = [
                    a.wrapping_add(b),
                    a.wrapping_sub(b),
                    a.wrapping_mul(b),
                    a.wrapping_neg(),
                    a.wrapping_shl(count),
                    a.wrapping_shr(count),
                    a.wrapping_mul(b) / 3,
                ];
                let saturating = [a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b)];
                let checked =
                    [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b)];
                let overflowing = [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b)];
                let quotients = match checked[3] {
                    Some(_) => [a / b, a % b, a.div_euclid(b), a.rem_euclid(b)],
                    None => [0; 4],
                };
                let bits = [a & b, a | b, a ^ b, !a >> 1, a << shift, a >> shift, (a << shift) >> shift];
                let moved = [a.rotate_left(count), a.rotate_right(count), a.reverse_bits(), a.swap_bytes()];
                let counts = [a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros(), a.max(1).ilog2()];
                let others = [a.min(b), a.max(b), a.clamp(2, 100), (a % 4).pow(count % 5), a.max(0).isqrt()];
                (
                    (wrapping, saturating, checked.map(|value| (value.is_some(), value.unwrap_or(0))), overflowing),
                    (quotients, bits, moved, counts),
                    (others, a.abs_diff(b), [a < b, a <= b, a == b, a != b, a >= b, a > b]),
                )
            });
        }
    )*};
}

integers!(
    i8_arithmetic_is_rusts: i8,
    i16_arithmetic_is_rusts: i16,
    i32_arithmetic_is_rusts: i32,
    i64_arithmetic_is_rusts: i64,
    u8_arithmetic_is_rusts: u8,
    u16_arithmetic_is_rusts: u16,
    u32_arithmetic_is_rusts: u32,
    usize_arithmetic_is_rusts: usize
);

#[test]
fn methods_of_signed_integers_are_rusts() {
    macro_rules! check {
        ($($t:tt),*) => {$(
            agree!(integer_edges!($t), |a| {
                let safe = a.max($t::MIN + 1);
                let signs = [a.is_positive(), a.is_negative(), a.wrapping_abs() < 0, a.wrapping_add(1) > a];
                ([safe.abs(), -safe, a.wrapping_abs(), a.signum()], a.unsigned_abs(), signs)
            });
        )*};
    }
    check!(i8, i32, i64);
}

#[test]
fn methods_of_unsigned_integers_are_rusts() {
    macro_rules! check {
        ($($t:tt $signed:tt),*) => {$(
            agree!(pairs(&integer_edges!($t)), |(a, b)| {
                let rounded = [
                    a.div_ceil(b.max(1)),
                    (a / 2).next_multiple_of((b / 2).max(1)),
                    a.min($t::MAX / 2 + 1).next_power_of_two(),
                    a.wrapping_add_signed(b as $signed),
                ];
                (rounded, a.is_multiple_of(b), a.is_power_of_two())
            });
        )*};
    }
    check!(u8 i8, u32 i32, u64 i64);
}

#[test]
#[allow(clippy::unnecessary_cast, reason = "every type is cast to every type, its own too")]
fn casts_truncate_extend_round_and_saturate() {
    macro_rules! check {
        ($inputs:expr) => {
            agree!($inputs, |a| {
                let signed = (a as i8, a as i16, a as i32, a as i64, a as isize);
                let unsigned = (a as u8, a as u16, a as u32, a as u64, a as usize);
                (signed, unsigned, (a as f32, a as f64), (a as i8 as u64, a as u16 as i64, a as u32 as f32))
            })
        };
    }
    // The last but one rounds differently to f32 if it passes through f64.
    let ties = [(1 << 24) + 1, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1, 1 << 32];
    let limits = [127.9, 128.0, -128.9, -129.0, 255.9, 256.0, -0.9, 65_536.0, 1e-46, 1e39];
    let powers = [31, 32, 63, 64].into_iter().flat_map(|n| [2f64.powi(n), 2f64.powi(n) - 0.5, -(2f64.powi(n))]);
    let doubles = [float_edges!(f64), limits.to_vec(), powers.collect()].concat();
    check!(integer_edges!(i8));
    check!(integer_edges!(i32));
    check!([integer_edges!(i64), ties.to_vec()].concat());
    check!([integer_edges!(u64), ties.map(|tie| tie as u64).to_vec()].concat());
    check!(doubles.iter().map(|&value| value as f32));
    check!(doubles.clone());
}

#[test]
fn literals_and_conversions_take_their_type_from_context() {
    agree!([(0u8, false), (200, true), (255, true)], |(byte, flag)| {
        let (wide, tenth) = (3_000_000_000, 0.1);
        let widened: i64 = byte.into();
        let integers = (wide + widened, !0 - byte, i32::from(byte) - 300, flag as i8 - 1, usize::from(flag));
        let floats = (f32::from(byte) * tenth, f64::from(tenth), 16_777_217.0 - f64::from(byte), 1e-320f64, -0.0f32);
        let constants = (i64::MIN, -128i8, 0xffff_ffff_ffff_ffffu64, f32::MAX, std::f64::consts::PI, f64::NAN);
        (integers, floats, constants, [!flag, flag ^ (byte > 200), flag | (byte == 0), flag & (byte < 255)])
    });
}

macro_rules! floats {
    ($t:tt, $exact:ident, $unfused:ident, $close:ident, $rough:ident) => {
        #[test]
        fn $exact() {
            agree!(pairs(&float_edges!($t)), |(a, b)| {
                let operators = [a + b, a - b, a * b, a / b, a % b, -a, a / 3.0, a + 0.0, a * 0.0];
                let rounded = [a.floor(), a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract()];
                let methods = [a.sqrt(), a.abs(), a.signum(), a.copysign(b), a.mul_add(b, 0.1), a.recip()];
                // Rust leaves open which zero `min` and `max` pick; adding zero makes it positive.
                let bounded = [a.min(b) + 0.0, a.max(b) + 0.0, a.clamp(-1.5, 2.0)];
                let others = [a.to_degrees(), a.to_radians(), a.rem_euclid(b), a.div_euclid(b)];
                let classes = [a.is_nan(), a.is_finite(), a.is_infinite(), a.is_sign_positive(), a.is_sign_negative()];
                let order = [a < b, a <= b, a == b, a != b, a >= b, a > b];
                let bits = (a.to_bits(), $t::from_bits(a.to_bits() >> 1));
                ((operators, rounded, methods), (bounded, others), (classes, order, bits))
            });
        }

        #[test]
        fn $unfused() {
            let mut random = Random::new(2);
            agree!(table(200, |_| [(); 3].map(|()| (random.unit() * 4.0 - 2.0) as $t)), |[a, b, c]| {
                [a * b + c, c - a * b, a.mul_add(b, c), (a + b) + c, a + (b + c), a / b * c, 1.0 / a.abs().sqrt()]
            });
        }

        #[test]
        #[cfg_attr(all(windows, target_env = "gnu"), ignore = "the functions of MinGW are too inexact to compare with")]
        fn $close() {
            let mut random = Random::new(3);
            let ordinary = table(100, |_| [(); 2].map(|()| (random.unit() * 12.0 - 4.0) as $t).into());
            // The tolerance is for `std`, whose `log` and inverse hyperbolic functions round several times.
            compare!(within::<_, 3, 27>, [], [pairs(&float_edges!($t)), ordinary].concat(), |(a, b)| {
                let (sine, cosine) = a.sin_cos();
                // Rust does not say how `powi` treats a power that overflows on the way.
                let base = a.abs().clamp(0.01, 100.0).copysign(a);
                [
                    a.cbrt(),
                    a.exp(),
                    a.exp2(),
                    a.exp_m1(),
                    a.ln(),
                    a.log2(),
                    a.log10(),
                    a.ln_1p(),
                    a.log(b),
                    a.sin(),
                    a.cos(),
                    sine,
                    cosine,
                    a.asin(),
                    a.acos(),
                    a.atan(),
                    a.sinh(),
                    a.cosh(),
                    a.tanh(),
                    base.asinh(),
                    (2.0 * base).acosh(),
                    (-1e7 * base.abs()).acosh(),
                    (base / 200.0).atanh(),
                    a.atan2(b),
                    a.hypot(b),
                    base.powi(2),
                    base.powi(b as i32 % 4),
                ]
            });
        }

        #[test]
        #[cfg_attr(all(windows, target_env = "gnu"), ignore = "the functions of MinGW are too inexact to compare with")]
        fn $rough() {
            compare!(within::<_, 1, 2>, [], pairs(&float_edges!($t)), |(a, b)| { [a.powf(b), a.tan()] });

            // std's own formulas fail at both ends, so these are compared with their asymptotes.
            each_device(|q| {
                let ends = upload(q, "ends", &[$t::MAX, 1.0 + $t::EPSILON, 1.0 - $t::EPSILON / 2.0])?;
                let kernel = kernel!(|_| [(-ends[0]).asinh(), ends[0].acosh(), ends[1].acosh(), (-ends[2]).atanh()]);
                let (far, epsilon) = ($t::MAX.ln() + $t::ln(2.0), $t::EPSILON);
                let expected = [-far, far, (2.0 * epsilon).sqrt(), (epsilon / 4.0).ln() / 2.0];
                let actual = Array::from_fn(q, "inverses", [], kernel)?.get()?;
                assert!(within::<_, 4, 4>(&actual, &expected), "{actual:?} for {expected:?}");
                Ok(())
            });
        }
    };
}

floats!(
    f32,
    exact_f32_operations_give_rusts_bits,
    f32_expressions_are_neither_fused_nor_reordered,
    f32_transcendentals_are_within_three_ulp_of_std,
    f32_powers_tangents_and_extreme_inverse_hyperbolics_are_close
);
floats!(
    f64,
    exact_f64_operations_give_rusts_bits,
    f64_expressions_are_neither_fused_nor_reordered,
    f64_transcendentals_are_within_three_ulp_of_std,
    f64_powers_tangents_and_extreme_inverse_hyperbolics_are_close
);

trait Ordinal: Copy {
    /// The position among the floats of the type, or `None` for NaN.
    fn ordinal(self) -> Option<i64>;
}

impl Ordinal for f32 {
    fn ordinal(self) -> Option<i64> {
        (!self.is_nan()).then(|| self.abs().to_bits() as i64 * self.signum() as i64)
    }
}

impl Ordinal for f64 {
    fn ordinal(self) -> Option<i64> {
        (!self.is_nan()).then(|| self.abs().to_bits() as i64 * self.signum() as i64)
    }
}

fn within<T: Ordinal, const ULP: u64, const K: usize>(actual: &[T; K], expected: &[T; K]) -> bool {
    actual.iter().zip(expected).all(|(a, b)| match (a.ordinal(), b.ordinal()) {
        (Some(a), Some(b)) => a.abs_diff(b) <= ULP,
        (a, b) => a == b,
    })
}

#[test]
fn fast_math_stays_close_and_leaves_integers_exact() {
    each_device(|q| {
        let x = upload(q, "x", &table(200, |i| 0.25 + i as f32))?;
        let kernel = kernel! { fast_math |[i]: [usize; 1]| (1.0 / x[i].sqrt() + x[i] * 0.5 / 3.0, i / 3) };
        for (i, (value, third)) in Array::from_fn(q, "y", [200], kernel)?.to_vec()?.into_iter().enumerate() {
            let x = 0.25 + i as f64;
            let expected = 1.0 / x.sqrt() + x / 6.0;
            assert!((value as f64 / expected - 1.0).abs() < 1e-5, "{value} for {expected}");
            assert_eq!(third, i / 3);
        }
        Ok(())
    });
}

#[test]
fn powi_has_one_answer_whether_or_not_its_operands_are_constants() {
    const POWER: f64 = {
        let (two, four) = (1.1 * 1.1, (1.1 * 1.1) * (1.1 * 1.1));
        let sixteen = (four * four) * (four * four);
        1.1 * two * four * (sixteen * sixteen)
    };
    each_device(|q| {
        let (base, exponent) = (1.1f64, 39);
        let powers = Array::from_fn(q, "powers", [1], kernel!(|_| [1.1f64.powi(39), base.powi(exponent)]))?;
        assert_holds(&powers, &[[POWER; 2]]);
        Ok(())
    });
}

/// The sign of this NaN differs between compilers, so the prover may assume neither.
#[test]
#[allow(clippy::zero_divided_by_zero, clippy::eq_op, reason = "the division must happen in the kernel")]
fn a_bad_index_under_the_sign_of_a_nan_is_still_checked() {
    each_device(|q| {
        let mut y = Array::<u8, 1>::zeros(q, "y", [1])?;
        let kernel = kernel!(|i: usize| {
            if (0.0f64 / 0.0).is_sign_negative() {
                y[i + (1 << 40)] = 1;
            }
        });
        let negative = q.parallel_for("negative", 0..1, kernel).and_then(|()| q.fence());
        let kernel = kernel!(|i: usize| {
            if (0.0f64 / 0.0).is_sign_positive() {
                y[i + (1 << 40)] = 1;
            }
        });
        let positive = q.parallel_for("positive", 0..1, kernel).and_then(|()| q.fence());
        assert_eq!(error_of(negative.and(positive)).kind(), ErrorKind::Fault);
        Ok(())
    });
}

#[test]
fn elementary_functions_give_the_same_bits_on_strided_views() {
    each_device(|q| {
        let data = table(200, |i| 0.37 * (i / 2) as f64 + 0.1);
        let (pairs, dense) = (upload(q, "pairs", &data)?, upload(q, "dense", &table(100, |i| data[2 * i]))?);
        let functions = |x: &View<f64, 1>| {
            let kernel = kernel!(|[i]: [usize; 1]| [x[i].exp(), x[i].ln(), x[i].sin(), (1e9 * x[i]).cos()]);
            Array::from_fn(q, "functions", [100], kernel)?.to_vec()
        };
        assert_eq!(functions(&pairs.slice((0..200).step_by(2)))?, functions(&dense)?);
        Ok(())
    });
}

/// A GPU does the two in one piece of code. Two binades hold every case of rounding.
#[test]
fn the_reciprocal_of_a_square_root_is_rounded_twice() {
    each_device(|q| {
        let step = lasting(q, 1, 9973);
        let (binades, spread) = ((0x3f80_0000..0x4080_0000).step_by(step), (0..=u32::MAX).step_by(251 * step));
        let x: Vec<_> = binades.chain(spread).chain(1..9).map(f32::from_bits).chain(float_edges!(f32)).collect();
        let operands = upload(q, "x", &x)?;
        let found = Array::from_fn(q, "found", [x.len()], kernel!(|[i]| 1.0 / operands[i].sqrt()))?.to_vec()?;
        let expected = table(x.len(), |i| 1.0 / x[i].sqrt());
        assert_agreement(&x, &found, &expected, |a, b| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan());
        Ok(())
    });
}
