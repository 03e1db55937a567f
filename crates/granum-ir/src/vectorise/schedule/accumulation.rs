//! Accumulations, and the private copies of their arrays. `ir::accumulation` explains both.

use super::Scheduler;
use crate::ir::{AccessId, Accumulation, ArrayId, AtomicOp, BinaryOp, Critical, Merge, MergedField, Scalar, Val};
use crate::prove::{Sharers, sharers};
use crate::source::view_words;
use crate::vectorise::frame;
use crate::vectorise::routine::{Address, Memory, Op, Purpose};

impl Scheduler<'_> {
    fn sharers(&self, access: AccessId) -> Sharers {
        if self.holds_element { Sharers::None } else { sharers(self.variant.proof.as_deref(), self.kernel, access) }
    }

    pub(super) fn accumulate(&mut self, accumulation: &Accumulation) {
        let b = self.b;
        let &Accumulation { access, cell, op, value, overflow, .. } = accumulation;
        let at = self.address(&cell);
        let value = self.value(value);
        let check = |old| {
            overflow.inspect(|&site| {
                b.when(b.overflows(op, old, value, Val::TRUE), || b.effect(Op::Fault(site, Vec::new())))
            });
        };
        let plainly = |s: &mut Self| {
            let old = s.load(value.ty, at);
            check(old);
            b.effect(Op::Store(at, vec![b.binary(op, old, value)]));
        };
        let sharers = self.sharers(access);
        if sharers == Sharers::None {
            return plainly(self);
        } else if self.kernel.analysis.treatments[cell.array].is_locked {
            return self.exclusively(access, cell.element, plainly);
        }
        // A team runs on one thread.
        let is_atomic = sharers == Sharers::Launch && matches!(at.memory, Memory::Shared(_));
        let (op, operand) = b.commutative(op, value);
        match overflow {
            None => b.effect(Op::Accumulate { op, at, value: operand, is_atomic }),
            Some(_) if is_atomic => self.each_lane(|s| check(s.instruction(AtomicOp::Add, at, operand))),
            Some(_) => self.each_lane(plainly),
        }
    }

    pub(super) fn critical(&mut self, critical: &Critical) {
        let run = |s: &mut Self| _ = s.inline(&critical.body, &[]);
        let is_locked = self.kernel.analysis.treatments[self.kernel.accesses[critical.access].array].is_locked;
        match is_locked && self.sharers(critical.access) != Sharers::None {
            true => self.exclusively(critical.access, critical.element, run),
            false => run(self),
        }
    }

    /// Emits code that has an element to itself.
    fn exclusively(&mut self, access: AccessId, element: Val, emit: impl FnOnce(&mut Self)) {
        let memory = self.memory(self.kernel.accesses[access].array);
        let needs_lock = self.sharers(access) == Sharers::Launch && matches!(memory, Memory::Shared(_));
        let element = self.value(element);
        self.holds_element = true;
        self.each_lane(|s| if needs_lock { s.with_lock(element, emit) } else { emit(s) });
        self.holds_element = false;
    }

    pub(super) fn open_accumulated(&mut self, array: ArrayId, merge: &Merge) {
        let b = self.b;
        self.each_field(array, merge, &mut |s, field, [target, copy, base]| {
            let value = s.load(field.ty, target);
            [copy, base].into_iter().for_each(|at| b.effect(Op::Store(at, vec![value])));
        });
    }

    pub(super) fn merge_accumulated(&mut self, array: ArrayId, merge: &Merge) {
        let b = self.b;
        self.each_field(array, merge, &mut |s, field, [target, copy, base]| {
            let [latest, base] = [copy, base].map(|at| s.load(field.ty, at));
            // What lies between the elements belongs to others.
            b.when(b.not(b.have_same_bits(latest, base)), || {
                let old = s.load(field.ty, target);
                if let Some(site) = field.overflow {
                    b.when(b.change_overflows(old, base, latest), || b.effect(Op::Fault(site, Vec::new())));
                }
                let merged = b.binary(field.op, old, b.change(field.op, base, latest));
                let is_exact = if field.op == BinaryOp::Add { b.have_same_bits(old, base) } else { Val::FALSE };
                b.effect(Op::Store(target, vec![b.select(is_exact, latest, merged)]));
            });
        });
    }

    /// Visits each scalar that may be accumulated into: in the array, in the copy and in its base.
    fn each_field(&mut self, id: ArrayId, merge: &Merge, visit: &mut dyn FnMut(&mut Self, &MergedField, [Address; 3])) {
        let b = self.b;
        let array = &self.kernel.arrays[id];
        let first = self.kernel.first_word(id);
        let last = |axis| b.sub(Val::word(Scalar::U64, first + view_words::extent(axis)), Val::size(1));
        let last: Vec<_> = (0..array.rank).map(last).collect();
        let span = b.add(self.offset_of(id, &last), Val::size(array.element_size));
        let records = b.div(span, Val::size(merge.stride));
        let per_stripe = b.add(b.div(records, Val::size(frame::STRIPES)), Val::size(1));
        let first = b.mul(self.frame_word(frame::START), per_stripe);
        let stripe = [first, b.add(first, per_stripe)].map(|record| b.min(record, records));
        self.counted(stripe, Some(Purpose::Upkeep), None, &mut |s, record| {
            for field in &merge.fields {
                let offset = b.add(b.mul(record, Val::size(merge.stride)), Val::size(field.offset));
                let places =
                    [(s.memory(id), offset), (s.own_memory(id), offset), (s.own_memory(id), b.add(offset, span))];
                visit(s, field, places.map(|(memory, offset)| Address { memory, offset, access: None }));
            }
        });
    }
}
