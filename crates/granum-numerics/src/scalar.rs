//! The numbers in a matrix.

use granum::{Element, Number, Real, Reducer, Sum, device};
use num_complex::Complex;
use std::fmt::{Debug, Display};
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

/// `f32`, `f64`, or a [`Complex`] of either. Kernels can call its methods.
#[device]
pub trait Scalar:
    Element
    + Debug
    + Display
    + PartialEq
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + Send
    + Sync
    + 'static
{
    /// The type of its parts.
    type Real: Real + Scalar<Real = Self::Real>;
    /// Always [`Sum`].
    type Sum: Reducer<Self> + Copy + 'static;
    /// [`Sum`], for generic code, which cannot see that this adds every scalar.
    const SUM: Self::Sum;
    /// Whether it has an imaginary part.
    const IS_COMPLEX: bool;
    /// The distance from 1 to the next number.
    const ROUNDING: f64;

    /// A real type drops the imaginary part.
    fn from_parts(re: Self::Real, im: Self::Real) -> Self;
    /// The real part.
    fn re(self) -> Self::Real;
    /// The imaginary part.
    fn im(self) -> Self::Real;
    /// The complex conjugate.
    fn conjugate(self) -> Self;
    /// The absolute value.
    fn modulus(self) -> Self::Real;
    /// Its square, which may overflow sooner.
    fn modulus_squared(self) -> Self::Real;
    /// The product with a real number.
    fn scaled(self, factor: Self::Real) -> Self;

    /// The nearest number to a real one.
    fn from_f64(value: f64) -> Self {
        Self::from_parts(Self::Real::of(value), Self::Real::of(0.0))
    }

    /// Whether no part is infinite or NaN.
    fn has_finite_parts(self) -> bool {
        self.re().is_finite() & self.im().is_finite()
    }
}

macro_rules! scalars {
    ($($real:ident),*) => {$(
        #[device]
        impl Scalar for $real {
            type Real = $real;
            type Sum = Sum;
            const SUM: Sum = Sum;
            const IS_COMPLEX: bool = false;
            const ROUNDING: f64 = $real::EPSILON as f64;

            fn from_parts(re: $real, _: $real) -> $real {
                re
            }

            fn re(self) -> $real {
                self
            }

            fn im(self) -> $real {
                0.0
            }

            fn conjugate(self) -> $real {
                self
            }

            fn modulus(self) -> $real {
                self.abs()
            }

            fn modulus_squared(self) -> $real {
                self * self
            }

            fn scaled(self, factor: $real) -> $real {
                self * factor
            }
        }

        #[device]
        impl Scalar for Complex<$real> {
            type Real = $real;
            type Sum = Sum;
            const SUM: Sum = Sum;
            const IS_COMPLEX: bool = true;
            const ROUNDING: f64 = $real::EPSILON as f64;

            fn from_parts(re: $real, im: $real) -> Self {
                Complex { re, im }
            }

            fn re(self) -> $real {
                self.re
            }

            fn im(self) -> $real {
                self.im
            }

            fn conjugate(self) -> Self {
                self.conj()
            }

            fn modulus(self) -> $real {
                self.re.hypot(self.im)
            }

            fn modulus_squared(self) -> $real {
                self.norm_sqr()
            }

            fn scaled(self, factor: $real) -> Self {
                self.scale(factor)
            }
        }
    )*};
}

scalars!(f32, f64);
