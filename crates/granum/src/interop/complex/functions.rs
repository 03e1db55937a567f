//! The methods of `Complex`.
//!
//! They take the steps of `num-complex`, so that they agree with it at zeroes, infinities and cuts. Those that need an
//! elementary function run the same body natively, and so have the same bits on every device.
#![allow(clippy::wrong_self_convention, reason = "the names and the receivers are those of `num-complex`")]

use crate::language::standard::float::{BuiltIn, Floating, float_like_marked_granum_device};
use crate::language::standard::intrinsic::*;
use crate::language::witness::types;
use granum_macros::kernel_std;
use num_complex::Complex;
use num_traits::Num;
use std::f64::consts::{LN_2, LN_10};
use std::ops::Neg;

/// The traits of twins, which every body imports.
pub mod twins {
    pub use super::{ComplexArithmeticTwins as _, ComplexFloatTwins as _, ComplexSignedTwins as _};
    pub use super::{ComplexTwins as _, MoreComplexFloatTwins as _};
}

/// Lowering refuses this for a type that is not a built-in number.
#[kernel_std]
#[intrinsic(Zero, types::<T, T>())]
fn zero<T>() -> T {}

#[kernel_std]
fn one<T>() -> T {
    recast(cast_like(1u8, recast::<T, u8>(zero())))
}

/// A constant with the type of `like`.
#[kernel_std]
#[portable]
fn complex_like<T: Floating>(re: f64, im: f64, like: Complex<T>) -> Complex<T> {
    Complex { re: float_like(re, like.re), im: float_like(im, like.re) }
}

#[kernel_std]
#[portable]
fn is_zero<T: Floating>(value: T) -> bool {
    value == float_like(0.0, value)
}

/// `value`, to which a tape gives this slope by `z`.
#[kernel_std]
#[portable]
fn with_slope<T: Floating + Num>(value: Complex<T>, z: Complex<T>, slope: Complex<T>) -> Complex<T> {
    let zero = float_like(0.0, z.re);
    let linear = Complex { re: carry(slope.re, zero), im: carry(slope.im, zero) } * z;
    Complex { re: carry(value.re, linear.re), im: carry(value.im, linear.im) }
}

/// The formulas for the axes do not show how a root changes beside those.
#[kernel_std]
#[portable]
fn as_root<T: Floating + Num>(root: Complex<T>, z: Complex<T>, degree: f64) -> Complex<T> {
    if !is_differentiated() {
        return root;
    }
    let is_origin = is_zero(z.re) && is_zero(z.im);
    with_slope(root, z, if is_origin { z } else { root.fdiv(z.scale(float_like(degree, z.re))) })
}

/// `z` to a power that is zero.
#[kernel_std]
#[portable]
fn zeroth_power<T: Floating + Num>(z: Complex<T>, exponent: Complex<T>) -> Complex<T> {
    let one = complex_like(1.0, 0.0, z);
    if is_differentiated() { with_slope(one, exponent, z.ln()) } else { one }
}

#[kernel_std]
#[portable]
fn square_root<T: Floating + Num>(z: Complex<T>) -> Complex<T> {
    let zero = float_like(0.0, z.re);
    let half = float_like(0.5, z.re);
    // On the axes the result needs no angle, and the sign of a zero picks the side of the cut.
    let (re, im) = match (is_zero(z.re), is_zero(z.im)) {
        (_, true) if z.re.is_sign_positive() => (z.re.sqrt(), zero),
        (_, true) => (zero, (-z.re).sqrt()),
        (true, false) => {
            let root = (half * z.im.abs()).sqrt();
            (root, root)
        }
        (false, false) => return Complex::from_polar(z.norm().sqrt(), half * z.arg()),
    };
    Complex { re, im: im.copysign(z.im) }
}

