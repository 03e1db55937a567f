//! Each function, with its bound and its correctly rounded reference from `pxfm`.

use crate::Float;
use granum::math::*;
use granum::prelude::*;
use pxfm::*;
use std::f64::consts::FRAC_2_PI;

/// Computes a function for each pair of arguments, in a kernel.
type Run<T> = fn(&Queue, &[[T; 2]]) -> granum::Result<Vec<T>>;

pub struct Function<T> {
    pub name: &'static str,
    pub run: Run<T>,
    pub exact: fn(f64, f64) -> f64,
    /// The most error, in ulp.
    pub bound: f64,
    /// Near a zero of the function, an error is measured in last places of this.
    pub floor: fn(f64) -> f64,
    pub has_two_arguments: bool,
    /// Whether it is one of `granum::math`, whose references are slow.
    pub is_special: bool,
}

macro_rules! function {
    ($name:literal, |$x:ident $(, $y:ident)?| $body:expr, $exact:expr) => {
        Function {
            name: $name,
            run: |q, arguments| {
                let pairs = Array::from_slice(q, "arguments", [arguments.len()], arguments)?;
                let kernel = kernel!(|[at]: [usize; 1]| {
                    let [$x, $($y,)? ..] = pairs[at];
                    $body
                });
                Array::from_fn(q, $name, [arguments.len()], kernel)?.to_vec()
            },
            exact: |x, y| {
                let [$x, $($y,)? ..] = [x, y];
                $exact
            },
            bound: 1.0,
            floor: |_| 0.0,
            has_two_arguments: !stringify!($($y)?).is_empty(),
            is_special: false,
        }
    };
}

impl<T> Function<T> {
    fn special(self, bound: f64) -> Self {
        Function { bound, is_special: true, ..self }
    }

    fn with_floor(self, floor: fn(f64) -> f64) -> Self {
        Function { floor, ..self }
    }
}

/// The height of the waves of a Bessel function, if `|x|` is beyond `start`.
fn waves(x: f64, start: f64) -> f64 {
    if x.abs() > start { (FRAC_2_PI / x.abs()).sqrt().max(f64::MIN_POSITIVE) } else { 0.0 }
}

/// `pxfm` overflows before the result does. That far out, the other terms of Stirling's formula are lost in rounding.
fn exact_ln_gamma(x: f64) -> f64 {
    if x > 1e300 { x * (f_log(x) - 1.0) } else { f_lgamma(x) }
}

pub fn all<T: Float>() -> [Function<T>; 37] {
    [
        function!("cbrt", |x| x.cbrt(), f_cbrt(x)),
        function!("hypot", |x, y| x.hypot(y), f_hypot(x, y)),
        function!("powf", |x, y| x.powf(y), f_pow(x, y)),
        Function { bound: 4.0, ..function!("powi(5)", |x| x.powi(5), f_pow(x, 5.0)) },
        function!("exp", |x| x.exp(), f_exp(x)),
        function!("exp2", |x| x.exp2(), f_exp2(x)),
        function!("exp_m1", |x| x.exp_m1(), f_expm1(x)),
        function!("ln", |x| x.ln(), f_log(x)),
        function!("ln_1p", |x| x.ln_1p(), f_log1p(x)),
        function!("log2", |x| x.log2(), f_log2(x)),
        function!("log10", |x| x.log10(), f_log10(x)),
        // Only these bases have a correctly rounded reference.
        function!(
            "log",
            |x, y| x.log(T::of(if y < T::ZERO { 0.5 } else { 10.0 })),
            if y < 0.0 { -f_log2(x) } else { f_log10(x) }
        ),
        function!("sin", |x| x.sin(), f_sin(x)),
        function!("cos", |x| x.cos(), f_cos(x)),
        function!("tan", |x| x.tan(), f_tan(x)),
        function!("asin", |x| x.asin(), f_asin(x)),
        function!("acos", |x| x.acos(), f_acos(x)),
        function!("atan", |x| x.atan(), f_atan(x)),
        function!("atan2", |x, y| x.atan2(y), f_atan2(x, y)),
        function!("sinh", |x| x.sinh(), f_sinh(x)),
        function!("cosh", |x| x.cosh(), f_cosh(x)),
        function!("tanh", |x| x.tanh(), f_tanh(x)),
        function!("asinh", |x| x.asinh(), f_asinh(x)),
        function!("acosh", |x| x.acosh(), f_acosh(x)),
        function!("atanh", |x| x.atanh(), f_atanh(x)),
        function!("erf", |x| erf(x), f_erf(x)).special(2.0),
        function!("erfc", |x| erfc(x), f_erfc(x)).special(3.0),
        function!("gamma", |x| gamma(x), f_tgamma(x)).special(4.0),
        function!("ln_gamma", |x| ln_gamma(x), exact_ln_gamma(x)).special(4.0).with_floor(|x| f64::from(x < 0.0)),
        function!("bessel_j0", |x| bessel_j0(x), f_j0(x)).special(4.0).with_floor(|x| waves(x, 2.0)),
        function!("bessel_j1", |x| bessel_j1(x), f_j1(x)).special(4.0).with_floor(|x| waves(x, 2.0)),
        function!("bessel_y0", |x| bessel_y0(x), f_y0(x)).special(4.0).with_floor(|x| waves(x, 0.5)),
        function!("bessel_y1", |x| bessel_y1(x), f_y1(x)).special(4.0).with_floor(|x| waves(x, 0.5)),
        function!("bessel_i0", |x| bessel_i0(x), f_i0(x)).special(5.0),
        function!("bessel_i1", |x| bessel_i1(x), f_i1(x)).special(5.0),
        function!("bessel_k0", |x| bessel_k0(x), f_k0(x)).special(5.0),
        function!("bessel_k1", |x| bessel_k1(x), f_k1(x)).special(5.0),
    ]
}
