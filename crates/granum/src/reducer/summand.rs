//! What [`Sum`] adds: numbers, and a user's elements that have `Add`.

use super::{Reducer, Sum, is_f32};
use crate::language::standard::intrinsic::*;
use crate::language::{Element, Number};
use crate::panic_hook::panics_quietly;
use granum_ir::ir::Scalar;
use granum_macros::{device, kernel_std};
use std::ops::Add;
use std::panic::AssertUnwindSafe;

/// `#[derive(Element)]` implements this where the type has `Add`.
pub trait Summand: Element + Add<Output = Self> {
    /// Whether the type is a number, whose sum wraps.
    const IS_NUMBER: bool = false;
    /// Whether an addition may round an `f32`.
    const HOLDS_F32: bool = Self::MAKEUP.holds_f32;

    /// The sum of two.
    #[inline(always)]
    fn summed_with(self, other: Self) -> Self {
        self + other
    }

    #[kernel_std]
    #[native(self.summed_with(other))]
    fn summed_with(self, other: Self) -> Self {
        if Self::IS_NUMBER { plus(self, other) } else { self + other }
    }
}

impl<T: Number> Summand for T {
    const IS_NUMBER: bool = true;
    const HOLDS_F32: bool = is_f32::<T>();

    #[inline(always)]
    fn summed_with(self, other: Self) -> Self {
        self.wrapping_plus(other)
    }
}

#[diagnostic::do_not_recommend]
#[device]
impl<T: Summand> Reducer<T> for Sum {
    const ROUNDS_F32: bool = T::HOLDS_F32;
    const ADDS_AT: fn(usize) -> bool = |_| T::IS_NUMBER;
    const OBJECTION: fn() -> Option<&'static str> =
        || (!T::IS_NUMBER && !is_zero_neutral::<T>()).then_some(NOT_NEUTRAL);

    fn identity(&self) -> T {
        T::BLANK_ELEMENT
    }

    fn join(&self, a: T, b: T) -> T {
        a.summed_with(b)
    }
}

const NOT_NEUTRAL: &str = "`Sum` starts from a value whose fields are zero, and this type's `+` does not leave the other \
    side as it is then; implement `Reducer` with the right identity";

/// Tries zero beside a few values. A `+` that takes a minimum, a product or a mean fails that.
fn is_zero_neutral<T: Summand>() -> bool {
    let scalars = T::ty().scalars().expect("elements are made of scalars");
    let numbers = |value: T| {
        let mut words = vec![0; T::WORDS];
        value.encode(&mut words);
        let number =
            |(&word, &(_, ty)): (&u64, &(usize, Scalar))| if ty.is_float() { ty.float(word) } else { word as f64 };
        words.iter().zip(&scalars).map(number).collect::<Vec<_>>()
    };
    let filled = |number: f64| {
        let words = scalars.iter().map(|&(_, ty)| Scalar::F64.cast(number.to_bits(), ty));
        T::decode(&words.collect::<Vec<_>>())
    };
    let zero = T::BLANK_ELEMENT;
    let mut is_neutral = true;
    for sample in [0.0, 1.0, -1.0].into_iter().filter_map(filled) {
        // A sum is in the normal form of a type that has one. A sample that the type rejects shows nothing.
        panics_quietly(AssertUnwindSafe(|| {
            let value = sample + sample;
            is_neutral &= numbers(zero + value) == numbers(value) && numbers(value + zero) == numbers(value);
        }));
    }
    is_neutral
}