#[kernel_std]
#[portable]
fn cube_root<T: Floating + Num>(z: Complex<T>) -> Complex<T> {
    let half = float_like(0.5, z.re);
    let three = float_like(3.0, z.re);
    // The axes are treated as in `square_root`.
    let (re, im) = match (is_zero(z.re), is_zero(z.im)) {
        (false, false) => return Complex::from_polar(z.norm().cbrt(), z.arg() / three),
        (_, is_real) => {
            let root = if is_real { z.re } else { z.im }.abs().cbrt();
            match is_real {
                true if z.re.is_sign_positive() => (root, z.im),
                true => (half * root, three.sqrt() * (half * root)),
                false => (three.sqrt() * (half * root), half * root),
            }
        }
    };
    Complex { re, im: im.copysign(z.im) }
}

#[kernel_std]
impl<T> ComplexTwins<T> for Complex<T> {
    fn new(re: T, im: T) -> Self {
        Complex { re, im }
    }
}

#[kernel_std]
impl<T: Num + Copy> ComplexArithmeticTwins<T> for Complex<T> {
    fn i() -> Self {
        Complex { re: zero(), im: one() }
    }

    #[inherit_overflow_checks]
    fn norm_sqr(&self) -> T {
        self.re * self.re + self.im * self.im
    }

    #[inherit_overflow_checks]
    fn scale(&self, factor: T) -> Self {
        Complex { re: self.re * factor, im: self.im * factor }
    }

    fn unscale(&self, divisor: T) -> Self {
        Complex { re: self.re / divisor, im: self.im / divisor }
    }

    // The first factor is not multiplied by one, which would turn an infinite part into NaN.
    fn powu(&self, exponent: u32) -> Self {
        if exponent == 0 {
            return Complex { re: one(), im: zero() };
        }
        let lowest = exponent.trailing_zeros();
        let mut square = *self;
        for _ in 0..lowest {
            square = square * square;
        }
        let mut power = square;
        for bit in lowest + 1..u32::BITS - exponent.leading_zeros() {
            square = square * square;
            if (exponent >> bit) & 1 == 1 {
                power = power * square;
            }
        }
        power
    }
}

#[kernel_std]
impl<T: Num + Copy + Neg<Output = T>> ComplexSignedTwins<T> for Complex<T> {
    #[inherit_overflow_checks]
    fn conj(&self) -> Self {
        Complex { re: self.re, im: -self.im }
    }

    fn inv(&self) -> Self {
        self.conj().unscale(self.norm_sqr())
    }

    fn powi(&self, exponent: i32) -> Self {
        let base = if exponent < 0 { self.inv() } else { *self };
        base.powu(exponent.unsigned_abs())
    }
}

#[kernel_std(portable)]
impl<T: BuiltIn> MoreComplexFloatTwins<T> for Complex<T> {
    fn is_normal(self) -> bool {
        self.re.is_normal() && self.im.is_normal()
    }
}

#[kernel_std(portable)]
impl<T: Floating + Num> ComplexFloatTwins<T> for Complex<T> {
    fn is_nan(self) -> bool {
        self.re.is_nan() || self.im.is_nan()
    }

