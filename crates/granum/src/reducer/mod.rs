//! Reducers. They are device code, so the CPU and the GPUs share one definition.

pub(crate) mod exact;
#[doc(hidden)]
pub mod summand;

use crate::language::caller::Caller;
use crate::language::witness::{describer, slot};
use crate::language::{DeviceType, Integer, Number};
use exact::{EachExact, ExactSum, each_exact};
use granum_ir::ir::Scalar;
use granum_ir::source;
use granum_macros::{DeviceType, device};
use std::mem::offset_of;

/// How to join values of type `T`. `join` must be associative and, except in a scan, commutative.
///
/// The built-in reducers also join arrays of their values element by element, and a tuple of reducers joins a tuple of
/// values. Your own may have fields:
///
/// ```
/// # use granum::prelude::*;
/// #[derive(DeviceType)]
/// struct ProductModulo(u64);
///
/// #[granum::device]
/// impl Reducer<u64> for ProductModulo {
///     fn identity(&self) -> u64 {
///         1
///     }
///     fn join(&self, a: u64, b: u64) -> u64 {
///         a * b % self.0
///     }
/// }
///
/// # let q = Queue::auto()?;
/// assert_eq!(q.parallel_reduce("factorial", 1..101, ProductModulo(101), kernel!(|i| i))?, 100);
/// # Ok::<(), granum::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot join values of type `{T}`",
    note = "pick a reducer that suits what the kernel returns, or implement `Reducer<{T}>`",
    note = "for several numbers return an array, or a tuple with a tuple of reducers such as `(Sum, Max)`",
    note = "`Sum` takes a struct whose `impl Add` has `#[granum::device]`"
)]
#[device]
pub trait Reducer<T>: DeviceType {
    /// Whether `join` may round an `f32`. The CPU then joins a long series in levels, so that the errors stay small.
    #[doc(hidden)]
    const ROUNDS_F32: bool = true;

    /// Whether `join` is known to do nothing but add to the scalar at this offset in a value.
    #[doc(hidden)]
    const ADDS_AT: fn(usize) -> bool = |_| false;

    /// The floats of a value that are summed exactly, if there are any.
    #[doc(hidden)]
    const EXACT: Option<EachExact<T>> = None;

    /// Why it cannot join such values after all, if that is so.
    #[doc(hidden)]
    const OBJECTION: fn() -> Option<&'static str> = || None;

    /// The value that changes nothing when it is joined.
    fn identity(&self) -> T;
    /// Combines two values. In a scan, `a` comes from the lower indices.
    fn join(&self, a: T, b: T) -> T;
}

#[inline(always)]
pub(crate) fn identity<T>(reducer: &impl Reducer<T>) -> T {
    reducer.identity_marked_granum_device(Caller::Kernel).0
}

#[inline(always)]
pub(crate) fn join<T>(reducer: &impl Reducer<T>, a: T, b: T) -> T {
    reducer.join_marked_granum_device(a, b, Caller::Kernel).0
}

pub(crate) fn describe_reducer<T: DeviceType, R: Reducer<T>>() -> source::Reducer {
    source::Reducer {
        value: T::ty(),
        rounds_f32: R::ROUNDS_F32,
        adds_at: R::ADDS_AT,
        objection: R::OBJECTION(),
        exact: exact::describe::<T, R>(),
        identity: describer(|| slot::<&R>().get().identity_marked_granum_device(Caller::Kernel)),
        join: describer(|| slot::<&R>().get().join_marked_granum_device(slot().get(), slot().get(), Caller::Kernel)),
    }
}

pub(crate) const fn is_f32<T: Number>() -> bool {
    matches!(T::SCALAR, Scalar::F32)
}

