//! The effects of a kernel, as those of a [tree](super::tree).

use super::Operand;
use super::structure::{Name, Structurer};
use super::tree::{Memory, Op, Owner, Place, Role};
use crate::ir::{Accumulation, AtomicOp, BinaryOp, Cell, Effect, Scalar, Val};
use crate::lower::Refusal;

impl Structurer<'_> {
    fn place(&self, Cell { array, element, offset }: Cell, ty: Scalar) -> Place {
        let entry = &self.kernel.arrays[array];
        let role = if entry.written || entry.is_scratch() { Role::Working } else { Role::Values };
        Place {
            memory: Memory { owner: Owner::Operand(Operand::Array(array)), role },
            index: (0..entry.rank).map(|axis| self.read(Name::Root(element, axis))).collect(),
            offset: self.below(offset, entry.element_size - ty.bytes() + 1),
        }
    }

    fn opaque(&self, ty: Scalar, operands: Vec<Val>, reason: &str) -> Val {
        self.b.opaque(ty, operands, Refusal { location: self.at, reason: reason.into() })
    }

    /// An update whose effect depends on the order of the threads.
    fn unordered(&self, cell: Cell, value: Val, reason: &str) {
        let place = self.place(cell, value.ty);
        let change = self.opaque(value.ty, vec![self.value(value), self.b.load(value.ty, place.clone())], reason);
        self.b.effect(Op::Update(place, BinaryOp::Add, change));
    }

    pub fn effect(&mut self, effect: &Effect) {
        const LOCKED: &str = "this operator does more than add to an element that threads may share; \
                              read the element, and assign the result to it";
        const ATOMIC: &str = "the outcome of this atomic depends on the order of the threads; \
                              run it on the queue in a launch of its own, or use a scan or a reduction";
        const SCATTERED: &str = "a `Scatter` has a derivative only if its reducer adds; gather the values instead";
        let b = self.b;
        match *effect {
            Effect::Locate { element, ref root, .. } => {
                root.iter().enumerate().for_each(|(axis, &at)| self.assign(Name::Root(element, axis), self.value(at)));
            }
            Effect::Load(to, cell) => {
                let loaded = b.load(to.ty, self.place(cell, to.ty));
                self.define(&[to], &[if self.in_lock { self.opaque(to.ty, vec![loaded], LOCKED) } else { loaded }]);
            }
            Effect::Store(cell, value) if self.in_lock => self.unordered(cell, value, LOCKED),
            Effect::Store(cell, value) => b.effect(Op::Store(self.place(cell, value.ty), self.value(value))),
            Effect::Accumulate(Accumulation { cell, op, value, .. }) => {
                b.effect(Op::Update(self.place(cell, value.ty), op, self.value(value)));
            }
            Effect::Critical(ref critical) => {
                let outer = std::mem::replace(&mut self.in_lock, true);
                self.call(&critical.body, &[]);
                self.in_lock = outer;
            }
            Effect::Atomic(old, op, cell, value) => {
                let place = self.place(cell, value.ty);
                let seen = self.opaque(old.ty, vec![self.value(value), b.load(old.ty, place.clone())], ATOMIC);
                match AtomicOp::arithmetic(op).filter(|op| Accumulation::OPS.contains(op)) {
                    Some(op) => b.effect(Op::Update(place, op, self.value(value))),
                    None => self.unordered(cell, value, ATOMIC),
                }
                self.define(&[old], &[seen]);
            }
            Effect::Scatter(ref cells, ref reduction) => {
                for (&(cell, value), adds) in cells.iter().zip(self.kernel.additions(reduction)) {
                    match adds {
                        true => b.effect(Op::Update(self.place(cell, value.ty), BinaryOp::Add, self.value(value))),
                        false => self.unordered(cell, value, SCATTERED),
                    }
                }
            }
            Effect::Clear { array, .. } => {
                // A clearing need not wait for earlier uses of the scratch, and on the way back the later ones are earlier.
                let meet = || effect.is_barrier(&self.kernel.arrays).then(|| b.effect(Op::Barrier));
                meet();
                b.effect(Op::Clear(Memory { owner: Owner::Operand(Operand::Array(array)), role: Role::Working }));
                meet();
            }
            Effect::Barrier { .. } => b.effect(Op::Barrier),
            Effect::Nested(ref nested) => self.nested(nested),
            Effect::Collective { ref exchange, ref values, ref results, .. } => {
                let received = self.collective(exchange, &self.all(values));
                self.define(results, &received);
            }
            // A kernel with fences is refused as a whole.
            Effect::Overflow { .. } | Effect::Rare | Effect::Fence(_) | Effect::Print { .. } | Effect::Fault { .. } => {
            }
        }
    }
}
