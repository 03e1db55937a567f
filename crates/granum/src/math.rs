//! Special functions of `f32` and `f64`, which `std` lacks.
//!
//! Kernels, [device functions](macro@crate::device) and the host can all call them, and get the same bits on every
//! device. Errors are in ulp, the units of the result's last place. Infinities, NaN and poles are as in C.
//!
//! ```
//! # use granum::prelude::*;
//! use granum::math::erfc;
//!
//! # let q = Queue::auto()?;
//! let r = Array::from_slice(&q, "r", [2], &[0.5, 1.5])?;
//! let screened = Array::from_fn(&q, "screened", [2], kernel!(|[i]| erfc(r[i]) / r[i]))?;
//! assert_eq!(screened.to_vec()?, [erfc(0.5) / 0.5, erfc(1.5) / 1.5]);
//! # Ok::<(), granum::Error>(())
//! ```
//!
//! `erf` and `erfc` of an `f32` need no `f64`. The others compute in `f64` for both types, so a device must have that.

use crate::language::caller::Caller;
use crate::language::special::Function;
use crate::language::witness::{self, Call, Describe};
use crate::language::{Number, Real};
use granum_ir::source::{Intrinsic, Math, Receiver, UnaryOp};
use granum_macros::{builtin, device};

/// Defines each function and its twin.
macro_rules! functions {
    ($($(#[$attribute:meta])* fn $name:ident = $function:ident;)*) => {$(
        $(#[$attribute])*
        #[inline]
        pub fn $name<T: Real>(x: T) -> T {
            x.special_function(Function::$name)
        }

        #[doc(hidden)]
        #[allow(non_camel_case_types, reason = "importing the function must import its twin")]
        pub struct $name {}

        impl $name {
            pub const GRANUM_CALLEE: Self = Self {};

            #[inline(always)]
            pub fn twin<T: Real>(self, x: T, _: Caller, named: impl FnOnce(T) -> T) -> Call<T, impl Describe> {
                let named = witness::slot_of(&named);
                let def = || witness::intrinsic(Intrinsic::Unary(UnaryOp::Math(Math::$function)), Receiver::Value, []);
                Call($name(x), move || witness::function(named, $name::<T>, def()))
            }
        }
    )*};
}

functions! {
    /// The error function, within 2 ulp.
    fn erf = Erf;

    /// `1 - erf(x)`, within 3 ulp however small that is.
    fn erfc = Erfc;

    /// The gamma function, within 4 ulp. `gamma(n + 1)` is the factorial of `n`, exactly if the type can hold that.
    ///
    /// It is infinite at zero, with the sign of the zero, and NaN at the negative whole numbers.
    #[doc(alias = "tgamma")]
    fn gamma = Gamma;

    /// The logarithm of the size of [`gamma`](fn@gamma), within 4 ulp. It is infinite at the poles.
    ///
    /// Where `x` is negative and the result between -1 and 1, the error is up to 4 ulp of 1.
    #[doc(alias = "lgamma")]
    fn ln_gamma = LnGamma;

    /// The Bessel function of the first kind and order 0, within 4 ulp.
    ///
    /// Beyond ±2, where it has zeros, these are ulp of the height of its waves, `√(2 / π|x|)`.
    #[doc(alias = "cyl_bessel_j0")]
    fn bessel_j0 = BesselJ0;

    /// The Bessel function of the first kind and order 1, with the error of [`bessel_j0`](fn@bessel_j0).
    #[doc(alias = "cyl_bessel_j1")]
    fn bessel_j1 = BesselJ1;

    /// The Bessel function of the second kind and order 0, within 4 ulp. It is -∞ at zero, and NaN below.
    ///
    /// Beyond 1/2, where it has zeros, these are ulp of the height of its waves, `√(2 / πx)`.
    #[doc(alias = "cyl_bessel_y0")]
    fn bessel_y0 = BesselY0;

    /// The Bessel function of the second kind and order 1, with the domain and error of [`bessel_y0`](fn@bessel_y0).
    #[doc(alias = "cyl_bessel_y1")]
    fn bessel_y1 = BesselY1;

    /// The modified Bessel function of the first kind and order 0, within 5 ulp.
    #[doc(alias = "cyl_bessel_i0")]
    fn bessel_i0 = BesselI0;

    /// The modified Bessel function of the first kind and order 1, within 5 ulp.
    #[doc(alias = "cyl_bessel_i1")]
    fn bessel_i1 = BesselI1;

    /// The modified Bessel function of the second kind and order 0, within 5 ulp. It is ∞ at zero, and NaN below.
    #[doc(alias = "cyl_bessel_k0")]
    fn bessel_k0 = BesselK0;

    /// The modified Bessel function of the second kind and order 1, within 5 ulp. It is ∞ at zero, and NaN below.
    #[doc(alias = "cyl_bessel_k1")]
    fn bessel_k1 = BesselK1;
}

/// Gives `value`, and tells a [`Tape`](crate::Tape) that its derivative by each input is the slope beside it.
///
/// The tape does not look at how the value and the slopes were computed. With no inputs the value is a constant to it.
///
/// ```
/// use granum::math::with_derivative;
///
/// /// The root of `y³ + y = x`.
/// #[granum::device]
/// fn root(x: f64) -> f64 {
///     let mut y = 0.0;
///     for _ in 0..40 {
///         y -= (y * y * y + y - x) / (3.0 * y * y + 1.0);
///     }
///     with_derivative(y, [(x, 1.0 / (3.0 * y * y + 1.0))])
/// }
/// assert_eq!(root(2.0), 1.0);
/// ```
#[doc(alias("custom_jvp", "stop_gradient", "detach"))]
#[device]
pub fn with_derivative<T: Real, const K: usize>(value: T, slopes: [(T, T); K]) -> T {
    let mut linear = T::ZERO;
    for (input, slope) in slopes {
        linear += Derivative::carry(slope, T::ZERO) * input;
    }
    Derivative::carry(value, linear)
}

/// Gives `value`, and makes a [`Tape`](crate::Tape) refuse its derivative, if that is needed and the value or an input
/// varies. It is for a function whose derivative would be wrong, and should say in its documentation what to do instead.
#[device]
#[track_caller]
pub fn without_derivative<T: Real, const K: usize>(value: T, inputs: [T; K]) -> T {
    let mut sum = T::ZERO;
    for input in inputs {
        sum += input;
    }
    Derivative::refuse(value, sum)
}

pub(crate) struct Derivative;

impl Derivative {
    #[builtin(Carry)]
    pub(crate) fn carry<T: Number>(value: T, _other: T) -> T {
        value
    }

    #[builtin(Underived)]
    fn refuse<T: Number>(value: T, _other: T) -> T {
        value
    }
}
