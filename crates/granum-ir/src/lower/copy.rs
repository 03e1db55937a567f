//! Copies long arrays with a loop. A GPU's compiler takes minutes over a statement for each item.
//!
//! A value is always read item by item. If it is written before anything can change its source, the write is a loop
//! that reads the source again, and the first reads are dead.

use super::value::{Place, Value};
use super::{Lowered, Lowerer};
use crate::ir::{Effect, Stmt, Val};
use crate::source::Kind;

/// An array of more items than this is copied by a loop.
const UNROLLED_COPY: usize = 64;

/// A value that holds a long array, and where it came from.
pub(super) struct LongRead {
    value: Value,
    source: Place,
    /// The register of the read's last statement.
    last: Val,
}

fn holds_long_array(value: &Value) -> bool {
    matches!(value, Value::Aggregate(Kind::Array, items) if items.len() > UNROLLED_COPY)
        || value.parts().any(holds_long_array)
}

/// The register of a statement that changes nothing.
fn harmless(stmt: &Stmt<Effect>) -> Option<Val> {
    match *stmt {
        Stmt::Let(to, _) | Stmt::Do(Effect::Load(to, _) | Effect::Locate { element: to, .. }) => Some(to),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn note_read(&mut self, value: &Value, source: &Place) {
        if holds_long_array(value) && value.is_plain() {
            let last = self.b.block_so_far().last().and_then(harmless);
            self.long_read = last.map(|last| LongRead { value: value.clone(), source: source.clone(), last });
        }
    }

    /// The place that is certain to still hold `value`, if that holds a long array.
    pub(super) fn source_of(&self, value: &Value) -> Option<Place> {
        let read = self.long_read.as_ref().filter(|read| read.value.is(value))?;
        let block = self.b.block_so_far();
        let latest_first = block.iter().rev().filter(|stmt| !self.serves_overflow_check(stmt));
        let is_fresh = latest_first.map_while(harmless).any(|register| register == read.last);
        is_fresh.then(|| read.source.clone())
    }

    /// The places have one type, so they are the same or apart.
    pub(super) fn copy(&mut self, to: &Place, from: &Place) -> Lowered<()> {
        let copy_part = |l: &mut Self, position| {
            let [to, from] = [to, from].map(|place| l.part(place, position));
            l.copy(&to, &from)
        };
        match from.layout().filter(|_| !to.is_stored() && !from.is_stored()) {
            Some((Kind::Array, items)) if items.len() > UNROLLED_COPY => {
                self.b.count(Val::size(items.len()), |position| copy_part(self, position))
            }
            Some((_, parts)) => (0..parts.len()).try_for_each(|position| copy_part(self, Val::size(position))),
            None => self.read(from).and_then(|value| self.write(to, value)),
        }
    }
}
