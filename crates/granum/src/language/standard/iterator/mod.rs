//! Iterators.
//!
//! The native copy has those of `std`. Lowering has a *model* in place of each: a struct with `next`, which is all that
//! an iterator needs, and with the methods here that let a loop over it be as plain as one written by hand.
//!
//! - A *counted* iterator knows its last position and its item at each, so a loop over it has only a counter.
//! - Any other may run the loop itself, in `each`, so that `filter` is an `if` and `flat_map` two loops.
//!
//! Both need the iterator by value. Whatever lies in a mutable variable is hidden from the prover.

pub mod adapters;
pub mod consumers;
mod counting;
mod filters;
mod joins;
mod ranges;
pub(crate) mod sources;

use super::intrinsic::*;
use super::{Item, Model};
use crate::language::caller::Caller;
use crate::language::witness::{describer, slot};
use granum_ir::source::{Catalogue, Def, Method, family};
use granum_macros::kernel_std;

/// The stand-in for any iterator.
type Inner = std::iter::Empty<Item>;
/// The body of a loop. It says whether to go on.
type Sink = fn(Item) -> bool;
/// Whether there are items, and the last position if so. Unlike their number, that always fits.
type Extent = (bool, usize);
type Hint = (usize, Option<usize>);

// What `access` says of an iterator. It is a constant. An adapter asks what it adapts only once: each call is inlined,
// so asking twice would double the time of lowering with each adapter in a chain.

/// It has `extent`, and `at` for each position in turn.
const COUNTED: u8 = 1;
/// The positions may be visited backwards too.
const REVERSIBLE: u8 = 2;
/// They may be visited in any order, or not at all, because making an item runs no closure.
const PURE: u8 = 4;
/// `std` zips two such iterators by position, and so takes no item that it does not need.
const TRUSTED: u8 = 8;
/// It has fewer than 2^64 items.
const BOUNDED: u8 = 16;
const RANDOM: u8 = COUNTED | REVERSIBLE | PURE | TRUSTED | BOUNDED;

/// Declares a function that calls each method of whatever iterator it is given.
macro_rules! methods {
    ($($method:ident: $function:item)*) => {$(
        #[kernel_std]
        #[intrinsic(OfIterator(Method::$method))]
        $function
    )*};
}

methods! {
    Access: fn access<I>(iterator: &I) -> u8 {}
    Extent: fn extent<I>(iterator: &I) -> Extent {}
    At: fn at<I: Iterator>(iterator: &I, position: usize) -> I::Item {}
    Each: fn each(iterator: Inner, sink: Sink) -> bool {}
    Advance: fn advance<I>(iterator: &mut I, count: usize) -> bool {}
    AdvanceBack: fn advance_back<I>(iterator: &mut I, count: usize) -> bool {}
}

#[kernel_std]
fn is<I>(iterator: &I, flags: u8) -> bool {
    access(iterator) & flags == flags
}

/// The access to an iterator if it has these flags, and otherwise none.
#[kernel_std]
fn access_if<I>(iterator: &I, flags: u8) -> u8 {
    let all = access(iterator);
    if all & flags == flags { all } else { 0 }
}

/// The number of items of a counted iterator. One with 2^64 loses the last, which no one lives to see.
#[kernel_std]
fn count_of<I>(iterator: &I) -> usize {
    let (is_inhabited, last) = extent(iterator);
    let last = if is(iterator, BOUNDED) { last } else { last.min(usize::MAX - 1) };
    if is_inhabited { last + 1 } else { 0 }
}

#[kernel_std]
fn lower_bound(iterator: &Inner) -> usize {
    iterator.size_hint().0
}

/// The `len` of a user's iterator that does not have its own.
pub(crate) fn usual_len() -> Def {
    describer(|| lower_bound_marked_granum_device(slot().get(), Caller::Kernel))()
}

/// What an iterator has that lacks the method.
#[kernel_std]
impl Model<family::Iterator> for Inner {
    fn access(&self) -> u8 {
        0
    }

    fn size_hint(&self) -> Hint {
        if !is(self, COUNTED) {
            return (0, None);
        }
        let (is_inhabited, last) = extent(self);
        if !is(self, BOUNDED) && is_inhabited && last == usize::MAX {
            (usize::MAX, None)
        } else {
            (count_of(self), Some(count_of(self)))
        }
    }

    fn len(&self) -> usize {
        lower_bound(self)
    }

    /// Skips items, and says whether there were so many.
    fn advance(&mut self, count: usize) -> bool {
        (0..count).all(|_| self.next().is_some())
    }

    fn advance_back(&mut self, count: usize) -> bool {
        (0..count).all(|_| self.next_back().is_some())
    }

    /// What `for` calls. It says whether the sink took every item.
    fn for_each(self, sink: Sink) -> bool {
        if is(&self, COUNTED) {
            count_while(count_of(&self), |position| sink(at(&self, position)))
        } else {
            each(self, sink)
        }
    }

    fn each(mut self, sink: Sink) -> bool {
        while let Some(item) = self.next() {
            if !sink(item) {
                return false;
            }
        }
        true
    }
}

/// Hands the sink each item.
#[kernel_std]
fn pour<I: Iterator>(items: I, sink: impl FnMut(I::Item) -> bool) -> bool {
    own(items).all(sink)
}

pub(super) fn enter(catalogue: &mut Catalogue) {
    <Inner as Model<family::Iterator>>::enter(catalogue);
    ranges::enter(catalogue);
    sources::enter(catalogue);
}