macro_rules! reducers {
    ($(
        $(#[$doc:meta])*
        $name:ident[$($generics:tt)*]: $value:ty = $identity:expr, |$a:ident, $b:ident| $join:expr
        $(, rounds: $rounds:expr)?;
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, DeviceType)]
        pub struct $name;

        #[diagnostic::do_not_recommend]
        #[device]
        impl<$($generics)*> Reducer<$value> for $name {
            const ROUNDS_F32: bool = false $(|| $rounds)?;

            fn identity(&self) -> $value {
                $identity
            }

            fn join(&self, $a: $value, $b: $value) -> $value {
                $join
            }
        }

        arrays!($name);
    )*};
}

/// Lets a reducer join arrays of its values.
macro_rules! arrays {
    ($name:ident) => {
        #[device]
        #[diagnostic::do_not_recommend]
        impl<T: Copy, const K: usize> Reducer<[T; K]> for $name
        where
            $name: Reducer<T>,
        {
            const ROUNDS_F32: bool = <Self as Reducer<T>>::ROUNDS_F32;
            const ADDS_AT: fn(usize) -> bool = |offset| <Self as Reducer<T>>::ADDS_AT(offset % size_of::<T>());
            const OBJECTION: fn() -> Option<&'static str> = <Self as Reducer<T>>::OBJECTION;
            const EXACT: Option<EachExact<[T; K]>> = match <Self as Reducer<T>>::EXACT {
                Some(_) if K > 0 => {
                    Some(|items, visit| items.iter_mut().for_each(|item| each_exact::<T, Self>(item, visit)))
                }
                _ => None,
            };

            fn identity(&self) -> [T; K] {
                [<Self as Reducer<T>>::identity(self); K]
            }

            fn join(&self, left: [T; K], right: [T; K]) -> [T; K] {
                std::array::from_fn(|k| <Self as Reducer<T>>::join(self, left[k], right[k]))
            }
        }
    };
}

/// Adds numbers, or elements of your own whose `Add` is device code. Integers wrap, and the identity has zeroes.
#[derive(Clone, Copy, Debug, Default, DeviceType)]
pub struct Sum;

arrays!(Sum);
arrays!(ExactSum);

reducers! {
    /// Multiplies. Integers wrap, and the identity is 1.
    #[doc(alias = "Prod")]
    Product[T: Number]: T = T::ONE, |a, b| a.wrapping_times(b), rounds: is_f32::<T>();
    /// The least number, passing over NaN. The identity is the type's greatest value, which for floats is infinity.
    Min[T: Number]: T = T::GREATEST, |a, b| a.portable_min(b);
    /// The greatest number, passing over NaN. The identity is the type's least value, which for floats is -infinity.
    Max[T: Number]: T = T::LEAST, |a, b| a.portable_max(b);
    /// The pair `(number, location)` with the least number, passing over NaN. The lowest location wins a tie. If all
    /// numbers are NaN, it is the first of them. The identity has the greatest number and the greatest location.
    MinLoc[T: Number, L: Location]: (T, L) = (T::GREATEST, L::NOWHERE), |a, b| best(a, b, b.0 < a.0, T::GREATEST);
    /// The pair `(number, location)` with the greatest number, passing over NaN. The lowest location wins a tie. If
    /// all numbers are NaN, it is the first of them. The identity has the least number and the greatest location.
    MaxLoc[T: Number, L: Location]: (T, L) = (T::LEAST, L::NOWHERE), |a, b| best(a, b, b.0 > a.0, T::LEAST);
    /// Whether all values are `true`. Every index is still visited.
    #[doc(alias = "LAnd")]
    All[]: bool = true, |a, b| a & b;
    /// Whether any value is `true`. Every index is still visited.
    #[doc(alias = "LOr")]
    Any[]: bool = false, |a, b| a | b;
    /// The bits that all values have.
    #[doc(alias = "BAnd")]
    BitAnd[T: Integer]: T = !T::ZERO, |a, b| a & b;
    /// The bits that any value has.
    #[doc(alias = "BOr")]
    BitOr[T: Integer]: T = T::ZERO, |a, b| a | b;
}

