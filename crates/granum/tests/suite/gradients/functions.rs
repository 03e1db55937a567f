//! The maths functions, and their kinks.

use super::{assert_derivatives_on, elementwise, sample};
use crate::support::{assert_holds, each_device, upload};
use granum::math::*;
use granum::{Tape, prelude::*};

/// Checks each expression by itself, for arguments around the same point.
macro_rules! functions {
    ($name:ident: $centre:expr, |$a:ident, $b:ident| $($function:expr),*) => {
        #[test]
        fn $name() {
            const COUNT: usize = [$(stringify!($function)),*].len();
            let values: Vec<_> = sample(5, 8).iter().map(|value| $centre * value).collect();
            let plain = |x: &[f64]| x.chunks(2).flat_map(|pair| { let ($a, $b) = (pair[0], pair[1]); [$($function),*] }).collect();
            each_device(|q| {
                let taped = |tape: &mut Tape, y: &mut Array<f64, 1>, x: &mut Array<f64, 1>| {
                    let all = kernel!(|i: usize| {
                        let ($a, $b): (f64, f64) = (x[2 * i], x[2 * i + 1]);
                        for (k, value) in [$($function),*].into_iter().enumerate() {
                            y[COUNT * i + k] = value;
                        }
                    });
                    tape.parallel_for("functions", 0..4, all)
                };
                assert_derivatives_on(q, &values, taped, &plain)
            });
        }
    };
}

functions!(arithmetic: 1.0, |a, b| a + b, a - b, -a * b, a / b, 7.0 * a % b, a.mul_add(b, a), a.min(b), a.max(b),
    (a - b).abs(), a.copysign(b - 1.0), a.clamp(0.8, 1.2), (9.0 * a).fract(), a.powi(-3), a.recip(), b.floor() * a,
    (5.0 * a).rem_euclid(b), a.sqrt(), (-a).cbrt(), a.hypot(b), a.to_degrees() / 50.0);
functions!(exponentials: 1.0, |a, b| a.exp(), a.exp2(), a.exp_m1(), a.ln(), a.log2(), a.log10(), a.ln_1p(), a.powf(b),
    a.log(b + 1.0), a.sinh(), a.cosh(), a.tanh(), a.asinh(), (a + 1.0).acosh(), (a - 1.0).atanh());
functions!(angles: 0.6, |a, b| a.sin(), a.cos(), a.tan(), a.asin(), a.acos(), a.atan(), a.atan2(b), (-a).atan2(-b));
functions!(special_functions: 2.0, |a, b| erf(a - b), erfc(a - b), gamma(a), gamma(-0.3 * a), ln_gamma(9.0 * a),
    bessel_j0(a), bessel_j1(b), bessel_y0(a), bessel_y1(b), bessel_i0(a), bessel_i1(b), bessel_k0(a), bessel_k1(b));

#[test]
fn kinks_have_the_stated_slopes() {
    each_device(|q| {
        let x = upload(q, "x", &[0.0f64; 12])?;
        let mut tape = Tape::new(q);
        let kinks = kernel!(|_| {
            x[0].abs()
                + x[1].sqrt()
                + x[2].min(x[3])
                + x[4].max(0.0)
                + x[5].hypot(x[6])
                + x[7].powf(2.0)
                + bessel_j1(x[8])
                + x[9].floor()
                + x[10].powf(0.7)
                + (1.0 + x[11]).acos()
        });
        tape.parallel_reduce("kinks", 0..1, Sum, kinks)?;
        assert_holds(&tape.backward()?.of(&x)?, &[0.0, 0.0, 0.5, 0.5, 0.5, 0.0, 0.0, 0.0, 0.5, 0.0, 0.0, 0.0]);
        Ok(())
    });
}

