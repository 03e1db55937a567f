//! The models of the adapters that can be counted if what they adapt is.

use super::*;
use crate::language::standard::functions::replace_marked_granum_device;
use std::iter;

#[kernel_std]
pub(super) struct Map<I = Inner, F = fn(Item) -> Item, P = fn() -> bool> {
    pub inner: I,
    pub function: F,
    /// Whether the function has no effects. A `bool` would stop being a constant in a mutable variable.
    pub is_pure: P,
}

#[kernel_std]
impl Model for Map {
    fn next(&mut self) -> Option<Item> {
        self.inner.next().map(&mut self.function)
    }

    fn next_back(&mut self) -> Option<Item> {
        self.inner.next_back().map(&mut self.function)
    }

    fn size_hint(&self) -> Hint {
        self.inner.size_hint()
    }

    fn access(&self) -> u8 {
        match () {
            () if (self.is_pure)() => access(&self.inner),
            () if is_stateless(&self.function) => access(&self.inner) & !PURE,
            () => 0,
        }
    }

    fn extent(&self) -> Extent {
        extent(&self.inner)
    }

    fn at(&self, position: usize) -> Item {
        (self.function)(at(&self.inner, position))
    }

    fn each(self, sink: Sink) -> bool {
        let mut function = self.function;
        pour(self.inner, |item| sink(function(item)))
    }
}

/// Lowering reads `inner` where a view is sliced.
#[kernel_std]
pub(super) struct Rev<I = Inner> {
    pub inner: I,
}

#[kernel_std]
pub(super) fn reversed<I: Iterator>(iterator: I) -> iter::Rev<I> {
    recast(Rev { inner: own(iterator) })
}

#[kernel_std]
impl Model for Rev {
    fn next(&mut self) -> Option<Item> {
        self.inner.next_back()
    }

    fn next_back(&mut self) -> Option<Item> {
        self.inner.next()
    }

    fn advance(&mut self, count: usize) -> bool {
        advance_back(&mut self.inner, count)
    }

    fn advance_back(&mut self, count: usize) -> bool {
        advance(&mut self.inner, count)
    }

    fn size_hint(&self) -> Hint {
        self.inner.size_hint()
    }

    fn access(&self) -> u8 {
        access_if(&self.inner, REVERSIBLE) & !TRUSTED
    }

    fn extent(&self) -> Extent {
        extent(&self.inner)
    }

    fn at(&self, position: usize) -> Item {
        at(&self.inner, extent(&self.inner).1 - position)
    }
}

#[kernel_std]
pub(super) struct Enumerate<I = Inner> {
    pub inner: I,
    /// That of the next item.
    pub number: usize,
}

#[kernel_std]
impl Model for Enumerate {
    fn next(&mut self) -> Option<(usize, Item)> {
        self.inner.next().map(|item| (replace(&mut self.number, self.number + 1), item))
    }

    fn next_back(&mut self) -> Option<(usize, Item)> {
        self.inner.next_back().map(|item| (self.number + lower_bound(&self.inner), item))
    }

    fn size_hint(&self) -> Hint {
        self.inner.size_hint()
    }

    fn access(&self) -> u8 {
        access(&self.inner)
    }

    fn extent(&self) -> Extent {
        extent(&self.inner)
    }

    fn at(&self, position: usize) -> (usize, Item) {
        (self.number + position, at(&self.inner, position))
    }

    fn each(self, sink: fn((usize, Item)) -> bool) -> bool {
        let mut number = self.number;
        pour(self.inner, |item| sink((replace(&mut number, number + 1), item)))
    }
}

/// The access to an iterator that ends before this one does. Going backwards would skip the items after that.
#[kernel_std]
pub(super) fn access_to_start(iterator: &Inner) -> u8 {
    let all = access(iterator);
    if all & PURE == PURE { all } else { all & !REVERSIBLE }
}

#[kernel_std]
pub(super) struct Take<I = Inner> {
    pub inner: I,
    pub count: usize,
}

#[kernel_std]
impl Model for Take {
    fn next(&mut self) -> Option<Item> {
        self.count = self.count.checked_sub(1)?;
        self.inner.next()
    }

    fn next_back(&mut self) -> Option<Item> {
        let surplus = lower_bound(&self.inner).saturating_sub(self.count);
        self.count = self.count.checked_sub(1)?;
        self.inner.nth_back(surplus)
    }

