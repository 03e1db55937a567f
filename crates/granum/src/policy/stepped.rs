//! Ranges with `step_by`, and boxes that have such axes.
//!
//! Back ends know nothing of steps. They count from the first index by ones, and the kernel's own code turns each
//! *counter* into an index.

use super::{Described, Policy, describe, too_many};
use crate::language::device_type::array_of;
use crate::language::{DeviceType, Integer};
use std::iter::StepBy;
use std::ops::{Range, RangeInclusive};

/// The first index and the step of each axis, or `()` for a policy without steps.
pub trait Steps<Index>: DeviceType + Copy {
    fn index(self, counter: Index) -> Index;
}

impl<Index> Steps<Index> for () {
    #[inline(always)]
    fn index(self, counter: Index) -> Index {
        counter
    }
}

impl<I: Integer> Steps<I> for (I, I) {
    #[inline(always)]
    fn index(self, counter: I) -> I {
        let (first, step) = self;
        first.wrapping_add(counter.wrapping_sub(first).wrapping_mul(step))
    }
}

impl<I: Integer, const N: usize> Steps<[I; N]> for [(I, I); N] {
    #[inline(always)]
    fn index(self, counter: [I; N]) -> [I; N] {
        array_of(|axis| self[axis].index(counter[axis]))
    }
}

/// A range of integers, with or without a step.
pub trait Axis: Iterator<Item: Integer> + Clone {}

impl<I: Integer> Axis for Range<I> where Self: Iterator<Item = I> {}
impl<I: Integer> Axis for RangeInclusive<I> where Self: Iterator<Item = I> {}
impl<A: Axis> Axis for StepBy<A> {}

fn first_and_step<I: Integer>(axis: &impl Axis<Item = I>) -> (I, I) {
    let mut indices = axis.clone();
    let first = indices.next().unwrap_or(I::ZERO);
    (first, indices.next().map_or(I::ONE, |second| second.wrapping_sub(first)))
}

/// `counts` are `None` where they exceed a `usize`.
fn counters<I: Integer, const N: usize>(steps: [(I, I); N], counts: [Option<usize>; N]) -> Result<Described, String> {
    let extents: Option<Vec<_>> = counts.into_iter().map(|count| Some(count? as u64)).collect();
    let extents = extents.ok_or_else(|| too_many("every 64-bit integer"))?;
    describe(&steps.map(|(first, _)| first.to_word()), &extents).map(Described)
}

#[diagnostic::do_not_recommend]
impl<I: Integer, A: Axis<Item = I>> Policy for StepBy<A> {
    type Index = I;
    type Steps = (I, I);

    fn steps(&self) -> (I, I) {
        first_and_step(self)
    }

    fn domain(self) -> Result<Described, String> {
        counters([self.steps()], [self.size_hint().1])
    }
}

/// Boxes whose axes have one type.
macro_rules! arrays {
    ($([$($generics:tt)*] $axis:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<I: Integer, $($generics)* const N: usize> Policy for [$axis; N]
        where
            $axis: Axis<Item = I>,
        {
            type Index = [I; N];
            type Steps = [(I, I); N];

            fn steps(&self) -> Self::Steps {
                self.each_ref().map(first_and_step)
            }

            fn domain(self) -> Result<Described, String> {
                counters(self.steps(), self.map(|axis| axis.size_hint().1))
            }
        }
    )*};
}

arrays!([A,] StepBy<A>; [] RangeInclusive<I>;);

/// Boxes whose axes may have different types.
macro_rules! tuples {
    ($($rank:literal: $($axis:ident $position:tt),*;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<I: Integer, $($axis: Axis<Item = I>),*> Policy for ($($axis,)*) {
            type Index = [I; $rank];
            type Steps = [(I, I); $rank];

            fn steps(&self) -> Self::Steps {
                [$(first_and_step(&self.$position)),*]
            }

            fn domain(self) -> Result<Described, String> {
                counters(self.steps(), [$(self.$position.size_hint().1),*])
            }
        }
    )*};
}

tuples! {
    2: A 0, B 1;
    3: A 0, B 1, C 2;
    4: A 0, B 1, C 2, D 3;
    5: A 0, B 1, C 2, D 3, E 4;
    6: A 0, B 1, C 2, D 3, E 4, F 5;
    7: A 0, B 1, C 2, D 3, E 4, F 5, G 6;
    8: A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7;
}
