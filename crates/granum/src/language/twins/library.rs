//! Options, results, copies and free functions.

use crate::language::DeviceType;
use granum_ir::source::Fact;
use granum_macros::builtin_twin;

pub trait OptionTwins<T>: Into<Option<T>> + std::borrow::Borrow<Option<T>> {
    #[builtin_twin(Library)]
    fn is_some(&self) -> bool {
        self.borrow().is_some()
    }

    #[builtin_twin(Library)]
    fn is_none(&self) -> bool {
        self.borrow().is_none()
    }

    #[builtin_twin(Library)]
    fn unwrap(self) -> T {
        self.into().unwrap()
    }

    #[builtin_twin(Library)]
    fn unwrap_or(self, default: T) -> T {
        self.into().unwrap_or(default)
    }

    #[builtin_twin(Library)]
    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T {
        self.into().unwrap_or_else(default)
    }

    #[builtin_twin(Library, Fact::Type(Option::<U>::ty()))]
    fn map<U: DeviceType, F: FnOnce(T) -> U>(self, function: F) -> Option<U> {
        self.into().map(function)
    }

    #[builtin_twin(Library)]
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, function: F) -> U {
        self.into().map_or(default, function)
    }

    #[builtin_twin(Library)]
    fn is_some_and<F: FnOnce(T) -> bool>(self, function: F) -> bool {
        self.into().is_some_and(function)
    }

    #[builtin_twin(Library)]
    fn is_none_or<F: FnOnce(T) -> bool>(self, function: F) -> bool {
        self.into().is_none_or(function)
    }

    #[builtin_twin(Library, Fact::Type(Option::<U>::ty()))]
    fn and_then<U: DeviceType, F: FnOnce(T) -> Option<U>>(self, function: F) -> Option<U> {
        self.into().and_then(function)
    }
}

impl<T> OptionTwins<T> for Option<T> {}

pub trait ResultTwins<T, E>: Into<Result<T, E>> + std::borrow::Borrow<Result<T, E>> {
    #[builtin_twin(Library)]
    fn is_ok(&self) -> bool {
        self.borrow().is_ok()
    }

    #[builtin_twin(Library)]
    fn is_err(&self) -> bool {
        self.borrow().is_err()
    }

    #[builtin_twin(Library)]
    fn ok(self) -> Option<T> {
        self.into().ok()
    }

    #[builtin_twin(Library)]
    fn unwrap_or(self, default: T) -> T {
        self.into().unwrap_or(default)
    }
}

impl<T, E> ResultTwins<T, E> for Result<T, E> {}

pub trait BoolTwins: Into<bool> {
    #[builtin_twin(Library)]
    fn then_some<T>(self, value: T) -> Option<T> {
        self.into().then_some(value)
    }
}

impl BoolTwins for bool {}

pub trait CopyTwins: DeviceType + Copy {
    #[builtin_twin(Library, copy_of::<Self>())]
    fn clone(&self) -> Self {
        *self
    }
}

fn copy_of<T: DeviceType + Copy>() -> Fact {
    if T::clones_by_copying() && !T::hides_clone() {
        return Fact::Type(T::ty());
    }
    Fact::Refusal(
        "device code has `clone` only where `Clone` is derived; copy the value with `*`, or write a \
         `#[granum::device]` method of another name",
    )
}

impl<T: DeviceType + Copy> CopyTwins for T {}

/// For each free function, a type with its twin.
#[allow(non_camel_case_types, reason = "each type is named after its function")]
pub mod functions {
    use crate::language::caller::Caller;
    use crate::language::witness::{Call, Describe, builtin, function, slot_of};
    use crate::language::{Integer, device_type::array_of, fact};
    use granum_ir::source::{Family, Receiver};
    use std::{array, cmp, mem};

    macro_rules! functions {
        ($($family:ident $name:ident[$($generics:tt)*]($($parameter:ident: $ty:ty),*) -> $result:ty = $own:expr, $body:expr, $facts:expr;)*) => {$(
            pub struct $name;

            impl $name {
                #[inline(always)]
                #[allow(clippy::unused_unit, reason = "the table gives every result")]
                pub fn twin<$($generics)*>(
                    $($parameter: $ty,)*
                    _: Caller,
                    named: impl FnOnce($($ty),*) -> $result,
                ) -> Call<$result, impl Describe> {
                    let named = slot_of(&named);
                    let describe = move || function(named, $own, builtin(Family::$family, stringify!($name), Receiver::Value, $facts));
                    Call($body($($parameter),*), describe)
                }
            }
        )*};
    }

    functions! {
        Library swap[T](a: &mut T, b: &mut T) -> () = mem::swap::<T>, mem::swap, [];
        Library replace[T](place: &mut T, value: T) -> T = mem::replace::<T>, mem::replace, [];
        Number min[T: Integer](a: T, b: T) -> T = cmp::min::<T>, cmp::min, [];
        Number max[T: Integer](a: T, b: T) -> T = cmp::max::<T>, cmp::max, [];
        Library from_fn[T, const K: usize, F: FnMut(usize) -> T](item: F) -> [T; K] =
            array::from_fn::<T, K, F>, array_of, [fact::length(K)];
    }
}
