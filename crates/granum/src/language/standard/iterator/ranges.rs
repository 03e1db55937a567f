//! Ranges as iterators. To lowering every kind has public fields.

use super::*;
use std::ops::Range;

/// The stand-in for any integer. A literal of it would have the wrong type.
type Step = i64;

pub(super) fn enter(catalogue: &mut Catalogue) {
    <Range<Step> as Model<family::Range>>::enter(catalogue);
    <Range<Step> as Model<family::RangeInclusive>>::enter(catalogue);
    <Range<Step> as Model<family::RangeFrom>>::enter(catalogue);
}

#[kernel_std]
fn forward(from: Step, count: usize) -> Step {
    plus(from, cast_like(count, from))
}

#[kernel_std]
fn backward(from: Step, count: usize) -> Step {
    minus(from, cast_like(count, from))
}

#[kernel_std]
fn distance(range: &Range<Step>) -> usize {
    range.end as usize - range.start as usize
}

#[kernel_std]
impl Model<family::Range> for Range<Step> {
    fn next(&mut self) -> Option<Step> {
        let Range { start, end } = *self;
        self.start = forward(start, (start < end) as usize);
        (start < end).then_some(start)
    }

    fn next_back(&mut self) -> Option<Step> {
        let Range { start, end } = *self;
        self.end = backward(end, (start < end) as usize);
        (start < end).then_some(self.end)
    }

    fn advance(&mut self, count: usize) -> bool {
        let len = count_of(self);
        self.start = forward(self.start, count.min(len));
        count <= len
    }

    fn advance_back(&mut self, count: usize) -> bool {
        let len = count_of(self);
        self.end = backward(self.end, count.min(len));
        count <= len
    }

    fn access(&self) -> u8 {
        RANDOM
    }

    fn extent(&self) -> Extent {
        (self.start < self.end, distance(self) - 1)
    }

    fn at(&self, position: usize) -> Step {
        forward(self.start, position)
    }
}

/// Takes items from one end of an inclusive range. With the last of them it becomes `1..=0`.
#[kernel_std]
fn shorten(range: &mut Range<Step>, front: usize, back: usize) -> bool {
    let (is_inhabited, last) = extent(range);
    let count = front + back;
    if is_inhabited && count <= last {
        (range.start, range.end) = (forward(range.start, front), backward(range.end, back));
    } else if is_inhabited {
        (range.start, range.end) = (cast_like(1, range.start), cast_like(0, range.start));
    }
    count == 0 || is_inhabited && count - 1 <= last
}

#[kernel_std]
impl Model<family::RangeInclusive> for Range<Step> {
    fn next(&mut self) -> Option<Step> {
        let start = self.start;
        shorten(self, 1, 0).then_some(start)
    }

    fn next_back(&mut self) -> Option<Step> {
        let end = self.end;
        shorten(self, 0, 1).then_some(end)
    }

    fn advance(&mut self, count: usize) -> bool {
        shorten(self, count, 0)
    }

    fn advance_back(&mut self, count: usize) -> bool {
        shorten(self, 0, count)
    }

    fn access(&self) -> u8 {
        COUNTED | REVERSIBLE | PURE
    }

    fn extent(&self) -> Extent {
        (self.start <= self.end, distance(self))
    }

    fn at(&self, position: usize) -> Step {
        forward(self.start, position)
    }
}

/// As in `std`, it finds an item's successor before it yields the item, and so may overflow there.
#[kernel_std]
impl Model<family::RangeFrom> for Range<Step> {
    #[inherit_overflow_checks]
    fn next(&mut self) -> Option<Step> {
        let start = self.start;
        self.start = start + cast_like(1, start);
        Some(start)
    }

    fn size_hint(&self) -> Hint {
        (usize::MAX, None)
    }

    fn access(&self) -> u8 {
        COUNTED | PURE | BOUNDED
    }

    fn extent(&self) -> Extent {
        (true, usize::MAX - 1)
    }

    #[inherit_overflow_checks]
    fn at(&self, position: usize) -> Step {
        let item = forward(self.start, position);
        let _ = item + cast_like(1, item);
        item
    }
}
