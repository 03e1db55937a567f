//! Compares the functions with `libm`, which in `f64` is as good as exact for `f32`.

use super::native::Elementary;
use super::primitive::Float;

/// A name, our function, that of `libm`, and how many ulp they may be apart in `f64`. That is 2 where `libm` itself is
/// that far from the truth.
type Case<F> = (&'static str, fn(F) -> F, fn(f64) -> f64, u64);

fn cases<F: Elementary>() -> [Case<F>; 20] {
    [
        ("exp", F::exp, libm::exp, 1),
        ("exp2", F::exp2, libm::exp2, 1),
        ("exp_m1", F::exp_m1, libm::expm1, 1),
        ("ln", F::ln, libm::log, 1),
        ("ln_1p", F::ln_1p, libm::log1p, 1),
        ("log2", F::log2, libm::log2, 1),
        ("log10", F::log10, libm::log10, 1),
        ("cbrt", F::cbrt, libm::cbrt, 1),
        ("sin", F::sin, libm::sin, 1),
        ("cos", F::cos, libm::cos, 1),
        ("tan", F::tan, libm::tan, 1),
        ("asin", F::asin, libm::asin, 1),
        ("acos", F::acos, libm::acos, 1),
        ("atan", F::atan, libm::atan, 1),
        ("sinh", F::sinh, libm::sinh, 2),
        ("cosh", F::cosh, libm::cosh, 2),
        ("tanh", F::tanh, libm::tanh, 2),
        ("asinh", F::asinh, libm::asinh, 2),
        // `libm` gives a number for some negative arguments.
        ("acosh", F::acosh, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, 2),
        ("atanh", F::atanh, libm::atanh, 2),
    ]
}

/// A wrong sign counts as far, even that of zero.
fn is_close<F: Float>(found: F, expected: f64, most_ulp: u64) -> bool {
    if expected.is_nan() {
        return found.into().is_nan();
    }
    found.to_word().abs_diff(F::nearest(expected).to_word()) <= if F::IS_F32 { 1 } else { most_ulp }
}

fn assert_close<F: Float + Elementary>(sizes: impl IntoIterator<Item = f64>) {
    for x in sizes.into_iter().flat_map(|size| [size, -size]).map(F::nearest) {
        for (name, function, reference, most_ulp) in cases::<F>() {
            let found = function(x);
            let expected = reference(x.into());
            assert!(
                is_close(found, expected, most_ulp),
                "{name}({:e}) is {:e}, not {expected:e}",
                x.into(),
                found.into()
            );
        }
    }
}

fn assert_close_with_two<F: Float + Elementary>(x: f64, y: f64) {
    let [x, y] = [x, y].map(F::nearest);
    let arguments: [f64; 2] = [x.into(), y.into()];
    let found = [("powf", x.powf(y)), ("atan2", x.atan2(y)), ("hypot", x.hypot(y))];
    for ((name, found), reference) in found.into_iter().zip([libm::pow, libm::atan2, libm::hypot]) {
        let expected = reference(arguments[0], arguments[1]);
        assert!(is_close(found, expected, 1), "{name}{arguments:?} is {:e}, not {expected:e}", found.into());
    }
    // In `f64` the reference has three roundings.
    let found = x.log(y);
    let expected = libm::log(arguments[0]) / libm::log(arguments[1]);
    assert!(is_close(found, expected, 3), "log{arguments:?} is {:e}, not {expected:e}", found.into());
}

#[test]
fn every_exponent_is_within_one_ulp() {
    fn check<F: Float + Elementary>() {
        let mut random = fastrand::Rng::with_seed(1);
        for exponent in 0..=2 * F::BIAS + 1 {
            let samples = if exponent.abs_diff(F::BIAS) < 10 { 500 } else { 10 };
            let fractions = (0..samples).map(|_| random.u64(..1 << F::FRACTION)).chain([0, 1, (1 << F::FRACTION) - 1]);
            assert_close::<F>(fractions.map(|fraction| F::from_word(exponent << F::FRACTION | fraction).into()));
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn so_are_the_arguments_that_cancel_or_come_near_the_ends_of_the_type() {
    let quarters = (0..40).flat_map(|shift| (1..200).map(move |k| (k << shift | 1u64) as f64));
    let ends = (0..2000).flat_map(|step| [87.0, 120.0, 707.0, 1020.0].map(|start| start + 0.03 * f64::from(step)));
    let near_one = (1..54).flat_map(|bits| [1.0 - 0.5f64.powi(bits), 1.0 + 0.5f64.powi(bits)]);
    // No `f64` and no `f32` is nearer to a multiple of π/2 than these.
    let nearest = [6381956970095103.0 * 2f64.powi(797), 16367173.0 * 2f64.powi(72)];
    // One plus each of these rounds to where `ln_1p` changes its exponent.
    let seams = (20..56).flat_map(|bits| [0.25, 0.5].map(|seam| seam - 0.5f64.powi(bits)));
    // Here `exp_m1` changes its own.
    let seams = seams.chain((-200..200).flat_map(|step| [0.75f64, 1.5].map(|end| end.ln() + 1e-7 * f64::from(step))));
    let hard =
        quarters.map(|k| k * std::f64::consts::FRAC_PI_2).chain(ends).chain(near_one).chain(nearest).chain(seams);
    assert_close::<f32>(hard.clone());
    assert_close::<f64>(hard);
}

#[test]
fn so_are_the_functions_of_two_arguments() {
    fn check<F: Float + Elementary>() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [x, y] = [(); 2].map(|()| F::from_word(random.u64(..)).into());
            let [a, b] = [(); 2].map(|()| 4.0 * random.f64() - 2.0);
            // This power is anywhere in the range of the type, however near to 1 its base is.
            let exponent = 0.55 * F::BIAS as f64 * b / a.abs().log2();
            for (x, y) in [(x, y), (x, a * x), (x, a), (a, b), (a, exponent), (a, exponent.round())] {
                assert_close_with_two::<F>(x, y);
            }
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn two_arguments_have_the_special_values_of_c() {
    let tiny = [5e-324, 1e-310, 1e-45, 1e-40];
    let huge = [16777215.0, 9007199254740991.0, f32::MAX.into(), f64::MAX];
    let sizes = [0.0, 0.5, 1.0, 2.0, 2.5, 3.0, f64::INFINITY, f64::NAN].into_iter().chain(tiny).chain(huge);
    let edges: Vec<f64> = sizes.flat_map(|size| [size, -size]).collect();
    for &x in &edges {
        for &y in &edges {
            assert_close_with_two::<f32>(x, y);
            assert_close_with_two::<f64>(x, y);
        }
    }
}

#[test]
fn special_functions_have_the_special_values_of_c() {
    fn check<F: Float + Elementary>() {
        const INF: f64 = f64::INFINITY;
        const NAN: f64 = f64::NAN;
        let arguments = [0.0, -0.0, INF, -INF, NAN];
        let cases = [
            (F::erf as fn(F) -> F, [0.0, -0.0, 1.0, -1.0, NAN]),
            (F::erfc, [1.0, 1.0, 0.0, 2.0, NAN]),
            (F::gamma, [INF, -INF, INF, NAN, NAN]),
            (F::ln_gamma, [INF, INF, INF, INF, NAN]),
            (F::bessel_j0, [1.0, 1.0, 0.0, 0.0, NAN]),
            (F::bessel_j1, [0.0, -0.0, 0.0, -0.0, NAN]),
            (F::bessel_y0, [-INF, -INF, 0.0, NAN, NAN]),
            (F::bessel_y1, [-INF, -INF, 0.0, NAN, NAN]),
            (F::bessel_i0, [1.0, 1.0, INF, INF, NAN]),
            (F::bessel_i1, [0.0, -0.0, INF, -INF, NAN]),
            (F::bessel_k0, [INF, INF, 0.0, NAN, NAN]),
            (F::bessel_k1, [INF, INF, 0.0, NAN, NAN]),
        ];
        for (row, (function, expected)) in cases.into_iter().enumerate() {
            let found: [f64; 5] = arguments.map(|x| function(F::nearest(x)).into());
            assert_eq!(format!("{found:?}"), format!("{expected:?}"), "in row {row}");
        }
        for pole in [-1.0, -2.0, -171.0, -1e30].map(F::nearest) {
            assert!(pole.gamma().into().is_nan() && pole.ln_gamma().into() == INF, "at {}", pole.into());
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn results_that_the_type_can_hold_are_exact() {
    fn check<F: Float + Elementary>() {
        let of = F::nearest;
        let assert_is = |found: F, expected: f64| assert_eq!(found.into(), expected);
        for k in 1 - (F::BIAS + F::FRACTION) as i32..=F::BIAS as i32 {
            let power = libm::scalbn(1.0, k);
            assert_is(of(k.into()).exp2(), power);
            assert_is(of(2.0).powf(of(k.into())), power);
            assert_is(of(power).log2(), k.into());
            assert_is(of(power).log(of(4.0)), f64::from(k) / 2.0);
        }
        for k in 0..=if F::IS_F32 { 10 } else { 22 } {
            let power = 10u128.pow(k) as f64;
            assert_is(of(10.0).powf(of(k.into())), power);
            assert_is(of(power).log10(), k.into());
            assert_is(of(power).log(of(10.0)), k.into());
        }
        for n in 0..=if F::IS_F32 { 13 } else { 22 } {
            assert_is(of(f64::from(n + 1)).gamma(), (1..=n).map(f64::from).product());
        }
        for n in (1..256).map(f64::from) {
            assert_is(of(-n).powf(of(3.0)), -n * n * n);
            assert_is(of(n * n).powf(of(0.5)), n);
            assert_is(of(-n * n * n).cbrt(), -n);
            assert_is(of(3.0 * n).hypot(of(4.0 * n)), 5.0 * n);
        }
        let mut random = fastrand::Rng::with_seed(1);
        for x in (0..20_000).map(|_| F::from_word(random.u64(..))).filter(|&x| !x.into().is_nan()) {
            assert_is(x.powf(of(1.0)), x.into());
            assert_is(x.hypot(of(0.0)), x.abs().into());
        }
        for one in [of(0.0).exp(), of(0.0).cos(), of(0.0).cosh(), of(30.0).tanh(), -of(-50.0).exp_m1()] {
            assert_is(one, 1.0);
        }
        for zero in [of(1.0).ln(), of(1.0).acos(), of(1.0).acosh(), of(1.0).ln_gamma(), of(2.0).ln_gamma()] {
            assert_is(zero, 0.0);
        }
    }
    check::<f32>();
    check::<f64>();
}
