//! Borrowing places, and following references.

use super::value::{Mutability, Place, Value};
use super::variable::Storage;
use super::{Lowered, Lowerer};
use crate::ir::{ArrayId, Location};
use std::rc::Rc;

/// The uses of [pinned](crate::source::tree::Reach::Pinned) elements. The native copy has plain references to them,
/// under which no other thread may write.
#[derive(Default)]
pub(super) struct Pins {
    /// The arrays in which they lie.
    pub arrays: Vec<ArrayId>,
    /// The uses that may come after a barrier, of references from before it.
    pub across_barriers: Vec<(ArrayId, Location)>,
    /// Every use, with the time of its reference.
    uses: Vec<(ArrayId, Location, Time)>,
    /// How many points have been lowered at which a team meets.
    pub meetings: usize,
}

/// A point during lowering.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Time {
    registers: usize,
    meetings: usize,
}

impl Pins {
    pub fn pin(&mut self, array: ArrayId, registers: usize) -> Time {
        self.arrays.push(array);
        Time { registers, meetings: self.meetings }
    }

    pub fn note_use(&mut self, array: ArrayId, at: Location, made: Time) {
        self.uses.push((array, at, made));
        if made.meetings != self.meetings {
            self.across_barriers.push((array, at));
        }
    }

    pub fn at_loop(&self, registers: usize) -> (Time, usize) {
        (Time { registers, meetings: self.meetings }, self.uses.len())
    }

    /// A barrier at the end of a loop comes before the uses in its next trip.
    pub fn after_loop(&mut self, (start, earlier_uses): (Time, usize)) {
        if start.meetings != self.meetings {
            let from_outside = self.uses[earlier_uses..].iter().filter(|(.., made)| made.registers <= start.registers);
            self.across_barriers.extend(from_outside.map(|&(array, at, _)| (array, at)));
        }
    }
}

impl Place {
    pub fn reference(self, mutability: Mutability) -> Value {
        Value::Ref(Rc::new(self), mutability)
    }

    pub fn any(&self, test: &dyn Fn(&Place) -> bool) -> bool {
        match self {
            Place::Choice(_, options) => options.iter().any(|option| option.any(test)),
            Place::Slice { array, .. } => array.any(test),
            _ => test(self),
        }
    }
}

impl Lowerer<'_> {
    /// The same place for reading. A variable that does not hold scalars gives what it holds now, and a choice between
    /// values becomes one between places.
    pub(super) fn opened(&mut self, place: Place) -> Place {
        match place {
            Place::Local(storage, copy) => match &*storage.settled() {
                Storage::Open(open) => {
                    let value = self.read_open(open);
                    self.opened(Place::Value(value))
                }
                _ => Place::Local(storage.settled(), copy),
            },
            Place::Value(Value::Choice(selector, options)) => {
                Place::Choice(selector, options.iter().cloned().map(Place::Value).collect())
            }
            place => place,
        }
    }

    /// The place behind any references.
    pub(super) fn target(&mut self, place: Place) -> Place {
        self.follow(place).0
    }

    /// The same, and whether all of the references are mutable, if there are any.
    pub(super) fn follow(&mut self, place: Place) -> (Place, Option<Mutability>) {
        match self.opened(place) {
            Place::Value(Value::Ref(target, mutability)) => {
                let (target, inner) = self.follow(Place::clone(&target));
                (target, Some(inner.map_or(mutability, |inner| inner.min(mutability))))
            }
            Place::Choice(selector, options) => {
                let (targets, mutabilities): (Vec<_>, Vec<_>) =
                    options.iter().map(|option| self.follow(option.clone())).unzip();
                (Place::Choice(selector, targets.into()), mutabilities.into_iter().flatten().min())
            }
            place => (place, None),
        }
    }

    /// `*place`, whose type has `depth` references. A coercion may have left more of them in the value, and a shared
    /// borrow fewer.
    pub(super) fn dereference(&mut self, place: Place, depth: usize) -> Place {
        if depth == 0 {
            return self.target(place);
        }
        match self.opened(place) {
            Place::Choice(selector, options) => {
                Place::Choice(selector, options.iter().map(|option| self.dereference(option.clone(), depth)).collect())
            }
            Place::Value(Value::Ref(target, _)) if self.depth_of(&target).is_none_or(|inner| inner >= depth) => {
                match self.depth_of(&target) {
                    Some(inner) if inner > depth => self.dereference(Place::clone(&target), depth),
                    _ => Place::clone(&target),
                }
            }
            place => place,
        }
    }

    /// How many references lead from the place to its target, unless it has no value.
    fn depth_of(&mut self, place: &Place) -> Option<usize> {
        match self.opened(place.clone()) {
            Place::Value(Value::Ref(target, _)) => Some(1 + self.depth_of(&target).unwrap_or(0)),
            Place::Value(Value::Undefined) => None,
            Place::Choice(_, options) => options.iter().filter_map(|option| self.depth_of(option)).max(),
            _ => Some(0),
        }
    }

    /// `&place`. The CPU copies an element of a view when it is borrowed, unless it is pinned, and so does this.
    pub(super) fn borrow(&mut self, place: Place) -> Lowered {
        let place = self.target(place);
        let is_copied = |place: &Place| matches!(place, Place::Element { origin, .. } if origin.pinned.is_none());
        if !place.any(&is_copied) {
            return Ok(place.reference(Mutability::Shared));
        }
        self.each_place(place, &mut |l, place| match place {
            Place::Slice { array, start, len } => {
                let array = Rc::new(Place::Value(l.read(&array)?));
                Ok(Place::Slice { array, start, len }.reference(Mutability::Shared))
            }
            _ => l.read(&place).map(Value::lent),
        })
    }

    /// `&mut place`. For an element of a view it counts as a write, as it does on the CPU.
    pub(super) fn borrow_mut(&mut self, place: Place) -> Lowered {
        self.admit_borrow(&place)?;
        Ok(place.reference(Mutability::Unique))
    }

    fn admit_borrow(&mut self, place: &Place) -> Lowered<()> {
        match place {
            Place::Element { origin, .. } | Place::Unlocated { origin, .. } => {
                self.element_borrows += usize::from(origin.pinned.is_none());
                self.admit_write(origin.view.array)
            }
            Place::Slice { array, .. } => self.admit_borrow(array),
            Place::Choice(_, options) => options.iter().try_for_each(|option| self.admit_borrow(option)),
            _ => Ok(()),
        }
    }

    /// A reference to a part of what another one refers to.
    pub(super) fn lend(&mut self, place: Place, mutability: Mutability) -> Value {
        match mutability {
            Mutability::Shared => self.target(place).reference(mutability),
            Mutability::Unique => place.reference(mutability),
        }
    }
}
