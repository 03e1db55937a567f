//! The functions of floats give the same bits on every device. The check `ulp` measures their errors in depth.

use crate::support::*;
use granum::math::{self, bessel_j0, bessel_j1, bessel_y0, bessel_y1, erf, erfc, gamma, ln_gamma};
use granum::{Result, prelude::*};

/// Ordinary pairs, pairs from the whole type, and all pairs of the values at which a formula changes its way.
fn arguments<T: Real>() -> Vec<[T; 2]> {
    let tiny = [0.0, 5e-324, 1e-300, 1e-45, 1e-35, 1e-5];
    let huge = [88.5, 103.0, 171.5, 709.5, 744.0, 1e4, 1e10, 3e38, 1e300, f64::MAX, f64::INFINITY, f64::NAN];
    let sizes = tiny.into_iter().chain([0.5, 1.0, 2.0, 3.0, 17.0]).chain(huge);
    let edges: Vec<f64> = sizes.flat_map(|size| [size, -size]).collect();
    let mut pairs: Vec<_> = edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y])).collect();
    let mut random = Random::new(4);
    let widest = if size_of::<T>() == 4 { 120.0 } else { 1000.0 };
    for scale in [1.0, 3.0, 30.0] {
        pairs.extend(table(200, |_| [(); 2].map(|()| scale * (2.0 * random.unit() - 1.0))));
    }
    pairs.extend(table(200, |_| [(); 2].map(|()| (widest * (2.0 * random.unit() - 1.0)).exp2())));
    pairs.into_iter().map(|pair| pair.map(T::of)).collect()
}

fn are_same<T: Real, const N: usize>(a: &[T; N], b: &[T; N]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.to_f64().to_bits() == b.to_f64().to_bits() || a.is_nan() && b.is_nan())
}

/// Outside a kernel, these are the functions of `std`.
#[granum::device]
#[rustfmt::skip]
fn elementary<T: Real>([x, y]: [T; 2]) -> [T; 26] {
    let (sine, cosine) = y.sin_cos();
    [
        x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.ln_1p(), x.log2(), x.log10(), x.log(y), x.powf(y), x.cbrt(), x.hypot(y),
        x.sin(), x.cos(), x.tan(), sine, cosine, x.asin(), x.acos(), x.atan(), x.atan2(y),
        x.sinh(), x.cosh(), x.tanh(), x.asinh(), x.acosh(), x.atanh(),
    ]
}

fn run_elementary<T: Real + Element>(q: &Queue, arguments: &[[T; 2]]) -> Result<Vec<[T; 26]>> {
    let operands = upload(q, "operands", arguments)?;
    Array::from_fn(q, "elementary", [arguments.len()], kernel!(|[i]: [usize; 1]| elementary(operands[i])))?.to_vec()
}

#[test]
fn the_methods_of_floats_give_the_same_bits_on_every_device() -> Result<()> {
    fn compare<T: Real + Element>() -> Result<()> {
        let arguments = arguments::<T>();
        let expected = run_elementary(&open("serial")?, &arguments)?;
        each_device(|q| {
            assert_agreement(&arguments, &run_elementary(q, &arguments)?, &expected, are_same);
            Ok(())
        });
        Ok(())
    }
    compare::<f32>()?;
    compare::<f64>()
}

/// For an `f32`, the functions of `std` in `f64` are as good as exact.
#[test]
#[cfg_attr(all(windows, target_env = "gnu"), ignore = "the functions of MinGW are too inexact to compare with")]
fn those_of_f32_err_by_less_than_one_ulp() {
    let is_near = |(&found, &exact): (&f32, &f64)| {
        let nearest = exact as f32;
        let other = if f64::from(nearest) < exact { nearest.next_up() } else { nearest.next_down() };
        are_same(&[found], &[nearest]) || f64::from(nearest) != exact && found == other
    };
    let arguments = arguments::<f32>();
    each_device(|q| {
        for (arguments, found) in arguments.iter().zip(run_elementary(q, &arguments)?) {
            let exact = elementary(arguments.map(f64::from));
            let wrong = found.iter().zip(&exact).position(|pair| !is_near(pair));
            assert!(wrong.is_none(), "function {wrong:?} at {arguments:?} gives {found:?}, not {exact:?}");
        }
        Ok(())
    });
}

