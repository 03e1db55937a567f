//! The scalars, and the traits that generic kernels use for them.

use super::makeup::Makeup;
use super::overload::Operand;
use super::sort_bits::SortBits;
use super::special::Special;
use super::standard::float::Floating;
use super::standard::intrinsic::cast_like_marked_granum_device;
use super::{DeviceType, Element};
use crate::language::nesting::Depth;
use granum_ir::ir::{Scalar, max_f32, max_f64, min_f32, min_f64};
use granum_ir::source::{BinaryOp, Type};
use granum_macros::kernel_std;
use std::fmt::{Debug, Display};
use std::ops::*;

/// A number or a `bool`.
pub trait Primitive: Element<Leaf = Self, Depth = Depth<0>, Owned = Self> + Operand {
    const SCALAR: Scalar;
    /// The bits, extended with zeroes.
    fn to_word(self) -> u64;
    /// Takes the low bits.
    fn from_word(word: u64) -> Self;
}

/// What reducers and atomics need of every number, with the same result on every device. A bound of `Number` brings
/// these methods into scope, so their names are ones that a user's trait is unlikely to have.
pub trait Arithmetic: Primitive {
    const LEAST: Self;
    const GREATEST: Self;
    const IS_FLOATING: bool = Self::SCALAR.is_float();
    fn wrapping_plus(self, other: Self) -> Self;
    fn wrapping_times(self, other: Self) -> Self;
    fn portable_min(self, other: Self) -> Self;
    fn portable_max(self, other: Self) -> Self;
}

#[kernel_std]
impl<T: Arithmetic> ArithmeticTwins for T {
    #[intrinsic(Binary(BinaryOp::Add))]
    fn wrapping_plus(self, other: Self) -> Self {
        self.wrapping_plus(other)
    }

    #[intrinsic(Binary(BinaryOp::Mul))]
    fn wrapping_times(self, other: Self) -> Self {
        self.wrapping_times(other)
    }

    #[intrinsic(Binary(BinaryOp::Min))]
    fn portable_min(self, other: Self) -> Self {
        self.portable_min(other)
    }

    #[intrinsic(Binary(BinaryOp::Max))]
    fn portable_max(self, other: Self) -> Self {
        self.portable_max(other)
    }
}

/// A built-in integer of up to 64 bits, `f32` or `f64`.
pub trait Number:
    Arithmetic
    + SortBits
    + Debug
    + Display
    + Default
    + Send
    + Sync
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
    + std::iter::Sum
    + std::iter::Product
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// `value as Self`, for literals in generic code.
    fn of(value: f64) -> Self;
    /// `self as f64`.
    fn to_f64(self) -> f64;

    // The twins are here so that they are in scope only where the methods are. Other traits have these names too.
    #[kernel_std]
    #[native(Self::of(value))]
    fn of(value: f64) -> Self {
        cast_like(value, Self::ZERO)
    }

    #[kernel_std]
    #[native(self.to_f64())]
    fn to_f64(self) -> f64 {
        cast_like(self, 0.0)
    }
}

/// Passes `$then` the methods that all integers have.
macro_rules! with_integer_methods {
    ($($then:ident)::+ $($before:tt)*) => {
        $($then)::+! { $($before)* {
            wrapping_add(other: Self) -> Self;
            wrapping_sub(other: Self) -> Self;
            wrapping_mul(other: Self) -> Self;
            wrapping_neg() -> Self;
            wrapping_shl(bits: u32) -> Self;
            wrapping_shr(bits: u32) -> Self;
            wrapping_pow(exponent: u32) -> Self;
            saturating_add(other: Self) -> Self;
            saturating_sub(other: Self) -> Self;
            saturating_mul(other: Self) -> Self;
            checked_add(other: Self) -> Option<Self>;
            checked_sub(other: Self) -> Option<Self>;
            checked_mul(other: Self) -> Option<Self>;
            checked_div(other: Self) -> Option<Self>;
            checked_rem(other: Self) -> Option<Self>;
            overflowing_add(other: Self) -> (Self, bool);
            overflowing_sub(other: Self) -> (Self, bool);
            overflowing_mul(other: Self) -> (Self, bool);
            div_euclid(other: Self) -> Self;
            rem_euclid(other: Self) -> Self;
            pow(exponent: u32) -> Self;
            isqrt() -> Self;
            ilog2() -> u32;
            count_ones() -> u32;
            count_zeros() -> u32;
            leading_zeros() -> u32;
            trailing_zeros() -> u32;
            rotate_left(bits: u32) -> Self;
            rotate_right(bits: u32) -> Self;
            reverse_bits() -> Self;
            swap_bytes() -> Self;
        }}
    };
}

