//! The formulas as ordinary functions of `f32` and `f64`.

use super::machine::Native;
use super::primitive::Float;
use super::value::Value;
use super::{
    angle, bessel, error_function, exponential, gamma, hyperbolic, logarithm, modified_bessel, power, trigonometric,
};

/// Has the functions of [`Elementary`], compiled with fused multiply-adds. They give the same bits, several times as
/// fast, because the baseline of x86-64 calls a library for each `mul_add`.
#[cfg(target_arch = "x86_64")]
pub struct Fused<F>(std::marker::PhantomData<F>);

#[inline(always)]
fn value<F: Float>(register: F) -> Value<Native, F> {
    Value { machine: Native, register }
}

#[inline(always)]
fn sin_cos<F: Float>(x: F) -> (F, F) {
    let (sine, cosine) = trigonometric::sin_cos(value(x));
    (sine.register, cosine.register)
}

macro_rules! functions {
    ($($module:ident::$name:ident($($other:ident)?),)*) => {
        /// The functions that `f32` and `f64` have in a kernel, with the special values of those in C.
        pub trait Elementary: Sized {
            $(fn $name(self $(, $other: Self)?) -> Self;)*
            fn sin_cos(self) -> (Self, Self);
        }

        functions!(for f32: $($module::$name($($other)?),)*);
        functions!(for f64: $($module::$name($($other)?),)*);
    };
    (for $float:ident: $($module:ident::$name:ident($($other:ident)?),)*) => {
        impl Elementary for $float {
            $(fn $name(self $(, $other: Self)?) -> Self {
                $module::$name(value(self) $(, value($other))?).register
            })*

            fn sin_cos(self) -> (Self, Self) {
                sin_cos(self)
            }
        }

        #[cfg(target_arch = "x86_64")]
        impl Fused<$float> {
            $(
                /// # Safety
                /// The processor has the feature `fma`.
                #[target_feature(enable = "fma")]
                pub fn $name(x: $float $(, $other: $float)?) -> $float {
                    $module::$name(value(x) $(, value($other))?).register
                }
            )*

            /// # Safety
            /// The processor has the feature `fma`.
            #[target_feature(enable = "fma")]
            pub fn sin_cos(x: $float) -> ($float, $float) {
                sin_cos(x)
            }
        }
    };
}

functions! {
    exponential::exp(), exponential::exp2(), exponential::exp_m1(),
    logarithm::ln(), logarithm::ln_1p(), logarithm::log2(), logarithm::log10(), logarithm::log(base),
    power::powf(exponent), power::cbrt(), power::hypot(other),
    trigonometric::sin(), trigonometric::cos(), trigonometric::tan(),
    angle::asin(), angle::acos(), angle::atan(), angle::atan2(other),
    hyperbolic::sinh(), hyperbolic::cosh(), hyperbolic::tanh(),
    hyperbolic::asinh(), hyperbolic::acosh(), hyperbolic::atanh(),
    error_function::erf(), error_function::erfc(), gamma::gamma(), gamma::ln_gamma(),
    bessel::bessel_j0(), bessel::bessel_j1(), bessel::bessel_y0(), bessel::bessel_y1(),
    modified_bessel::bessel_i0(), modified_bessel::bessel_i1(),
    modified_bessel::bessel_k0(), modified_bessel::bessel_k1(),
}
