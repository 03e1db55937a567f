//! `Complex` of the crate `num-complex`, as an element with its arithmetic in kernels.
//!
//! The CPU runs that crate's operators, so the descriptions here round in the same order.

#![allow(dead_code, clippy::wrong_self_convention, reason = "only the twins are used, with that crate's signatures")]

use crate::language::caller::Caller;
use crate::language::device_type::record;
use crate::language::makeup::Makeup;
use crate::language::nesting::Depth;
use crate::language::overload::{self, Overloaded, identity, op};
use crate::language::witness::{describer, slot};
use crate::language::{DeviceType, Element, Number, Real};
use crate::reducer::exact::{EachExact, ExactSum, each_exact};
use crate::reducer::{Product, Reducer, Sum, is_f32};
use granum_ir::ir::Scalar;
use granum_ir::source::{Catalogue, Class, Method, Type, tree::Operator};
use granum_macros::{device, kernel_std};
use num_complex::Complex;
use std::mem::offset_of;

// SAFETY: the two parts are described and encoded in order.
unsafe impl<T: Number> DeviceType for Complex<T> {
    type Flat = Self;
    type Owned = Self;
    const WORDS: usize = 2;

    #[inline(always)]
    fn flatten(&self) -> Self {
        *self
    }

    #[inline(always)]
    unsafe fn bind(flat: &mut Self) -> Self {
        *flat
    }

    fn ty() -> Type {
        record(
            || Class::deriving(identity::<Self>()),
            [("re", offset_of!(Self, re), T::ty()), ("im", offset_of!(Self, im), T::ty())],
        )
    }

    fn encode(&self, words: &mut [u64]) {
        [self.re, self.im].encode(words);
    }

    fn decode(words: &[u64]) -> Option<Self> {
        DeviceType::decode(words).map(|[re, im]: [T; 2]| Complex { re, im })
    }
}

// SAFETY: it is `repr(C)`, with two numbers.
unsafe impl<T: Number> Element for Complex<T> {
    type Leaf = Self;
    type Depth = Depth<0>;
    const MAKEUP: Makeup = Makeup::of_numbers(size_of::<Self>());
    const BLANK_ELEMENT: Self = Complex { re: T::BLANK_ELEMENT, im: T::BLANK_ELEMENT };

    #[inline(always)]
    fn scalars(at: usize, visit: &mut impl FnMut(usize, Scalar)) {
        <[T; 2]>::scalars(at, visit);
    }
}

/// The four operations between a left and a right operand, of which at least one is complex.
#[device]
trait Rules<T: Number, Right> {
    fn sum_with(self, right: Right) -> Complex<T>;
    fn less(self, right: Right) -> Complex<T>;
    fn product_with(self, right: Right) -> Complex<T>;
    fn over(self, right: Right) -> Complex<T>;
}

#[device]
impl<T: Number> Rules<T, Self> for Complex<T> {
    fn sum_with(self, right: Self) -> Self {
        Complex { re: self.re + right.re, im: self.im + right.im }
    }

    fn less(self, right: Self) -> Self {
        Complex { re: self.re - right.re, im: self.im - right.im }
    }

    fn product_with(self, right: Self) -> Self {
        Complex { re: self.re * right.re - self.im * right.im, im: self.re * right.im + self.im * right.re }
    }

    fn over(self, right: Self) -> Self {
        let re = self.re * right.re + self.im * right.im;
        let im = self.im * right.re - self.re * right.im;
        Complex { re, im }.unscale(right.norm_sqr())
    }
}

#[device]
impl<T: Number> Rules<T, T> for Complex<T> {
    fn sum_with(self, right: T) -> Self {
        Complex { re: self.re + right, im: self.im }
    }

    fn less(self, right: T) -> Self {
        Complex { re: self.re - right, im: self.im }
    }

    fn product_with(self, right: T) -> Self {
        self.scale(right)
    }

    fn over(self, right: T) -> Self {
        self.unscale(right)
    }
}

#[device]
impl<T: Number> Rules<T, Complex<T>> for T {
    fn sum_with(self, right: Complex<T>) -> Complex<T> {
        Complex { re: self + right.re, im: right.im }
    }

    fn less(self, right: Complex<T>) -> Complex<T> {
        Complex { re: self - right.re, im: T::ZERO - right.im }
    }

    fn product_with(self, right: Complex<T>) -> Complex<T> {
        right.scale(self)
    }

    fn over(self, right: Complex<T>) -> Complex<T> {
        let quotient = right.scale(self).unscale(right.norm_sqr());
        Complex { re: quotient.re, im: T::ZERO - quotient.im }
    }
}

/// The description of a function, from its twin and the types of its arguments.
macro_rules! overload {
    ($method:expr, $right:ty: $twin:path, $($operand:ty),*) => {
        fn enter(catalogue: &mut Catalogue) {
            overload::add::<Self, $right>(catalogue, $method, describer(|| $twin($(slot::<$operand>().get(),)* Caller::Kernel)));
        }
    };
}

