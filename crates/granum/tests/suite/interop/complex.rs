use crate::support::*;
use granum::prelude::*;
use num_complex::{Complex, Complex32, Complex64};
use std::ops::{Add, Mul};

/// Every pair of some special and some ordinary parts.
fn samples() -> Vec<Complex64> {
    let parts = [0.0, -0.0, 1.0, -0.3, 2.7e3, 1e-200, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    parts.into_iter().flat_map(|re| parts.map(|im| Complex::new(re, im))).collect()
}

#[test]
#[allow(clippy::op_ref, reason = "the operators on references are under test")]
fn arithmetic_has_the_bits_of_num_complex() {
    let mut random = Random::new(31);
    let mut any = || Complex::new(random.below(9999) as f64 / 7.0 - 700.0, random.below(9999) as f64 / 13.0 - 400.0);
    let special = samples().into_iter().zip(samples().into_iter().cycle().skip(20).step_by(7));
    let pairs: Vec<_> = special.chain(table(100, |_| (any(), any()))).collect();
    let inputs = pairs.into_iter().zip((-9..14).cycle()).map(|((a, b), n): (_, i32)| (a, b, n));
    agree!(inputs, |(a, b, n)| {
        let t = b.re;
        let mut c = [a; 12];
        c[0] += b;
        c[1] -= b;
        c[2] *= b;
        c[3] /= b;
        c[4] += t;
        c[5] -= t;
        c[6] *= t;
        c[7] /= t;
        c[8] *= &b;
        c[9] -= &t;
        c[10] %= b;
        c[11] %= t;
        let plain = [a + b, a - b, a * b, a / b, a % b, -a];
        let mixed = [a + t, a - t, a * t, a / t, a % t, t + a, t - a, t * a, t / a, t % a];
        let borrowed = [&a + b, a - &b, &a * &b, &a / t, a * &t, &t - &a, -&a];
        let methods = [a.conj(), a.inv(), a.scale(t), a.unscale(t), a.powi(n), a.powu(n.unsigned_abs()), a.powi(3)];
        let made =
            [Complex64::new(a.norm_sqr(), a.l1_norm()), Complex::i(), Complex::from(t), t.into(), Complex::default()];
        let totals: [Complex64; 4] =
            [plain.iter().sum(), [a, b].into_iter().sum(), [a, b, a].iter().product(), [b, a].into_iter().product()];
        let single = Complex32 { re: a.re as f32, im: a.im as f32 } * Complex::I / 3.0;
        let whole = -(Complex::new(n, 3) * Complex::new(2, n)).conj().powu(2) / Complex::new(1, 2);
        let tests = [a == b, a != a + 1.0, a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal()];
        (plain, c, mixed, borrowed, methods, made, totals, single, whole, tests)
    });
}

/// Passes `$then` the tokens before it and an array of every function of `$z` that needs an elementary function.
macro_rules! with_functions {
    ($then:ident $z:ident $($before:tt)*) => {
        $then!($($before)* {
            let w = Complex::new(0.7, -1.3);
            [
                $z.exp(), $z.exp2(), $z.expf(3.0), $z.ln(), $z.log(3.0), $z.log2(), $z.log10(), $z.sqrt(), $z.cbrt(),
                $z.powf(2.5), $z.powf(0.0), $z.powc(w), w.powc($z), $z.finv(), w.fdiv($z),
                $z.sin(), $z.cos(), $z.tan(), $z.asin(), $z.acos(), $z.atan(),
                $z.sinh(), $z.cosh(), $z.tanh(), $z.asinh(), $z.acosh(), $z.atanh(),
                Complex::cis($z.re), Complex::from_polar($z.re, $z.im), Complex::new($z.to_polar().0, $z.arg()),
            ]
        })
    };
}

#[test]
fn functions_agree_with_num_complex_at_the_edges_too() {
    let mut inputs = samples();
    inputs.extend([Complex::new(0.0, -1.0), Complex::new(-1.0, 0.0), Complex::new(0.4, -2.2)]);
    macro_rules! plain {
        ($body:block) => {
            $body
        };
    }
    let expected: Vec<_> = inputs.iter().map(|&z| with_functions!(plain z)).collect();
    // A part that is small through cancellation has the error of the whole number.
    let is_close = |a: f64, b: f64, whole: Complex64| {
        let scale = if whole.is_finite() { whole.norm().max(1e-3) } else { b.abs() };
        same_bits(&a, &b) || (a != b && b.is_finite() && (a - b).abs() <= 1e-11 * scale)
    };
    let mut first = None;
    each_device(|q| {
        let numbers = upload(q, "numbers", &inputs)?;
        macro_rules! on_device {
            ($z:ident $body:block) => {
                kernel!(|[i]: [usize; 1]| {
                    let $z = numbers[i];
                    $body
                })
            };
        }
        let found = Array::from_fn(q, "found", [inputs.len()], with_functions!(on_device z z))?.to_vec()?;
        for ((z, found), expected) in inputs.iter().zip(&found).zip(&expected) {
            for (k, (a, &b)) in found.iter().zip(expected).enumerate() {
                assert!(
                    is_close(a.re, b.re, b) && is_close(a.im, b.im, b),
                    "function {k} of {z:?} is {a:?}, not {b:?}"
                );
            }
        }
        assert_bits(&found, first.get_or_insert_with(|| found.clone()));
        Ok(())
    });
}

#[test]
fn a_power_crosses_no_cut_and_fdiv_does_not_overflow() {
    each_device(|q| {
        let z = Array::full(q, "z", [1], Complex::new(-3.0f64, 1.0))?;
        let large = Array::full(q, "large", [1], Complex::new(1e20f32, 1e20))?;
        let found = Array::from_fn(q, "found", [1], kernel!(|[i]| (z[i].powf(3.0), large[i].fdiv(large[i]))))?;
        let (cube, one) = found.to_vec()?[0];
        assert!((cube - Complex::new(-18.0, 26.0)).norm() < 1e-12, "{cube}");
        assert!((one - 1.0).norm() < 1e-6, "{one}");
        Ok(())
    });
}

twice! {
    #[granum::device]
    pub fn horner<T: Copy + super::Add<Output = T> + super::Mul<Output = T>>(x: T, coefficients: [T; 3]) -> T {
        (coefficients[2] * x + coefficients[1]) * x + coefficients[0]
    }

    #[granum::device]
    pub fn swapped<T>(z: super::Complex<T>) -> super::Complex<T> {
        super::Complex { re: z.im, im: z.re }
    }

    #[granum::device]
    pub fn squared<T: Copy + num_traits::Num>(re: T, im: T) -> super::Complex<T> {
        let z = super::Complex::new(re, im);
        z * z + super::Complex::i() * z.norm_sqr()
    }
}

#[test]
fn generic_code_takes_complex_numbers() {
    agree_with_items!(samples(), |z| {
        (horner(z, [z, swapped(z), Complex::new(0.3, 2.0)]), squared(z.re as f32, 0.1), squared(z.re as i8 as i32, 2))
    });
}

#[test]
fn complex_elements_are_updated_and_reduced() {
    each_device(|q| {
        let mut z = Array::from_fn(q, "z", [8], kernel!(|[i]| Complex::new(1.0, i as f64)))?;
        let (mut total, turn) = (Array::<Complex64, 0>::zeros(q, "total", [])?, Complex64::I);
        let kernel = kernel!(|i: usize| {
            z[i] *= turn;
            z[i].re += 1.0;
            total.atomic_add([], z[i]);
            (z[i], z[i].conj())
        });
        let found = q.parallel_reduce("turn", 0..8, (Sum, Product), kernel)?;
        let expected = table(8, |i| Complex::new(1.0 - i as f64, 1.0));
        assert_holds(&z, &expected);
        assert_eq!(found, (expected.iter().sum(), expected.iter().map(Complex::conj).product()));
        assert_eq!(total.get()?, found.0);
        Ok(())
    });
}
