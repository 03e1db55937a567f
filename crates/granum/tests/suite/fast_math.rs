//! `fast_math` may round otherwise, but every function keeps its domain and its sign.

use crate::support::*;
use granum::prelude::*;

/// Whether the two are both NaN, or have one sign and are close. Zeros and infinities must be equal.
fn is_alike(found: f64, expected: f64, least: f64) -> bool {
    let is_close = found == expected || (found - expected).abs() <= 1e-5 * expected.abs() + 2.0 * least;
    let has_class = (found == 0.0) == (expected == 0.0) && found.is_finite() == expected.is_finite();
    found.is_nan() && expected.is_nan() || is_close && has_class && found.signum() == expected.signum()
}

macro_rules! functions {
    ($test:ident, $float:ident, |$x:ident, $y:ident| [$($function:expr),*]) => {
        #[test]
        #[cfg_attr(all(windows, target_env = "gnu"), ignore = "the functions of MinGW are too inexact to compare with")]
        fn $test() {
            let subnormal = $float::MIN_POSITIVE / 256.0;
            let near_one = [1.0 - $float::EPSILON / 2.0, 1.0, 1.0 + $float::EPSILON];
            let angles = [std::$float::consts::FRAC_PI_2, std::$float::consts::PI, 1e7, 1e10, 1e20];
            let others = [0.0, subnormal, 1e-20, 0.5, 2.0, 3.0, 4.0, 95.0, $float::MAX / 1.5, $float::INFINITY, $float::NAN];
            let edges: Vec<$float> = [&near_one[..], &angles, &others].concat().into_iter().flat_map(|x| [x, -x]).collect();
            let pairs: Vec<_> = edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y))).collect();
            each_device(|q| {
                let operands = upload(q, "operands", &pairs)?;
                let kernel = kernel! { fast_math |[i]: [usize; 1]| {
                    let ($x, $y) = operands[i];
                    [$($function),*]
                }};
                let found = Array::from_fn(q, "found", [pairs.len()], kernel)?.to_vec()?;
                let least = f64::from($float::from_bits(1));
                for (&($x, $y), found) in pairs.iter().zip(found) {
                    for ((name, expected), found) in [$((stringify!($function), $function)),*].into_iter().zip(found) {
                        let is_right = is_alike(found.into(), expected.into(), least);
                        assert!(is_right, "{name} is {found:e}, not {expected:e}, for x = {:e} and y = {:e}", $x, $y);
                    }
                }
                Ok(())
            });
        }
    };
    ($($test:ident $float:ident),*) => {$(
        functions!($test, $float, |x, y| [
            x + y, x * y, x / y, x % y, x.recip(), x.sqrt(), 1.0 / x.sqrt(), 1.0 / x.mul_add(x, 0.01).sqrt(),
            1.0 / (x * x + 1e-40).sqrt(), x.cbrt(), x.hypot(y), x.powf(y), x.powf(2.0), x.powi(-3),
            x.exp(), x.exp2(), x.exp_m1(), x.ln(), x.log2(), x.log10(), x.ln_1p(), x.log(y),
            x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y), x.sinh(), x.cosh(), x.tanh(),
            x.floor(), x.ceil(), x.signum(), x.min(3.0), x as f64 as f32 as $float,
            u8::from(x < y) as $float, u8::from(x == y) as $float, u8::from((x / y).is_nan()) as $float,
            u8::from(x.is_finite()) as $float
        ]);
    )*};
}

functions!(functions_of_f32_keep_their_domain_and_sign f32, functions_of_f64_keep_their_domain_and_sign f64);
