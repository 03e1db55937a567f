//! The iterators over arrays, slices, views and options, over other iterators, and those that a closure makes.

use super::*;
use std::ops::Range;

pub(super) fn enter(catalogue: &mut Catalogue) {
    <[Item; 1] as Model<family::Array>>::enter(catalogue);
    <Result<Item, ()> as Model<family::Optional>>::enter(catalogue);
    <&mut Inner as Model<family::Lent>>::enter(catalogue);
}

/// An item for each position.
#[kernel_std]
pub(crate) struct Listed<F = fn(usize) -> Item, A = fn() -> u8, R = ()> {
    positions: Range<usize>,
    /// It has no effects.
    item: F,
    /// A closure, because a number would stop being a constant in a mutable variable.
    access: A,
    /// What `chunks_exact` leaves over.
    pub rest: R,
}

/// An iterator of `std`, of the type `I`, over a slice or an array.
#[kernel_std]
pub(crate) fn listed<T, I>(count: usize, item: impl Fn(usize) -> T, rest: impl Sized) -> I {
    recast(Listed { positions: 0..count, item, access: || RANDOM, rest })
}

/// One over something else.
#[kernel_std]
pub(crate) fn untrusted<T>(count: usize, item: impl Fn(usize) -> T) -> Inner {
    recast(Listed { positions: 0..count, item, access: || RANDOM & !TRUSTED, rest: () })
}

#[kernel_std]
impl Model for Listed {
    fn next(&mut self) -> Option<Item> {
        self.positions.next().map(self.item)
    }

    fn next_back(&mut self) -> Option<Item> {
        self.positions.next_back().map(self.item)
    }

    fn advance(&mut self, count: usize) -> bool {
        advance(&mut self.positions, count)
    }

    fn advance_back(&mut self, count: usize) -> bool {
        advance_back(&mut self.positions, count)
    }

    fn access(&self) -> u8 {
        (self.access)()
    }

    fn extent(&self) -> Extent {
        extent(&self.positions)
    }

    fn at(&self, position: usize) -> Item {
        (self.item)(self.positions.start + position)
    }
}

#[kernel_std]
impl Model<family::Array> for [Item; 1] {
    fn into_iter(self) -> Listed {
        listed(length(&self), move |position| moved_item(&self, position), ())
    }
}

#[kernel_std]
impl Model<family::Optional> for Result<Item, ()> {
    fn into_iter(self) -> Inner {
        let (is_present, value) = presence(self);
        untrusted(is_present as usize, move |_| value)
    }
}

/// Whether an `Option` or a `Result` has a value, and the value. That is borrowed if the argument is.
#[kernel_std]
#[intrinsic(Presence)]
fn presence(optional: Result<Item, ()>) -> (bool, Item) {}

#[kernel_std]
pub(crate) struct Generated<F = fn() -> Option<Item>> {
    pub next: F,
}

#[kernel_std]
impl Model for Generated {
    fn next(&mut self) -> Option<Item> {
        (self.next)()
    }
}

/// `&mut` of an iterator. It is not counted, since each item must leave the other.
#[kernel_std]
struct Lent<I = &'static mut Inner> {
    inner: I,
}

#[kernel_std]
impl Model<family::Lent> for &'static mut Inner {
    fn into_iter(self) -> Lent {
        Lent { inner: self }
    }
}

#[kernel_std]
impl Model for Lent {
    fn next(&mut self) -> Option<Item> {
        (*self.inner).next()
    }

    fn next_back(&mut self) -> Option<Item> {
        (*self.inner).next_back()
    }

    fn advance(&mut self, count: usize) -> bool {
        advance(self.inner, count)
    }

    fn advance_back(&mut self, count: usize) -> bool {
        advance_back(self.inner, count)
    }

    fn size_hint(&self) -> Hint {
        (*self.inner).size_hint()
    }

    fn access(&self) -> u8 {
        0
    }
}