    fn size_hint(&self) -> Hint {
        let (lower, upper) = self.inner.size_hint();
        (lower.min(self.count), Some(upper.map_or(self.count, |upper| upper.min(self.count))))
    }

    fn access(&self) -> u8 {
        access_to_start(&self.inner) & !TRUSTED
    }

    fn extent(&self) -> Extent {
        let (is_inhabited, last) = extent(&self.inner);
        (is_inhabited & (0 < self.count), last.min(self.count - 1))
    }

    fn at(&self, position: usize) -> Item {
        at(&self.inner, position)
    }

    fn each(self, sink: Sink) -> bool {
        let mut left = self.count;
        if left == 0 {
            return true;
        }
        for item in self.inner {
            if !sink(item) {
                return false;
            }
            left -= 1;
            if left == 0 {
                break;
            }
        }
        true
    }
}

#[kernel_std]
pub(super) struct Skip<I = Inner> {
    pub inner: I,
    pub count: usize,
}

#[kernel_std]
impl Model for Skip {
    fn next(&mut self) -> Option<Item> {
        self.inner.nth(replace(&mut self.count, 0))
    }

    fn next_back(&mut self) -> Option<Item> {
        if lower_bound(&self.inner) > self.count { self.inner.next_back() } else { None }
    }

    fn size_hint(&self) -> Hint {
        let (lower, upper) = self.inner.size_hint();
        (lower.saturating_sub(self.count), upper.map(|upper| upper.saturating_sub(self.count)))
    }

    fn access(&self) -> u8 {
        access_if(&self.inner, PURE)
    }

    fn extent(&self) -> Extent {
        let (is_inhabited, last) = extent(&self.inner);
        (is_inhabited & (self.count <= last), last - self.count)
    }

    fn at(&self, position: usize) -> Item {
        at(&self.inner, self.count + position)
    }

    fn each(self, sink: Sink) -> bool {
        self.inner.enumerate().all(|(number, item)| if number < self.count { true } else { sink(item) })
    }
}

/// Lowering reads `inner` and `step` where a view is sliced.
#[kernel_std]
pub(super) struct StepBy<I = Inner> {
    pub inner: I,
    pub step: usize,
    /// How many items to skip before the next.
    pub gap: usize,
}

#[kernel_std]
impl Model for StepBy {
    fn next(&mut self) -> Option<Item> {
        self.inner.nth(replace(&mut self.gap, self.step - 1))
    }

    fn next_back(&mut self) -> Option<Item> {
        let last = lower_bound(&self.inner).checked_sub(self.gap + 1)?;
        self.inner.nth_back(remainder(last, self.step))
    }

    fn size_hint(&self) -> Hint {
        let (lower, upper) = self.inner.size_hint();
        let taken = |count: usize| count.saturating_sub(self.gap).div_ceil(self.step);
        (taken(lower), upper.map(taken))
    }

    fn access(&self) -> u8 {
        access_if(&self.inner, PURE) & !TRUSTED
    }

    fn extent(&self) -> Extent {
        let (is_inhabited, last) = extent(&self.inner);
        (is_inhabited & (self.gap == 0 || self.gap <= last), quotient(last - self.gap, self.step))
    }

    fn at(&self, position: usize) -> Item {
        at(&self.inner, self.gap + position * self.step)
    }
}

#[kernel_std]
pub(super) struct Fuse<I = Inner> {
    pub inner: I,
    pub is_done: bool,
}

#[kernel_std]
impl Model for Fuse {
    fn next(&mut self) -> Option<Item> {
        let item = if self.is_done { None } else { self.inner.next() };
        self.is_done = item.is_none();
        item
    }

    fn next_back(&mut self) -> Option<Item> {
        let item = if self.is_done { None } else { self.inner.next_back() };
        self.is_done = item.is_none();
        item
    }

    fn size_hint(&self) -> Hint {
        if self.is_done { (0, Some(0)) } else { self.inner.size_hint() }
    }

    fn access(&self) -> u8 {
        access(&self.inner)
    }

    fn extent(&self) -> Extent {
        extent(&self.inner)
    }

    fn at(&self, position: usize) -> Item {
        at(&self.inner, position)
    }

    fn each(self, sink: Sink) -> bool {
        self.is_done || pour(self.inner, sink)
    }
}
