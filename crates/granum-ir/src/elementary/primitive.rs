//! The types that formulas compute with, and Rust's own arithmetic on them.

use std::ops::{BitAnd, BitOr, BitXor, Div, Neg, Not, Shl, Shr};

#[derive(Clone, Copy)]
pub enum Type {
    Bool,
    U32,
    U64,
    F32,
    F64,
}

pub trait Primitive: Copy + PartialOrd {
    const TYPE: Type;

    /// Its bits, zero-extended.
    fn to_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

/// A float, or an integer whose arithmetic wraps.
pub trait Number: Primitive {
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
}

/// `bool`, `u32` and `u64`.
pub trait Logical: Primitive + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> {}

/// `u32` and `u64`.
pub trait Unsigned: Number + Logical + Not<Output = Self> + Shl<Output = Self> + Shr<Output = Self> {}

/// `f32` and `f64`. The constants are `f64` for both, as the literals in formulas are.
pub trait Float: Number + Neg<Output = Self> + Div<Output = Self> + Into<f64> {
    type Bits: Unsigned;
    const IS_F32: bool = size_of::<Self>() == 4;
    const WIDTH: u64 = 8 * size_of::<Self>() as u64;
    /// How many bits follow the binary point.
    const FRACTION: u64;
    /// The field of the exponent in 1.0.
    const BIAS: u64;
    const MIN_POSITIVE: f64;
    /// Below this, `x²` is less than half a last place of 1. So `x` alone is the sum of a series `x + c x³ + …`.
    const TINY: f64 = 1.0 / (1u64 << (Self::FRACTION / 2 + 1)) as f64;
    /// The least number whose last place is 1.
    const WHOLE: f64 = (1u64 << Self::FRACTION) as f64;
    /// Adding this rounds a small number to a whole one, and leaves that in the low bits of the sum.
    const ROUNDER: f64 = 1.5 * Self::WHOLE;

    #[inline(always)]
    fn bits_of(value: f64) -> u64 {
        Self::nearest(value).to_word()
    }

    #[inline(always)]
    fn power_of_two(exponent: u64) -> f64 {
        f64::from_bits((1023 + exponent) << 52)
    }

    fn nearest(value: f64) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn trunc(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
}

impl Primitive for bool {
    const TYPE: Type = Type::Bool;

    #[inline(always)]
    fn to_word(self) -> u64 {
        self.into()
    }

    #[inline(always)]
    fn from_word(word: u64) -> Self {
        word != 0
    }
}

impl Logical for bool {}

/// Implements each method on the left by the inherent one on the right.
macro_rules! forward {
    ($($method:ident($($operand:ident),*) => $inherent:path;)*) => {$(
        #[inline(always)]
        fn $method(self $(, $operand: Self)*) -> Self {
            $inherent(self $(, $operand)*)
        }
    )*};
}

macro_rules! primitives {
    ($float:ident $float_type:ident, $bits:ident $bits_type:ident) => {
        impl Primitive for $bits {
            const TYPE: Type = Type::$bits_type;

            #[inline(always)]
            fn to_word(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                word as $bits
            }
        }

        impl Number for $bits {
            forward! {
                add(other) => $bits::wrapping_add;
                sub(other) => $bits::wrapping_sub;
                mul(other) => $bits::wrapping_mul;
            }
        }

        impl Logical for $bits {}

        impl Unsigned for $bits {}

        impl Primitive for $float {
            const TYPE: Type = Type::$float_type;

            #[inline(always)]
            fn to_word(self) -> u64 {
                self.to_bits() as u64
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                $float::from_bits(word as $bits)
            }
        }

        impl Number for $float {
            forward! {
                add(other) => std::ops::Add::add;
                sub(other) => std::ops::Sub::sub;
                mul(other) => std::ops::Mul::mul;
            }
        }

        impl Float for $float {
            type Bits = $bits;
            const FRACTION: u64 = $float::MANTISSA_DIGITS as u64 - 1;
            const BIAS: u64 = $float::MAX_EXP as u64 - 1;
            const MIN_POSITIVE: f64 = $float::MIN_POSITIVE as f64;

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as $float
            }

            forward! {
                mul_add(factor, addend) => $float::mul_add;
                abs() => $float::abs;
                sqrt() => $float::sqrt;
                trunc() => $float::trunc;
                copysign(sign) => $float::copysign;
            }
        }
    };
}

primitives!(f32 F32, u32 U32);
primitives!(f64 F64, u64 U64);
