//! Joins a value into an element of a `Scatter`: scalar by scalar if the reducer allows that, or else under a lock.

use super::Distributor;
use crate::ir::{AtomicOp, Cell, Instruction, Pseudo, Reduction, Scalar, Val};
use crate::legalise::layout::{state, word};

impl Distributor<'_> {
    pub(super) fn scatter(&mut self, cells: &[(Cell, Val)], reduction: &Reduction) {
        let b = self.b;
        let (places, values): (Vec<_>, Vec<_>) =
            cells.iter().map(|(at, value)| (self.address(at), self.value(*value))).unzip();
        if let Some(operations) = self.kernel.componentwise(reduction) {
            for ((op, at), value) in operations.into_iter().zip(places).zip(values) {
                b.pseudo(Pseudo::Scatter { op, array: cells[0].0.array, at, value });
            }
            return;
        }
        self.with_lock(cells[0].0.element, |d| {
            let old = places.iter().zip(&values).map(|(&at, value)| b.load(value.ty, at, true));
            let new = d.inline(&reduction.join, &old.chain(values.iter().copied()).collect::<Vec<_>>());
            places.iter().zip(new).for_each(|(&at, value)| b.store(at, value));
        });
    }

    /// Emits code that holds the lock of one of the kernel's elements.
    pub(super) fn with_lock(&mut self, element: Val, emit: impl FnOnce(&mut Self)) {
        let b = self.b;
        let element = b.cast(self.value(element), Scalar::U32);
        let slot = b.mul(b.rem(element, Val::u32(state::LOCK_COUNT)), Val::u32(4));
        let lock = b.displaced(self.host.fixed(word::STATE, state::LOCKS), slot);
        let free = Val::u32(0);
        let held = Val::u32(1);
        // The lock is released within the loop, so that its holder never waits for the rest of its warp. Leaving
        // depends on what the release returns, or a compiler would move the release out of the loop.
        let pending = b.variable(Val::TRUE);
        b.repeat(|done| {
            b.when(b.eq(b.atomic(AtomicOp::CompareExchange(free), lock, held), free), || {
                b.effect(Instruction::Fence);
                self.holds_lock = true;
                self.catching(emit);
                self.holds_lock = false;
                b.effect(Instruction::Fence);
                b.set(pending, b.eq(b.atomic(AtomicOp::Swap, lock, free), free));
            });
            b.leave_if(b.not(b.get(pending)), done);
        });
        b.leave_if(b.not(self.is_active()), self.catch);
    }
}
