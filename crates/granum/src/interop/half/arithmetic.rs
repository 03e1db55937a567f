//! The operators and the methods of half floats. As in `half`, each computes in `f32` and rounds once more.
#![allow(clippy::wrong_self_convention, reason = "the names and the receivers are those of `half`")]

use crate::language::algebra::{assignments, enter, operators, shared};
use granum_ir::source::Catalogue;
use granum_macros::kernel_std;
use half::{bf16, f16};
use std::cmp::Ordering;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

const SIGN: u16 = 1 << 15;

macro_rules! binary {
    ($ty:ident: $($name:ident $method:ident $assigning:ident $assign:ident $operator:tt;)*) => {$(
        operators! {
            [] $name<$ty> for $ty {
                fn $method(a: Self, b: Self) -> Self { $ty::from_f32(a.to_f32() $operator b.to_f32()) }
            }
        }
        assignments! {
            [] $name $assigning<$ty> for $ty {
                fn $assign(a: &mut Self, b: Self) { *a = $ty::from_f32(a.to_f32() $operator b.to_f32()); }
            }
        }
    )*};
}

macro_rules! conversions {
    ($($from:ident => $to:ident, |$value:ident| $converted:expr;)*) => {$(
        #[kernel_std]
        impl From<$from> for $to {
            fn from($value: $from) -> Self {
                $converted
            }
        }
    )*};
}

macro_rules! arithmetic {
    ($($ty:ident $twins:ident $enter:ident),*) => {$(
        /// What is known wherever the type is.
        pub(super) fn $enter(catalogue: &mut Catalogue) {
            enter! { catalogue:
                Add Sub Mul Div Rem AddAssign SubAssign MulAssign DivAssign RemAssign Sum Product <$ty> for $ty;
                Add Sub Mul Div Rem AddAssign SubAssign MulAssign DivAssign RemAssign Sum Product <&$ty> for $ty;
                Neg PartialEq PartialOrd <$ty> for $ty;
                Add Sub Mul Div Rem <$ty> for &$ty;
                Add Sub Mul Div Rem Neg <&$ty> for &$ty;
                From <$ty> for f32;
                From <$ty> for f64;
                From <u8> for $ty;
                From <i8> for $ty;
            }
        }

        binary! { $ty:
            Add add AddAssign add_assign +;
            Sub sub SubAssign sub_assign -;
            Mul mul MulAssign mul_assign *;
            Div div DivAssign div_assign /;
            Rem rem RemAssign rem_assign %;
        }

        conversions! {
            $ty => f32, |value| value.to_f32();
            $ty => f64, |value| value.to_f64();
            u8 => $ty, |value| $ty::from_f32(value as f32);
            i8 => $ty, |value| $ty::from_f32(value as f32);
        }

        #[kernel_std]
        impl Neg for $ty {
            fn neg(self) -> Self {
                $ty::from_bits(self.to_bits() ^ SIGN)
            }
        }

        #[kernel_std]
        impl PartialEq for $ty {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        #[kernel_std]
        impl PartialOrd for $ty {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        #[kernel_std]
        impl Sum<$ty> for $ty {
            fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
                $ty::from_f32(items.fold(-0.0, |total: f32, item| total + item.to_f32()))
            }
        }

        #[kernel_std]
        impl Product<$ty> for $ty {
            fn product<I: Iterator<Item = Self>>(items: I) -> Self {
                $ty::from_f32(items.fold(1.0, |total: f32, item| total * item.to_f32()))
            }
        }

        shared!([] Neg Operator(Neg): $ty, $ty => &$ty, &$ty);
        shared!([] Sum Sum: $ty, $ty => $ty, &$ty);
        shared!([] Product Product: $ty, $ty => $ty, &$ty);

        #[kernel_std]
        impl $twins for $ty {
            fn is_nan(self) -> bool {
                self.to_bits() & !SIGN > $ty::INFINITY.to_bits()
            }

            fn is_infinite(self) -> bool {
                self.to_bits() & !SIGN == $ty::INFINITY.to_bits()
            }

            fn is_finite(self) -> bool {
                self.to_bits() & !SIGN < $ty::INFINITY.to_bits()
            }

            fn is_normal(self) -> bool {
                self.is_finite() && self.to_bits() & !SIGN >= $ty::MIN_POSITIVE.to_bits()
            }

            fn is_sign_positive(self) -> bool {
                self.to_bits() & SIGN == 0
            }

            fn is_sign_negative(self) -> bool {
                self.to_bits() & SIGN != 0
            }

            fn signum(self) -> Self {
                if self.is_nan() { self } else { $ty::ONE.copysign(self) }
            }

            fn copysign(self, sign: Self) -> Self {
                $ty::from_bits(self.to_bits() & !SIGN | sign.to_bits() & SIGN)
            }

            fn max(self, other: Self) -> Self {
                if self.is_nan() || other > self { other } else { self }
            }

            fn min(self, other: Self) -> Self {
                if self.is_nan() || other < self { other } else { self }
            }

            fn clamp(self, min: Self, max: Self) -> Self {
                assert!(min <= max);
                if self < min { min } else if self > max { max } else { self }
            }
        }
    )*};
}

arithmetic!(f16 HalfFloatTwins enter_half, bf16 BrainFloatTwins enter_brain);