macro_rules! operators {
    ($($op:ident $assign:ident $rule:ident $twin:ident;)*) => {$(
        operators!(@binary $op $twin: Complex<T>, Complex<T>; Complex<T>, T; T, Complex<T>);

        const _: () = {
            #[device]
            trait Assign<T: Number, Right>: Rules<T, Right> {
                fn assign(&mut self, right: Right);
            }

            #[device]
            impl<T: Number, Right> Assign<T, Right> for Complex<T>
            where
                Self: Rules<T, Right>,
            {
                fn assign(&mut self, right: Right) {
                    *self = <Self as Rules<T, Right>>::$rule(*self, right);
                }
            }

            impl<T: Number> Overloaded<op::$assign, Complex<T>> for Complex<T> {
                overload!(Method::Assign(Operator::$op), Self: Assign::<T, Self>::assign_marked_granum_device, &mut Self, Self);
            }

            impl<T: Number> Overloaded<op::$assign, T> for Complex<T> {
                overload!(Method::Assign(Operator::$op), T: Assign::<T, T>::assign_marked_granum_device, &mut Self, T);
            }
        };
    )*};
    (@binary $op:ident $twin:ident: $($left:ty, $right:ty);*) => {$(
        impl<T: Number> Overloaded<op::$op, $right> for $left {
            overload!(Method::Operator(Operator::$op), $right: Rules::<T, $right>::$twin, $left, $right);
        }
    )*};
}

operators! {
    Add AddAssign sum_with sum_with_marked_granum_device;
    Sub SubAssign less less_marked_granum_device;
    Mul MulAssign product_with product_with_marked_granum_device;
    Div DivAssign over over_marked_granum_device;
}

#[device]
trait Negate {
    fn negated(self) -> Self;
}

#[device]
impl<T: Number + std::ops::Neg<Output = T>> Negate for Complex<T> {
    fn negated(self) -> Self {
        Complex { re: -self.re, im: -self.im }
    }
}

impl<T: Number + std::ops::Neg<Output = T>> Overloaded<op::Neg, Self> for Complex<T> {
    overload!(Method::Operator(Operator::Neg), Self: Negate::negated_marked_granum_device, Self);
}

#[device]
impl<T: Real> Reducer<Complex<T>> for Sum {
    const ROUNDS_F32: bool = is_f32::<T>();
    const ADDS_AT: fn(usize) -> bool = |_| true;

    fn identity(&self) -> Complex<T> {
        Complex { re: T::ZERO, im: T::ZERO }
    }

    fn join(&self, a: Complex<T>, b: Complex<T>) -> Complex<T> {
        a.sum_with(b)
    }
}

#[device]
impl<T: Real> Reducer<Complex<T>> for ExactSum
where
    ExactSum: Reducer<T>,
{
    const ROUNDS_F32: bool = false;
    const EXACT: Option<EachExact<Complex<T>>> =
        Some(|Complex { re, im }, visit| [re, im].into_iter().for_each(|part| each_exact::<T, Self>(part, visit)));

    fn identity(&self) -> Complex<T> {
        Complex { re: T::ZERO, im: T::ZERO }
    }

    fn join(&self, a: Complex<T>, b: Complex<T>) -> Complex<T> {
        a.sum_with(b)
    }
}

#[device]
impl<T: Real> Reducer<Complex<T>> for Product {
    const ROUNDS_F32: bool = is_f32::<T>();

    fn identity(&self) -> Complex<T> {
        Complex { re: T::ONE, im: T::ZERO }
    }

    fn join(&self, a: Complex<T>, b: Complex<T>) -> Complex<T> {
        a.product_with(b)
    }
}

#[kernel_std(portable)]
impl<T: Number> ComplexTwins<T> for Complex<T> {
    fn new(re: T, im: T) -> Self {
        Complex { re, im }
    }

    fn i() -> Self {
        Complex { re: T::ZERO, im: T::ONE }
    }

    fn norm_sqr(&self) -> T {
        self.re * self.re + self.im * self.im
    }

    fn scale(&self, factor: T) -> Self {
        Complex { re: self.re * factor, im: self.im * factor }
    }

    fn unscale(&self, divisor: T) -> Self {
        Complex { re: self.re / divisor, im: self.im / divisor }
    }
}

#[kernel_std(portable)]
impl<T: Real> ComplexFloatTwins<T> for Complex<T> {
    fn conj(&self) -> Self {
        Complex { re: self.re, im: -self.im }
    }

    fn inv(&self) -> Self {
        self.conj().unscale(self.norm_sqr())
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

    fn is_nan(self) -> bool {
        self.re.is_nan() || self.im.is_nan()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    fn ln(self) -> Self {
        Complex { re: self.norm().ln(), im: self.arg() }
    }

    fn exp(self) -> Self {
        let radius = self.re.exp();
        let has_angle = self.im.is_finite();
        // The polar form would multiply zero by infinity or NaN in these cases.
        match (self.re.is_infinite(), has_angle) {
            (true, false) => Complex { re: radius, im: if radius == T::ZERO { radius } else { self.im * T::ZERO } },
            _ if self.im == T::ZERO && !self.re.is_finite() => Complex { re: radius, im: self.im },
            _ => Self::from_polar(radius, self.im),
        }
    }

    fn sqrt(self) -> Self {
        let half = T::of(0.5);
        let root = self.re.abs().sqrt();
        // On the axes the result needs no angle, and the sign of a zero picks the side of the cut.
        let (re, im) = match (self.re == T::ZERO, self.im == T::ZERO) {
            (_, true) if self.re.is_sign_positive() => (root, T::ZERO),
            (_, true) => (T::ZERO, root),
            (true, false) => ((half * self.im.abs()).sqrt(), (half * self.im.abs()).sqrt()),
            (false, false) => return Self::from_polar(self.norm().sqrt(), half * self.arg()),
        };
        Complex { re, im: im.copysign(self.im) }
    }
}
