//! The models of the adapters whose number of items depends on what those are.

use super::*;

#[kernel_std]
fn at_most(iterator: &Inner) -> Hint {
    (0, iterator.size_hint().1)
}

#[kernel_std]
pub(super) struct Filter<I = Inner, P = fn(&Item) -> bool> {
    pub inner: I,
    pub keeps: P,
}

#[kernel_std]
impl Model for Filter {
    fn next(&mut self) -> Option<Item> {
        self.inner.find(&mut self.keeps)
    }

    fn next_back(&mut self) -> Option<Item> {
        self.inner.rfind(&mut self.keeps)
    }

    fn size_hint(&self) -> Hint {
        at_most(&self.inner)
    }

    fn each(self, sink: Sink) -> bool {
        let mut keeps = self.keeps;
        pour(self.inner, |item| if keeps(&item) { sink(item) } else { true })
    }
}

#[kernel_std]
pub(super) struct FilterMap<I = Inner, F = fn(Item) -> Option<Item>> {
    pub inner: I,
    pub function: F,
}

#[kernel_std]
impl Model for FilterMap {
    fn next(&mut self) -> Option<Item> {
        self.inner.find_map(&mut self.function)
    }

    fn next_back(&mut self) -> Option<Item> {
        self.inner.by_ref().rev().find_map(&mut self.function)
    }

    fn size_hint(&self) -> Hint {
        at_most(&self.inner)
    }

    fn each(self, sink: Sink) -> bool {
        let mut function = self.function;
        pour(self.inner, |item| function(item).is_none_or(sink))
    }
}

#[kernel_std]
pub(super) struct SkipWhile<I = Inner, P = fn(&Item) -> bool> {
    pub inner: I,
    pub skips: P,
    pub is_past: bool,
}

#[kernel_std]
impl Model for SkipWhile {
    fn next(&mut self) -> Option<Item> {
        self.inner.find(|item| {
            self.is_past = self.is_past || !(self.skips)(item);
            self.is_past
        })
    }

    fn size_hint(&self) -> Hint {
        at_most(&self.inner)
    }

    fn each(self, sink: Sink) -> bool {
        let SkipWhile { inner, mut skips, mut is_past } = self;
        pour(inner, |item| {
            is_past = is_past || !skips(&item);
            if is_past { sink(item) } else { true }
        })
    }
}

#[kernel_std]
pub(super) struct TakeWhile<I = Inner, P = fn(&Item) -> bool> {
    pub inner: I,
    pub takes: P,
    pub is_done: bool,
}

#[kernel_std]
impl Model for TakeWhile {
    fn next(&mut self) -> Option<Item> {
        let item = if self.is_done { None } else { self.inner.next() }?;
        self.is_done = !(self.takes)(&item);
        (!self.is_done).then_some(item)
    }

    fn size_hint(&self) -> Hint {
        if self.is_done { (0, Some(0)) } else { at_most(&self.inner) }
    }

    fn each(self, sink: Sink) -> bool {
        let TakeWhile { inner, mut takes, is_done } = self;
        is_done || pour(inner.map_while(|item| takes(&item).then_some(item)), sink)
    }
}

#[kernel_std]
pub(super) struct MapWhile<I = Inner, F = fn(Item) -> Option<Item>> {
    pub inner: I,
    pub function: F,
}

#[kernel_std]
impl Model for MapWhile {
    fn next(&mut self) -> Option<Item> {
        self.inner.next().and_then(&mut self.function)
    }

    fn size_hint(&self) -> Hint {
        at_most(&self.inner)
    }

    fn each(self, sink: Sink) -> bool {
        let mut function = self.function;
        for item in self.inner {
            let Some(mapped) = function(item) else { break };
            if !sink(mapped) {
                return false;
            }
        }
        true
    }
}

#[kernel_std]
pub(super) struct Peekable<I = Inner> {
    pub inner: I,
    pub peeked: Option<Option<Item>>,
}

#[kernel_std]
impl Model for Peekable {
    fn next(&mut self) -> Option<Item> {
        self.peeked.take().unwrap_or_else(|| self.inner.next())
    }

    fn next_back(&mut self) -> Option<Item> {
        match &mut self.peeked {
            Some(None) => None,
            Some(peeked) => self.inner.next_back().or_else(|| peeked.take()),
            None => self.inner.next_back(),
        }
    }

    fn size_hint(&self) -> Hint {
        let (lower, upper) = self.inner.size_hint();
        match self.peeked {
            Some(None) => (0, Some(0)),
            Some(_) => (lower.saturating_add(1), upper.and_then(|upper| upper.checked_add(1))),
            None => (lower, upper),
        }
    }

    fn access(&self) -> u8 {
        0
    }
}