    fn is_infinite(self) -> bool {
        !self.is_nan() && (self.re.is_infinite() || self.im.is_infinite())
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    fn cis(angle: T) -> Self {
        Complex { re: angle.cos(), im: angle.sin() }
    }

    fn from_polar(radius: T, angle: T) -> Self {
        Self::cis(angle).scale(radius)
    }

    fn finv(self) -> Self {
        let norm = self.norm();
        self.conj().unscale(norm).unscale(norm)
    }

    fn fdiv(self, divisor: Self) -> Self {
        self * divisor.finv()
    }

    fn exp(self) -> Self {
        let radius = self.re.exp();
        // The polar form would multiply zero by infinity or NaN in the first three cases.
        match (self.re.is_infinite(), self.im.is_finite()) {
            (true, false) if is_zero(radius) => Complex { re: radius, im: radius },
            (true, false) => Complex { re: radius, im: float_like(f64::NAN, radius) },
            _ if is_zero(self.im) && !radius.is_finite() && !self.re.is_finite() => self,
            _ => Self::from_polar(radius, self.im),
        }
    }

    fn exp2(self) -> Self {
        Self::from_polar(self.re.exp2(), self.im * float_like(LN_2, self.im))
    }

    fn expf(self, base: T) -> Self {
        Self::from_polar(base.powf(self.re), self.im * base.ln())
    }

    fn ln(self) -> Self {
        Complex { re: self.norm().ln(), im: self.arg() }
    }

    fn log(self, base: T) -> Self {
        Complex { re: self.norm().log(base), im: self.arg() / base.ln() }
    }

    fn log2(self) -> Self {
        self.ln().unscale(float_like(LN_2, self.re))
    }

    fn log10(self) -> Self {
        self.ln().unscale(float_like(LN_10, self.re))
    }

    fn powf(self, exponent: T) -> Self {
        if is_zero(exponent) {
            return zeroth_power(self, Complex { re: exponent, im: float_like(0.0, exponent) });
        }
        Self::from_polar(self.norm().powf(exponent), self.arg() * exponent)
    }

    fn powc(self, exponent: Self) -> Self {
        if is_zero(exponent.re) && is_zero(exponent.im) {
            return zeroth_power(self, exponent);
        }
        (exponent * self.ln()).exp()
    }

    fn sqrt(self) -> Self {
        as_root(square_root(self), self, 2.0)
    }

    fn cbrt(self) -> Self {
        as_root(cube_root(self), self, 3.0)
    }

    fn sin(self) -> Self {
        Complex { re: self.re.sin() * self.im.cosh(), im: self.re.cos() * self.im.sinh() }
    }

    fn cos(self) -> Self {
        Complex { re: self.re.cos() * self.im.cosh(), im: -self.re.sin() * self.im.sinh() }
    }

    fn tan(self) -> Self {
        let Complex { re, im } = self + self;
        Complex { re: re.sin(), im: im.sinh() }.unscale(re.cos() + im.cosh())
    }

    fn sinh(self) -> Self {
        Complex { re: self.re.sinh() * self.im.cos(), im: self.re.cosh() * self.im.sin() }
    }

    fn cosh(self) -> Self {
        Complex { re: self.re.cosh() * self.im.cos(), im: self.re.sinh() * self.im.sin() }
    }

    fn tanh(self) -> Self {
        let Complex { re, im } = self + self;
        Complex { re: re.sinh(), im: im.sin() }.unscale(re.cosh() + im.cos())
    }

    // The inverses multiply by complex constants in full, since the zero parts of those decide the signs of zeroes.
    fn asin(self) -> Self {
        let i = complex_like(0.0, 1.0, self);
        let cosine = (complex_like(1.0, 0.0, self) - self * self).sqrt();
        -i * (cosine + i * self).ln()
    }

    fn acos(self) -> Self {
        let i = complex_like(0.0, 1.0, self);
        let sine = (complex_like(1.0, 0.0, self) - self * self).sqrt();
        -i * (i * sine + self).ln()
    }

    fn atan(self) -> Self {
        let i = complex_like(0.0, 1.0, self);
        let one = complex_like(1.0, 0.0, self);
        if is_zero(self.re) && self.im.abs() == one.re {
            return Complex { re: one.im, im: self.im / one.im };
        }
        ((one + i * self).ln() - (one - i * self).ln()) / (i + i)
    }

    fn asinh(self) -> Self {
        (self + (complex_like(1.0, 0.0, self) + self * self).sqrt()).ln()
    }

    fn acosh(self) -> Self {
        let one = complex_like(1.0, 0.0, self);
        let two = one + one;
        two * (((self + one) / two).sqrt() + ((self - one) / two).sqrt()).ln()
    }

    fn atanh(self) -> Self {
        let one = complex_like(1.0, 0.0, self);
        if is_zero(self.im) && self.re.abs() == one.re {
            return Complex { re: self.re / one.im, im: one.im };
        }
        ((one + self).ln() - (one - self).ln()) / (one + one)
    }
}
