//! The lanes of a thread: which of them has an effect, and how they agree again after each has acted for itself.

use super::{ACTIVE, DEAD, Distributor, position};
use crate::ir::{Instruction, Position, Scalar, Val};

impl Distributor<'_> {
    pub(super) fn lane(&self) -> Val {
        self.b.rem(position(Position::Thread), Val::u32(self.variant.lanes))
    }

    pub(super) fn team_rank(&self) -> Val {
        self.b.div(position(Position::Thread), Val::u32(self.variant.lanes))
    }

    /// Emits an effect of a thread, on one of its lanes.
    pub(super) fn once(&mut self, emit: impl FnOnce(&mut Self)) {
        let b = self.b;
        b.when(if self.is_per_lane { Val::TRUE } else { b.is(self.lane(), 0) }, || emit(self));
    }

    /// As [`Self::once`], and gives every lane the result.
    pub(super) fn once_for_all(&mut self, ty: Scalar, emit: impl FnOnce(&mut Self) -> Val) -> Val {
        if self.is_per_lane {
            return emit(self);
        }
        let b = self.b;
        let result = b.variable(Val::bits(ty, 0));
        self.once(|d| b.set(result, emit(d)));
        b.shuffle(b.get(result), Val::u32(0), self.variant.lanes)
    }

    /// Emits code in which each lane acts for itself, and tells it whether that was so before. If one lane faults, all
    /// lanes of its thread do.
    pub(super) fn per_lane(&mut self, emit: impl FnOnce(&mut Self, Val)) {
        if self.is_per_lane {
            return emit(self, Val::TRUE);
        }
        let faults = self.faults;
        self.is_per_lane = true;
        self.catching(|d| emit(d, Val::FALSE));
        self.is_per_lane = false;
        if self.faults > faults {
            let b = self.b;
            b.when(b.group_vote(b.ne(b.get(self.jump), ACTIVE), self.variant.lanes), || self.suspend(DEAD));
        }
    }

    /// As [`Self::once`], for an effect that may fault.
    pub(super) fn once_apart(&mut self, emit: impl FnOnce(&mut Self)) {
        let b = self.b;
        self.per_lane(|d, is_per_lane| b.when(b.or(is_per_lane, b.is(d.lane(), 0)), || emit(d)));
    }

    /// Runs `emit`, in which lanes may fault on their own, and then makes all lanes of a thread agree.
    pub(super) fn reuniting<R>(&mut self, emit: impl FnOnce(&mut Self) -> R) -> R {
        let b = self.b;
        let faults = self.faults;
        let together = !self.is_per_lane;
        self.is_per_lane = true;
        let result = emit(self);
        self.is_per_lane = !together;
        if together && self.faults > faults {
            b.when(b.group_vote(b.eq(b.get(self.jump), DEAD), self.variant.lanes), || b.set(self.jump, DEAD));
        }
        result
    }

    pub(super) fn order_lanes(&self) {
        if self.variant.lanes > 1 {
            self.b.effect(Instruction::GroupBarrier { width: self.variant.lanes });
        }
    }
}