#[test]
fn a_value_that_is_not_used_spreads_no_nan() {
    each_device(|q| {
        let x = upload(q, "x", &[-1.0f32, 0.0, 4.0])?;
        let mut roots = Array::<f32, 1>::zeros(q, "roots", [3])?;
        let mut tape = Tape::new(q);
        tape.parallel_for("roots", 0..3, kernel!(|i| roots[i] = x[i].sqrt() * x[i].ln().recip().recip() / x[i].ln()))?;
        let guarded = kernel!(|i: usize| {
            let quotient = x[i].recip() * x[i] * x[i];
            if x[i] > 0.0 { roots[i] + quotient } else { 3.0 * x[i] }
        });
        tape.parallel_reduce("guarded", 0..3, Sum, guarded)?;
        let gradient = tape.backward()?.of(&x)?.to_vec()?;
        assert!(gradient[..2] == [3.0, 3.0] && (gradient[2] - 1.25).abs() < 1e-6, "{gradient:?}");
        let tangent = tape.forward(&x, &upload(q, "ones", &[1.0; 3])?)?.of_total()?;
        assert!((tangent - 7.25).abs() < 1e-5, "{tangent}");
        Ok(())
    });
}

/// The root of `y³ + y = x`, by a way that has no derivative.
#[granum::device]
fn root(x: f64) -> f64 {
    let mut bounds = (0u64, 4f64.to_bits());
    while bounds.1 - bounds.0 > 1 {
        let middle = bounds.0.midpoint(bounds.1);
        let y = f64::from_bits(middle);
        bounds = if y * y * y + y < x { (middle, bounds.1) } else { (bounds.0, middle) };
    }
    let y = f64::from_bits(bounds.1);
    with_derivative(y, [(x, 1.0 / (3.0 * y * y + 1.0))])
}

#[test]
fn a_function_can_give_its_own_derivative() {
    elementwise!(5, |x, i| root(x[i] * x[4 - i]).powi(2) * x[0]);
    each_device(|q| {
        let x = upload(q, "x", &[3.0f64])?;
        let mut tape = Tape::new(q);
        tape.parallel_reduce("detached", 0..1, Sum, kernel!(|i| x[i] * with_derivative(x[i], [])))?;
        assert_holds(&tape.backward()?.of(&x)?, &[3.0]);
        Ok(())
    });
}

#[test]
fn a_function_that_levels_off_survives_an_overflow() {
    elementwise!(3, |x, i| 1.0 / (1.0 + (2000.0 * x[i]).exp())
        + (2000.0 * x[i]).cosh().recip()
        + (2000.0 * x[i]).exp().atan()
        + x[i]);
}

#[test]
fn a_random_number_follows_the_ends_of_its_range() {
    elementwise!(4, |x, i| Rng::new(1, [i as u64, 0]).range(-x[i]..x[0] * x[1]));
}

/// Each input is zero, so that the functions take their shortcuts.
#[cfg(all(feature = "num-complex-0_4", feature = "nalgebra-0_35"))]
#[test]
fn shortcuts_for_special_arguments_have_the_derivatives_of_the_general_case() {
    use nalgebra::{Rotation3, UnitQuaternion, Vector3};
    use num_complex::Complex;
    macro_rules! both {
        (|$x:ident| $results:block) => {
            each_device(|q| {
                let taped = |tape: &mut Tape, y: &mut Array<f64, 1>, $x: &mut Array<f64, 1>| {
                    tape.parallel_for("shortcuts", 0..7, kernel!(|k| y[k] = $results[k]))
                };
                assert_derivatives_on(q, &[0.0; 3], taped, &|$x| $results.to_vec())
            })
        };
    }
    both!(|x| {
        let change = Complex::new(x[0], x[1]);
        let [real, imaginary] = [change + 0.5, change + Complex::new(0.0, 2.0)];
        let roots =
            real.sqrt() + imaginary.sqrt() + real.cbrt() + imaginary.cbrt() + real.asin() + real.asinh() + real.acos();
        let powers = imaginary.powf(x[2]) + imaginary.powc(change);
        let axis = Vector3::new(x[0], x[1], x[2]);
        let point = Vector3::new(1.0, -2.0, 0.5);
        let turned = UnitQuaternion::from_scaled_axis(axis) * point
            + Rotation3::new(axis) * point
            + Rotation3::from_euler_angles(x[2], x[0], x[1]) * point
            + point.lerp(&axis, 1.0 + x[0]);
        [roots.re, roots.im, powers.re, powers.im, turned.x, turned.y, turned.z]
    });
}
