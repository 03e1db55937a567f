//! Ranges, arrays and the iterators over them.

use crate::language::{Number, device_type::array_of, operator::Operand};
use granum_ir::source::Fact;
use granum_macros::builtin_twin;
use std::iter::{Copied, Enumerate, Map, Product, Rev, StepBy, Sum, Zip};
use std::ops::{Range, RangeInclusive};
use std::{array, slice};

pub trait IteratorTwins: Iterator + Sized {
    #[builtin_twin(Iterator)]
    fn into_iter(self) -> Self {
        self
    }

    #[builtin_twin(Iterator)]
    fn rev(self) -> Rev<Self>
    where
        Self: DoubleEndedIterator,
    {
        self.rev()
    }

    #[builtin_twin(Iterator)]
    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "`step_by` needs a step above zero");
        self.step_by(step)
    }

    #[builtin_twin(Iterator)]
    fn enumerate(self) -> Enumerate<Self> {
        self.enumerate()
    }

    #[builtin_twin(Iterator)]
    fn copied<'a, T: Copy + 'a>(self) -> Copied<Self>
    where
        Self: Iterator<Item = &'a T>,
    {
        self.copied()
    }

    #[builtin_twin(Iterator)]
    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> {
        self.zip(other)
    }

    #[builtin_twin(Iterator)]
    fn map<B, F: FnMut(Self::Item) -> B>(self, function: F) -> Map<Self, F> {
        self.map(function)
    }

    #[builtin_twin(Iterator)]
    fn for_each<F: FnMut(Self::Item)>(self, mut function: F) {
        for item in self {
            function(item);
        }
    }

    #[builtin_twin(Iterator)]
    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, mut total: B, mut function: F) -> B {
        for item in self {
            total = function(total, item);
        }
        total
    }

    #[builtin_twin(Iterator, Fact::Type(S::ty()))]
    fn sum<S: Number + Sum<Self::Item>>(self) -> S
    where
        Self::Item: Operand,
    {
        self.sum()
    }

    #[builtin_twin(Iterator, Fact::Type(P::ty()))]
    fn product<P: Number + Product<Self::Item>>(self) -> P
    where
        Self::Item: Operand,
    {
        self.product()
    }

    // These two consume the iterator, because lowering does not track how far one has advanced.
    #[builtin_twin(Iterator as ByMut)]
    fn any<F: FnMut(Self::Item) -> bool>(mut self, test: F) -> bool {
        self.any(test)
    }

    #[builtin_twin(Iterator as ByMut)]
    fn all<F: FnMut(Self::Item) -> bool>(mut self, test: F) -> bool {
        self.all(test)
    }
}

impl<T> IteratorTwins for Range<T> where Self: Iterator {}
impl<T> IteratorTwins for RangeInclusive<T> where Self: Iterator {}
impl<T, const K: usize> IteratorTwins for array::IntoIter<T, K> {}
impl<T> IteratorTwins for slice::Iter<'_, T> {}
impl<T> IteratorTwins for slice::IterMut<'_, T> {}
impl<I> IteratorTwins for Rev<I> where Self: Iterator {}
impl<I> IteratorTwins for StepBy<I> where Self: Iterator {}
impl<I> IteratorTwins for Enumerate<I> where Self: Iterator {}
impl<I> IteratorTwins for Copied<I> where Self: Iterator {}
impl<I, J> IteratorTwins for Zip<I, J> where Self: Iterator {}
impl<I, F> IteratorTwins for Map<I, F> where Self: Iterator {}

pub trait RangeTwins<T: Number>: std::ops::RangeBounds<T> + Clone {
    #[builtin_twin(Library)]
    fn clone(&self) -> Self {
        self.clone()
    }

    #[builtin_twin(Library)]
    fn contains(&self, value: &T) -> bool {
        self.contains(value)
    }

    #[builtin_twin(Library)]
    fn len(&self) -> usize
    where
        Self: ExactSizeIterator,
    {
        self.len()
    }

    #[builtin_twin(Library)]
    fn is_empty(&self) -> bool
    where
        Self: Iterator,
    {
        self.clone().next().is_none()
    }
}

impl<T: Number> RangeTwins<T> for Range<T> {}
impl<T: Number> RangeTwins<T> for RangeInclusive<T> {}

pub trait SliceTwins<T> {
    #[builtin_twin(Library)]
    fn len(&self) -> usize;
    #[builtin_twin(Library)]
    fn is_empty(&self) -> bool;
    #[builtin_twin(Library)]
    fn swap(&mut self, a: usize, b: usize);
    #[builtin_twin(Iterator)]
    fn iter(&self) -> slice::Iter<'_, T>;
    #[builtin_twin(Iterator)]
    fn iter_mut(&mut self) -> slice::IterMut<'_, T>;
}

impl<T> SliceTwins<T> for [T] {
    #[builtin_twin(Library)]
    fn len(&self) -> usize {
        self.len()
    }

    #[builtin_twin(Library)]
    fn is_empty(&self) -> bool {
        self.is_empty()
    }

    #[builtin_twin(Library)]
    fn swap(&mut self, a: usize, b: usize) {
        self.swap(a, b);
    }

    #[builtin_twin(Iterator)]
    fn iter(&self) -> slice::Iter<'_, T> {
        self.iter()
    }

    #[builtin_twin(Iterator)]
    fn iter_mut(&mut self) -> slice::IterMut<'_, T> {
        self.iter_mut()
    }
}

pub trait ArrayTwins<T, const K: usize>: Into<[T; K]> {
    #[builtin_twin(Iterator)]
    fn into_iter(self) -> array::IntoIter<T, K> {
        self.into().into_iter()
    }

    #[builtin_twin(Library)]
    fn map<F: FnMut(T) -> U, U>(self, mut function: F) -> [U; K] {
        let items = std::mem::ManuallyDrop::new(self.into());
        // SAFETY: each item is moved out once, and the array is not dropped.
        array_of(
            #[inline(always)]
            |position| function(unsafe { std::ptr::read(&items[position]) }),
        )
    }
}

impl<T, const K: usize> ArrayTwins<T, K> for [T; K] {}

pub trait BorrowedArrayTwins: IntoIterator + Sized {
    #[builtin_twin(Iterator)]
    fn into_iter(self) -> Self::IntoIter {
        self.into_iter()
    }
}

impl<T, const K: usize> BorrowedArrayTwins for &[T; K] {}
impl<T, const K: usize> BorrowedArrayTwins for &mut [T; K] {}
impl<T> BorrowedArrayTwins for &[T] {}
impl<T> BorrowedArrayTwins for &mut [T] {}
