//! The methods that make one iterator of another.

use super::counting::{Enumerate, Fuse, Map, Skip, StepBy, Take, reversed_marked_granum_device};
use super::filters::{Filter, FilterMap, MapWhile, Peekable, SkipWhile, TakeWhile};
use super::joins::{Chain, Cycle, Flatten, Zip};
use super::*;
use std::iter;

#[kernel_std(Iterator)]
impl<I: Iterator> AdapterTwins for I {
    fn by_ref(&mut self) -> &mut Self {
        self
    }

    fn map<B, F: FnMut(Self::Item) -> B>(self, function: F) -> iter::Map<Self, F> {
        recast(Map { inner: own(self), function, is_pure: || false })
    }

    fn inspect<F: FnMut(&Self::Item)>(self, mut function: F) -> iter::Inspect<Self, F> {
        recast(self.map(move |item| {
            function(&item);
            item
        }))
    }

    fn copied<'a, T: Copy + 'a>(self) -> iter::Copied<Self>
    where
        Self: Iterator<Item = &'a T>,
    {
        recast(Map { inner: own(self), function: |item: &T| *item, is_pure: || true })
    }

    fn cloned<'a, T: Clone + 'a>(self) -> iter::Cloned<Self>
    where
        Self: Iterator<Item = &'a T>,
    {
        recast(Map { inner: own(self), function: |item: &T| T::clone(item), is_pure: || true })
    }

    fn rev(self) -> iter::Rev<Self>
    where
        Self: DoubleEndedIterator,
    {
        reversed(self)
    }

    fn enumerate(self) -> iter::Enumerate<Self> {
        recast(Enumerate { inner: own(self), number: 0 })
    }

    fn take(self, count: usize) -> iter::Take<Self> {
        recast(Take { inner: own(self), count })
    }

    fn skip(self, count: usize) -> iter::Skip<Self> {
        recast(Skip { inner: own(self), count })
    }

    #[native({
        assert!(step != 0, "`step_by` needs a step above zero");
        self.step_by(step)
    })]
    fn step_by(self, step: usize) -> iter::StepBy<Self> {
        assert!(step != 0, "`step_by` needs a step above zero");
        recast(StepBy { inner: own(self), step, gap: 0 })
    }

    fn fuse(self) -> iter::Fuse<Self> {
        recast(Fuse { inner: own(self), is_done: false })
    }

    fn filter<P: FnMut(&Self::Item) -> bool>(self, keeps: P) -> iter::Filter<Self, P> {
        recast(Filter { inner: own(self), keeps })
    }

    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, function: F) -> iter::FilterMap<Self, F> {
        recast(FilterMap { inner: own(self), function })
    }

    fn skip_while<P: FnMut(&Self::Item) -> bool>(self, skips: P) -> iter::SkipWhile<Self, P> {
        recast(SkipWhile { inner: own(self), skips, is_past: false })
    }

    fn take_while<P: FnMut(&Self::Item) -> bool>(self, takes: P) -> iter::TakeWhile<Self, P> {
        recast(TakeWhile { inner: own(self), takes, is_done: false })
    }

    fn map_while<B, F: FnMut(Self::Item) -> Option<B>>(self, function: F) -> iter::MapWhile<Self, F> {
        recast(MapWhile { inner: own(self), function })
    }

    fn scan<S, B, F: FnMut(&mut S, Self::Item) -> Option<B>>(
        self,
        mut state: S,
        mut function: F,
    ) -> iter::Scan<Self, S, F> {
        recast(self.map_while(move |item| function(&mut state, item)))
    }

    fn peekable(self) -> iter::Peekable<Self> {
        recast(Peekable { inner: own(self), peeked: None })
    }

    fn zip<U: IntoIterator>(self, other: U) -> iter::Zip<Self, U::IntoIter> {
        recast(Zip { first: own(self), second: own(other) })
    }

    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> iter::Chain<Self, U::IntoIter> {
        recast(Chain { first: self.fuse(), second: own(other).fuse() })
    }

    fn cycle(self) -> iter::Cycle<Self>
    where
        Self: Clone,
    {
        recast(Cycle { whole: Self::clone(&self), rest: self })
    }

    fn flatten(self) -> iter::Flatten<Self>
    where
        Self::Item: IntoIterator,
    {
        let outer = Map { inner: own(self), function: |items: Self::Item| own(items), is_pure: || true };
        recast(Flatten { outer: recast::<_, Inner>(outer).fuse(), front: None, back: None })
    }

    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, function: F) -> iter::FlatMap<Self, U, F> {
        recast(self.map(function).flatten())
    }
}

#[kernel_std]
impl<I: Iterator> PeekableTwins<I> for iter::Peekable<I> {
    fn peek(&mut self) -> Option<&I::Item> {
        self.peek_mut().map(|item| &*item)
    }

    fn peek_mut(&mut self) -> Option<&mut I::Item> {
        let Peekable { inner, peeked }: &mut Peekable = recast(self);
        recast(peeked.get_or_insert_with(|| inner.next()).as_mut())
    }

    fn next_if<F: FnOnce(&I::Item) -> bool>(&mut self, takes: F) -> Option<I::Item> {
        if self.peek().is_some_and(takes) { self.next() } else { None }
    }

    fn next_if_eq<T>(&mut self, wanted: &T) -> Option<I::Item>
    where
        I::Item: PartialEq<T>,
    {
        self.next_if(|item| item == wanted)
    }
}
