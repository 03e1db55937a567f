//! The methods of numbers.

use crate::language::DeviceType;
use crate::language::number::{Arithmetic, Primitive, with_integer_methods, with_real_methods};
use granum_ir::source::Fact;
use granum_macros::builtin_twin;

/// Declares twins, or defines them as the inherent methods.
macro_rules! twins {
    (declare { $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)* }) => {$(
        #[builtin_twin(Number)]
        fn $name(self $(, $argument: $ty)*) -> $result;
    )*};
    (define { $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)* }) => {$(
        #[builtin_twin(Number)]
        fn $name(self $(, $argument: $ty)*) -> $result {
            self.$name($($argument),*)
        }
    )*};
}

/// A trait of twins, and its `impl` for each type, whose `Other` is the integer of the opposite signedness.
macro_rules! twin_trait {
    ($name:ident for $($ty:ty $(: $other:ty)?),* => $methods:tt) => {
        pub trait $name: Sized {
            type Other;
            twins!(declare $methods);
        }
        $(impl $name for $ty {
            type Other = twin_trait!(@or_self $($other)?);
            twins!(define $methods);
        })*
    };
    (@or_self) => { Self };
    (@or_self $other:ty) => { $other };
}

with_integer_methods!(twin_trait IntegerTwins for u8, u16, u32, u64, usize, i8, i16, i32, i64, isize =>);
with_real_methods!(twin_trait RealTwins for f32, f64 =>);

twin_trait!(SignedTwins for i8: u8, i16: u16, i32: u32, i64: u64, isize: usize => {
    abs() -> Self;
    wrapping_abs() -> Self;
    unsigned_abs() -> <Self as SignedTwins>::Other;
    abs_diff(other: Self) -> <Self as SignedTwins>::Other;
    signum() -> Self;
    is_positive() -> bool;
    is_negative() -> bool;
});

twin_trait!(UnsignedTwins for u8: i8, u16: i16, u32: i32, u64: i64, usize: isize => {
    abs_diff(other: Self) -> Self;
    div_ceil(other: Self) -> Self;
    next_multiple_of(other: Self) -> Self;
    is_multiple_of(other: Self) -> bool;
    is_power_of_two() -> bool;
    next_power_of_two() -> Self;
    checked_add_signed(other: <Self as UnsignedTwins>::Other) -> Option<Self>;
    wrapping_add_signed(other: <Self as UnsignedTwins>::Other) -> Self;
});

/// A trait for the twins of `min`, `max` and `clamp`. A bare `T: Number` lacks the methods, so it must lack the twins.
macro_rules! order_twins {
    ($name:ident) => {
        pub trait $name: Arithmetic + PartialOrd {
            #[builtin_twin(Number)]
            fn min(self, other: Self) -> Self {
                self.portable_min(other)
            }

            #[builtin_twin(Number)]
            fn max(self, other: Self) -> Self {
                self.portable_max(other)
            }

            #[builtin_twin(Number)]
            fn clamp(self, min: Self, max: Self) -> Self {
                assert!(min <= max, "`clamp` needs min <= max");
                let raised = if self < min { min } else { self };
                if max < raised { max } else { raised }
            }
        }
    };
}

order_twins!(OrdTwins);
order_twins!(RealOrderTwins);

impl<T: Arithmetic + Ord> OrdTwins for T {}
impl RealOrderTwins for f32 {}
impl RealOrderTwins for f64 {}

pub trait ConversionTwins: Primitive {
    #[builtin_twin(Number, Fact::Type(Self::ty()))]
    fn from<S: Primitive>(value: S) -> Self
    where
        Self: From<S>,
    {
        Self::from(value)
    }

    #[builtin_twin(Number, Fact::Type(U::ty()))]
    fn into<U: Primitive + From<Self>>(self) -> U {
        U::from(self)
    }
}

impl<T: Primitive> ConversionTwins for T {}

pub trait BitsTwins: Primitive {
    type Bits: Primitive;

    #[builtin_twin(Number, Fact::Type(Self::Bits::ty()))]
    fn to_bits(self) -> Self::Bits {
        Self::Bits::from_word(self.to_word())
    }

    #[builtin_twin(Number, Fact::Type(Self::ty()))]
    fn from_bits(bits: Self::Bits) -> Self {
        Self::from_word(bits.to_word())
    }
}

impl BitsTwins for f32 {
    type Bits = u32;
}

impl BitsTwins for f64 {
    type Bits = u64;
}