/// Passes `$then` the methods that both floats have.
macro_rules! with_real_methods {
    ($($then:ident)::+ $($before:tt)*) => {
        $($then)::+! { $($before)* {
            abs() -> Self; signum() -> Self; copysign(sign: Self) -> Self; recip() -> Self;
            floor() -> Self; ceil() -> Self; round() -> Self; round_ties_even() -> Self; trunc() -> Self;
            fract() -> Self; div_euclid(other: Self) -> Self; rem_euclid(other: Self) -> Self;
            mul_add(factor: Self, addend: Self) -> Self; sqrt() -> Self;
            to_degrees() -> Self; to_radians() -> Self;
            is_nan() -> bool; is_finite() -> bool; is_infinite() -> bool;
            is_sign_positive() -> bool; is_sign_negative() -> bool;
            exp() -> Self; exp2() -> Self; exp_m1() -> Self;
            ln() -> Self; ln_1p() -> Self; log2() -> Self; log10() -> Self; log(base: Self) -> Self;
            powf(exponent: Self) -> Self; cbrt() -> Self; hypot(other: Self) -> Self;
            sin() -> Self; cos() -> Self; sin_cos() -> (Self, Self); tan() -> Self;
            asin() -> Self; acos() -> Self; atan() -> Self; atan2(other: Self) -> Self;
            sinh() -> Self; cosh() -> Self; tanh() -> Self;
            asinh() -> Self; acosh() -> Self; atanh() -> Self;
            powi(exponent: i32) -> Self;
            min(other: Self) -> Self; max(other: Self) -> Self; clamp(min: Self, max: Self) -> Self;
        }}
    };
}

/// Declares methods, or defines them as the inherent ones.
macro_rules! methods {
    (declare { $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)* }) => {$(
        #[doc = concat!("As `", stringify!($name), "` in `std`.")]
        fn $name(self $(, $argument: $ty)*) -> $result;
    )*};
    (define { $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)* }) => {$(
        #[inline(always)]
        #[track_caller]
        fn $name(self $(, $argument: $ty)*) -> $result {
            self.$name($($argument),*)
        }
    )*};
}

/// A built-in integer of up to 64 bits.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer",
    note = "use one of `u8` to `u64`, `i8` to `i64`, `usize` or `isize`"
)]
pub trait Integer:
    Number
    + Ord
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
{
    with_integer_methods!(methods declare);
}

/// `f32` or `f64`.
pub trait Real: Number + Floating + Special + Neg<Output = Self> {
    with_real_methods!(methods declare);
}

macro_rules! primitive {
    ($ty:ident $scalar:ident, |$value:ident| $to_word:expr, |$word:ident| $from_word:expr) => {
        impl Primitive for $ty {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline(always)]
            fn to_word(self) -> u64 {
                let $value = self;
                $to_word
            }

            #[inline(always)]
            fn from_word($word: u64) -> Self {
                $from_word
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: one scalar, encoded as its bits.
        unsafe impl DeviceType for $ty {
            type Flat = Self;
            type Owned = Self;
            const WORDS: usize = 1;

            #[inline(always)]
            fn flatten(&self) -> Self {
                *self
            }

            #[inline(always)]
            unsafe fn bind(flat: &mut Self) -> Self {
                *flat
            }

            fn ty() -> Type {
                Type::Scalar(Self::SCALAR)
            }

            #[inline]
            fn encode(&self, words: &mut [u64]) {
                words[0] = self.to_word();
            }

            #[inline]
            fn decode(words: &[u64]) -> Option<Self> {
                Some(Self::from_word(words[0]))
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: the element is this one scalar.
        unsafe impl Element for $ty {
            type Leaf = Self;
            type Depth = Depth<0>;
            const MAKEUP: Makeup = Makeup::of_scalar(Self::SCALAR, size_of::<Self>());
            // SAFETY: zero is a value of every scalar.
            const BLANK_ELEMENT: Self = unsafe { std::mem::zeroed() };

            #[inline(always)]
            fn scalars(at: usize, visit: &mut impl FnMut(usize, Scalar)) {
                visit(at, Self::SCALAR);
            }
        }

        impl Operand for $ty {}
    };
}

macro_rules! number {
    ($ty:ident, $least:ident..=$greatest:ident, $($method:ident = $function:path),*) => {
        impl Arithmetic for $ty {
            const LEAST: Self = Self::$least;
            const GREATEST: Self = Self::$greatest;
            $(
                #[inline(always)]
                fn $method(self, other: Self) -> Self {
                    $function(self, other)
                }
            )*
        }

        impl Number for $ty {
            const ZERO: Self = 0 as $ty;
            const ONE: Self = 1 as $ty;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $ty
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ident $scalar:ident),*) => {$(
        primitive!($ty $scalar, |value| value as u64 & Self::SCALAR.mask(), |word| word as $ty);
        number!($ty, MIN..=MAX, wrapping_plus = $ty::wrapping_add, wrapping_times = $ty::wrapping_mul, portable_min = Ord::min, portable_max = Ord::max);
        impl Integer for $ty {
            with_integer_methods!(methods define);
        }
    )*};
}

macro_rules! reals {
    ($($ty:ident $scalar:ident $min:ident $max:ident),*) => {$(
        primitive!($ty $scalar, |value| value.to_bits() as u64, |word| $ty::from_bits(word as _));
        number!($ty, NEG_INFINITY..=INFINITY, wrapping_plus = Add::add, wrapping_times = Mul::mul, portable_min = $min, portable_max = $max);
        impl Real for $ty {
            with_real_methods!(methods define);
        }
    )*};
}

primitive!(bool Bool, |value| value.into(), |word| word & 1 == 1);
integers!(u8 U8, u16 U16, u32 U32, u64 U64, usize U64, i8 I8, i16 I16, i32 I32, i64 I64, isize I64);
reals!(f32 F32 min_f32 max_f32, f64 F64 min_f64 max_f64);