/// Any number beats NaN, and NaN beats the identity, whose number is `worst`.
#[device]
#[allow(clippy::eq_op, reason = "only NaN differs from itself")]
fn best<T: Number, L: Location>(a: (T, L), b: (T, L), b_is_better: bool, worst: T) -> (T, L) {
    let a_is_nan = a.0 != a.0;
    let b_is_nan = b.0 != b.0;
    let a_is_identity = (a.0 == worst) & !a.1.precedes(L::NOWHERE);
    let b_is_identity = (b.0 == worst) & !b.1.precedes(L::NOWHERE);
    let is_tie = (b.0 == a.0) | (a_is_nan & b_is_nan);
    let wins_by_nan = (a_is_nan & !b_is_nan & !b_is_identity) | (b_is_nan & a_is_identity);
    if b_is_better | wins_by_nan | (is_tie & b.1.precedes(a.1)) { b } else { a }
}

/// Where [`MinLoc`] or [`MaxLoc`] found a number: an integer, or an array of them, which is ordered as in a dictionary.
pub trait Location: Ordered {}

impl<L: Ordered> Location for L {}

#[device]
pub trait Ordered: DeviceType + Copy {
    const NOWHERE: Self;
    fn precedes(self, other: Self) -> bool;
}

#[device]
impl<I: Integer> Ordered for I {
    const NOWHERE: I = I::GREATEST;

    fn precedes(self, other: I) -> bool {
        self < other
    }
}

#[device]
impl<I: Integer, const N: usize> Ordered for [I; N] {
    const NOWHERE: Self = [I::GREATEST; N];

    fn precedes(self, other: Self) -> bool {
        self.into_iter()
            .zip(other)
            .rev()
            .fold(false, |later, (ours, theirs)| (ours < theirs) | ((ours == theirs) & later))
    }
}

/// Whether the scalar at `offset` belongs to the field of type `T` at `start`, and `R` adds to it.
#[inline(always)]
fn adds_in_field<T, R: Reducer<T>>(offset: usize, start: usize) -> bool {
    (start..start + size_of::<T>()).contains(&offset) && R::ADDS_AT(offset - start)
}

macro_rules! tuples {
    (@starts $tuple:tt $($position:tt)*) => { [$(offset_of!($tuple, $position)),*] };
    ($(($($reducer:ident $value:ident $position:tt),*))*) => {$(
        #[device]
        impl<$($value, $reducer: Reducer<$value>),*> Reducer<($($value,)*)> for ($($reducer,)*) {
            const ROUNDS_F32: bool = $($reducer::ROUNDS_F32)||*;
            const ADDS_AT: fn(usize) -> bool = |offset| {
                let starts = tuples!(@starts ($($value,)*) $($position)*);
                $(adds_in_field::<$value, $reducer>(offset, starts[$position]))||*
            };
            const OBJECTION: fn() -> Option<&'static str> = || None$(.or_else($reducer::OBJECTION))*;
            const EXACT: Option<EachExact<($($value,)*)>> = match $($reducer::EXACT.is_some())||* {
                true => Some(|parts, visit| { $(each_exact::<$value, $reducer>(&mut parts.$position, visit);)* }),
                false => None,
            };

            fn identity(&self) -> ($($value,)*) {
                ($(self.$position.identity(),)*)
            }

            fn join(&self, a: ($($value,)*), b: ($($value,)*)) -> ($($value,)*) {
                ($(self.$position.join(a.$position, b.$position),)*)
            }
        }
    )*};
}

tuples! {
    (R0 T0 0, R1 T1 1)
    (R0 T0 0, R1 T1 1, R2 T2 2)
    (R0 T0 0, R1 T1 1, R2 T2 2, R3 T3 3)
    (R0 T0 0, R1 T1 1, R2 T2 2, R3 T3 3, R4 T4 4)
    (R0 T0 0, R1 T1 1, R2 T2 2, R3 T3 3, R4 T4 4, R5 T5 5)
}