#[granum::device]
#[rustfmt::skip]
fn special<T: Real>(x: T) -> [T; 12] {
    [
        erf(x), erfc(x), gamma(x), ln_gamma(x), bessel_j0(x), bessel_j1(x), bessel_y0(x), bessel_y1(x),
        math::bessel_i0(x), math::bessel_i1::<T>(x), granum::math::bessel_k0(x), math::bessel_k1(x),
    ]
}

#[test]
fn special_functions_give_the_bits_of_the_host_on_every_device() {
    fn compare<T: Real + Element>(q: &Queue) -> Result<()> {
        let arguments: Vec<T> = arguments().into_iter().map(|[_, y]| y).collect();
        let x = upload(q, "x", &arguments)?;
        let found = Array::from_fn(q, "special", [x.len()], kernel!(|[i]: [usize; 1]| special(x[i])))?.to_vec()?;
        assert_agreement(&arguments, &found, &table(x.len(), |i| special(arguments[i])), are_same);
        Ok(())
    }
    each_device(|q| compare::<f32>(q).and_then(|()| compare::<f64>(q)));
}

/// The values are from mpmath.
#[test]
fn each_name_has_its_function() {
    let expected = [
        0.9998993780778803,
        0.00010062192211963683,
        1.6083594219855457,
        0.47521466691493713,
        -0.16414142780851365,
        0.42597230295790234,
        0.44865872156913184,
        0.24601900149738395,
        3.995913107237656,
        3.155410138619003,
        0.04645490130876076,
        0.054318522758919845,
    ];
    for (found, expected) in special(2.75f64).into_iter().zip(expected) {
        assert!((found / expected - 1.0).abs() < 2e-15, "{found} is not {expected}");
    }
}

/// No vendor's function stands in for these, so a compiler that fuses must not spoil their formulas.
#[test]
fn special_functions_stay_accurate_under_fast_math() {
    fn compare<T: Real + Element>(q: &Queue, tolerance: f64) -> Result<()> {
        let arguments = [0.01, 0.7, 1.3, 2.75, 8.9, 25.3, 33.7, 160.1, -0.3, -4.5, -20.2, 0.0].map(T::of);
        let x = upload(q, "x", &arguments)?;
        let kernel = kernel! { fast_math |[i]: [usize; 1]| special(x[i]) };
        let found = Array::from_fn(q, "special", [x.len()], kernel)?.to_vec()?;
        let is_close = |(&a, &b): (&T, &T)| are_same(&[a], &[b]) || ((a - b) / b).abs().to_f64() < tolerance;
        for (x, found) in arguments.into_iter().zip(found) {
            assert!(found.iter().zip(&special(x)).all(is_close), "at {x}, {found:?} is not {:?}", special(x));
        }
        Ok(())
    }
    each_device(|q| compare::<f32>(q, 1e-6).and_then(|()| compare::<f64>(q, 4e-15)));
}

/// A GPU takes a short way to the reciprocals and roots inside these. A binade holds every case of rounding.
#[test]
fn reciprocals_and_roots_inside_functions_are_rounded_alike() {
    each_device(|q| {
        let x: Vec<_> = (0x3f00_0000..0x4000_0000).step_by(lasting(q, 3, 9973)).map(f32::from_bits).collect();
        let run = |q: &Queue| {
            let x = upload(q, "x", &x)?;
            let kernel = kernel!(|[i]: [usize; 1]| [x[i].atan(), x[i].acos(), x[i].acosh(), x[i].powf(77.0)]);
            Array::from_fn(q, "functions", [x.len()], kernel)?.to_vec()
        };
        assert_agreement(&x, &run(q)?, &run(&open("cpu")?)?, are_same);
        Ok(())
    });
}
