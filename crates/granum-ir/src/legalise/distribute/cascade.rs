//! Joins a long series of values in levels, so that no small value is added to a huge total.
//!
//! An `f32` that has reached 2^24 no longer changes when 1 is added, and long before that each addition rounds the same
//! way. So a thread joins its values in groups, the groups in groups of groups, and so on. Their order is kept, which
//! makes this right for any associative reducer. One that rounds no `f32` gets a single level, which costs nothing.

use super::Distributor;
use crate::ir::{Local, Reduction, Scalar, Val};

/// More levels of smaller groups round less, and take more registers.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub levels: usize,
    /// How many values a level takes before it is joined to the next: a power of two. The last level has no limit.
    pub group: usize,
}

impl Shape {
    /// For the rounds of a scan, whose every prefix should be right to a few last places.
    pub const SCAN: Shape = Shape { levels: 6, group: 16 };
}

pub(super) struct Cascade {
    /// The latest values are in the first.
    levels: Vec<Vec<Local>>,
    count: Local,
    group: usize,
}

impl Cascade {
    /// Where the next value is joined. A call of [`Distributor::carry`] must follow each.
    pub fn latest(&self) -> &[Local] {
        &self.levels[0]
    }
}

impl Distributor<'_> {
    /// A cascade that goes on from the value in `earliest`, which becomes its last level.
    pub(super) fn cascade(&mut self, reduction: &Reduction, shape: Shape, earliest: Vec<Local>) -> Cascade {
        self.cascade_since(Val::TRUE, reduction, shape, earliest)
    }

    /// As [`Self::cascade`], within the loop that it serves. It begins in the trip where `is_first` holds.
    pub(super) fn cascade_since(
        &mut self,
        is_first: Val,
        reduction: &Reduction,
        shape: Shape,
        earliest: Vec<Local>,
    ) -> Cascade {
        let b = self.b;
        let added_levels = if reduction.rounds_f32() { shape.levels - 1 } else { 0 };
        let mut levels: Vec<_> = (0..added_levels).map(|_| self.undefined(reduction)).collect();
        let count = b.local(Scalar::U32, 1);
        b.when(is_first, || {
            b.set(count, Val::u32(0));
            levels.iter().for_each(|level| self.reset(reduction, level));
        });
        levels.push(earliest);
        Cascade { levels, count, group: shape.group }
    }

    /// Variables for a value, which keep what they held in the last trip of a loop.
    pub(super) fn undefined(&self, reduction: &Reduction) -> Vec<Local> {
        reduction.types().map(|ty| self.b.local(ty, 1)).collect()
    }

    pub(super) fn reset(&mut self, reduction: &Reduction, locals: &[Local]) {
        let identity = self.accumulator(reduction);
        self.write(locals, &self.read(&identity));
    }

    /// Counts a value, and joins each level that is now full to the next.
    pub(super) fn carry(&mut self, reduction: &Reduction, cascade: &Cascade) {
        let count = self.b.add(self.b.get(cascade.count), Val::u32(1));
        if cascade.levels.len() > 1 {
            self.b.set(cascade.count, count);
        }
        self.carry_levels(reduction, &cascade.levels, count, Val::u32(cascade.group));
    }

    /// The first of `levels` has taken `count` values in all.
    fn carry_levels(&mut self, reduction: &Reduction, levels: &[Vec<Local>], count: Val, group: Val) {
        let b = self.b;
        let [later, earlier, ..] = levels else { return };
        b.when(b.is(b.rem(count, group), 0), || {
            self.join(reduction, earlier, &self.read(earlier), &self.read(later));
            self.reset(reduction, later);
            self.carry_levels(reduction, &levels[1..], b.div(count, group), group);
        });
    }

    /// The join of all values so far.
    pub(super) fn cascade_total(&mut self, reduction: &Reduction, cascade: &Cascade) -> Vec<Val> {
        let latest = self.read(cascade.latest());
        cascade.levels[1..].iter().fold(latest, |later, earlier| self.joined(reduction, &self.read(earlier), &later))
    }
}
