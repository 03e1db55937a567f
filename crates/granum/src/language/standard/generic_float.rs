//! What `num_traits::Float` has besides the methods of `Floating`.
//!
//! A user's trait may well have a `zero` or an `is_zero` for `f64`, and two twins of one name in scope are ambiguous.
//! So no body imports these by default. The macros import a module here only for a call that may need it, and without
//! the feature each is empty.

use crate::language::caller::Caller;
use crate::language::method::{ByValue, Method, OfType};
use crate::language::witness::{Call, Describe, builtin_def};
use granum_ir::source::{self, Intrinsic};

/// The macros confirm that a path through a trait of one of these names goes through this one.
#[cfg(feature = "num-traits-0_2")]
pub use num_traits::{Float, FloatConst, NumCast, One, Zero};

/// The twin for `T::from(x)`, where that may be `NumCast::from` and so need not return a `T`. It is called by its path.
pub trait CastTwins: Sized {
    #[inline(always)]
    fn from_marked_granum_device<Source, R, F: FnOnce(Source) -> R>(
        value: Source,
        _: Caller,
        named: F,
    ) -> Call<R, Method<impl Describe, OfType, ByValue, Self>> {
        Call(named(value), Method::new(|| builtin_def::<F, F>(Intrinsic::Overloaded(source::Method::Call))))
    }
}

impl<T> CastTwins for T {}

/// Declares a module and a trait for each method that takes `&self`, under the name of that.
macro_rules! methods {
    ($($owner:ident::$name:ident($value:ident) -> $result:ty $body:block)*) => {$(
        #[allow(clippy::wrong_self_convention, reason = "the receivers are those of `num-traits`")]
        pub mod $name {
            #[cfg(feature = "num-traits-0_2")]
            use super::lookup::*;
            // With this in scope, the witness's call is ambiguous if Rust would call the method of another trait.
            #[cfg(feature = "num-traits-0_2")]
            pub use num_traits::$owner as _;

            #[cfg(feature = "num-traits-0_2")]
            #[granum_macros::kernel_std]
            impl<T: num_traits::Float> $name for T {
                #[native(num_traits::$owner::$name(self))]
                fn $name(&self) -> $result {
                    let $value = widened(*self);
                    $body
                }
            }
        }
    )*};
}

methods! {
    Zero::is_zero(value) -> bool { value == 0.0 }
    One::is_one(value) -> bool { value == 1.0 }
    ToPrimitive::to_f64(value) -> Option<f64> { Some(value) }
    ToPrimitive::to_f32(value) -> Option<f32> { Some(value as f32) }
}

macro_rules! integers {
    ($($name:ident $ty:ident),*) => {
        methods! {$(
            ToPrimitive::$name(value) -> Option<$ty> {
                // Both limits are exact: the upper one is a power of two.
                let whole = value.trunc();
                ((whole >= $ty::MIN as f64) & (whole < $ty::MAX as f64 + 1.0)).then_some(value as $ty)
            }
        )*}
    };
}
integers!(to_i32 i32, to_i64 i64, to_isize isize, to_u32 u32, to_u64 u64, to_usize usize);

/// The functions without arguments.
#[cfg(not(feature = "num-traits-0_2"))]
pub mod constants {}

/// The functions without arguments.
#[cfg(feature = "num-traits-0_2")]
pub mod constants {
    use super::lookup::*;
    use granum_macros::kernel_std;
    use num_traits::{Float, FloatConst, One, Zero};

    #[kernel_std]
    impl<T: Float> FloatValueTwins for T {
        #[native(<T as Zero>::zero())]
        fn zero() -> Self {
            of_float(0.0, 0.0)
        }

        #[native(<T as One>::one())]
        fn one() -> Self {
            of_float(1.0, 1.0)
        }

        fn neg_zero() -> Self {
            of_float(-0.0, -0.0)
        }

        fn nan() -> Self {
            of_float(f32::NAN, f64::NAN)
        }

        fn infinity() -> Self {
            of_float(f32::INFINITY, f64::INFINITY)
        }

        fn neg_infinity() -> Self {
            of_float(f32::NEG_INFINITY, f64::NEG_INFINITY)
        }

        fn epsilon() -> Self {
            of_float(f32::EPSILON, f64::EPSILON)
        }

        fn min_value() -> Self {
            of_float(f32::MIN, f64::MIN)
        }

        fn min_positive_value() -> Self {
            of_float(f32::MIN_POSITIVE, f64::MIN_POSITIVE)
        }

        fn max_value() -> Self {
            of_float(f32::MAX, f64::MAX)
        }
    }

    macro_rules! mathematical {
        ($($name:ident)*) => {
            #[kernel_std]
            impl<T: Float + FloatConst> FloatConstTwins for T {$(
                fn $name() -> Self {
                    of_float(std::f32::consts::$name, std::f64::consts::$name)
                }
            )*}
        };
    }
    mathematical! {
        E PI TAU SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2
        FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI FRAC_1_SQRT_2 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
    }
}

/// What depends on the type of float. The catalogue has it for `f32` and `f64` alone, so lowering refuses any other.
#[cfg(feature = "num-traits-0_2")]
pub(super) mod lookup {
    use crate::language::caller::Caller;
    use crate::language::overload::{add, add_function};
    use crate::language::standard::intrinsic::*;
    use crate::language::witness::{describer, types};
    use granum_ir::source::{Catalogue, Method};
    use granum_macros::kernel_std;
    use num_traits::NumCast;

    /// The key of the function that picks a constant for the type `T`.
    struct Pick<T>(T);

    /// That of the two which has the type `T`.
    #[kernel_std]
    #[intrinsic(Overloaded(Method::Call), types::<Pick<T>, Pick<T>>())]
    pub fn of_float<T>(single: f32, double: f64) -> T {}

    /// The same number as an `f64`.
    #[kernel_std]
    pub fn widened<T>(value: T) -> f64 {
        // This refuses a type that is not a built-in float.
        of_float::<T>(0.0, 0.0);
        recast::<T, f32>(value) as f64
    }

    #[kernel_std]
    fn pick_single(single: f32, _double: f64) -> f32 {
        single
    }

    #[kernel_std]
    fn pick_double(_single: f32, double: f64) -> f64 {
        double
    }

    // Lowering casts by the value, so `u8` stands for any number.
    #[kernel_std]
    fn to_single(value: u8) -> Option<f32> {
        Some(value as f32)
    }

    #[kernel_std]
    fn to_double(value: u8) -> Option<f64> {
        Some(value as f64)
    }

    pub(in crate::language::standard) fn enter(catalogue: &mut Catalogue) {
        let pick_single = describer(|| pick_single_marked_granum_device(0.0, 0.0, Caller::Kernel));
        let pick_double = describer(|| pick_double_marked_granum_device(0.0, 0.0, Caller::Kernel));
        add::<Pick<f32>, Pick<f32>>(catalogue, Method::Call, pick_single);
        add::<Pick<f64>, Pick<f64>>(catalogue, Method::Call, pick_double);

        let to_single = describer(|| to_single_marked_granum_device(0, Caller::Kernel));
        let to_double = describer(|| to_double_marked_granum_device(0, Caller::Kernel));
        macro_rules! casts {
            ($($source:ty)*) => {$(
                add_function(catalogue, <f32 as NumCast>::from::<$source>, to_single);
                add_function(catalogue, <f64 as NumCast>::from::<$source>, to_double);
            )*};
        }
        casts!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);
    }
}
