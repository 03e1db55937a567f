//! `Complex` of the crate `num-complex`, as an element and as the value of a reduction.

pub mod functions;
mod operators;

use crate::language::device_type::{Outlined, record};
use crate::language::makeup::Makeup;
use crate::language::nesting::Depth;
use crate::language::overload::identity;
use crate::language::{DeviceType, Element, Number, Real};
use crate::reducer::exact::{EachExact, ExactSum, each_exact};
use crate::reducer::{Product, Reducer, Sum, is_f32};
use granum_ir::ir::Scalar;
use granum_ir::source::{Catalogue, Class, Type};
use granum_macros::device;
use num_complex::Complex;
use std::mem::offset_of;

#[diagnostic::do_not_recommend]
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
            || Class { entries: operators::enter::<T>, ..Class::deriving(identity::<Self>()) },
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

#[diagnostic::do_not_recommend]
// SAFETY: it is `repr(C)`, with two numbers.
unsafe impl<T: Number> Element for Complex<T> {
    type Leaf = Self;
    type Depth = Depth<0>;
    const MAKEUP: Makeup = <[T; 2]>::MAKEUP;
    const BLANK_ELEMENT: Self = Complex { re: T::BLANK_ELEMENT, im: T::BLANK_ELEMENT };

    #[inline(always)]
    fn scalars(at: usize, visit: &mut impl FnMut(usize, Scalar)) {
        <[T; 2]>::scalars(at, visit);
    }
}

impl<T> Outlined for Complex<T> {
    fn outline() -> Type {
        /// Nothing is known of the parts here, and most likely they are floats.
        fn enter_floats(catalogue: &mut Catalogue) {
            operators::enter::<f32>(catalogue);
            operators::enter::<f64>(catalogue);
        }
        let class = || Class { entries: enter_floats, ..Class::deriving(identity::<Self>()) };
        record(class, [("re", 0, Type::Unknown), ("im", 0, Type::Unknown)])
    }
}

#[device]
impl<T: Real> Reducer<Complex<T>> for Sum {
    const ROUNDS_F32: bool = is_f32::<T>();
    const ADDS_AT: fn(usize) -> bool = |_| true;

    fn identity(&self) -> Complex<T> {
        Complex { re: T::ZERO, im: T::ZERO }
    }

    fn join(&self, a: Complex<T>, b: Complex<T>) -> Complex<T> {
        Complex { re: a.re + b.re, im: a.im + b.im }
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
        Complex { re: a.re + b.re, im: a.im + b.im }
    }
}

#[device]
impl<T: Real> Reducer<Complex<T>> for Product {
    const ROUNDS_F32: bool = is_f32::<T>();

    fn identity(&self) -> Complex<T> {
        Complex { re: T::ONE, im: T::ZERO }
    }

    fn join(&self, a: Complex<T>, b: Complex<T>) -> Complex<T> {
        Complex { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re }
    }
}
