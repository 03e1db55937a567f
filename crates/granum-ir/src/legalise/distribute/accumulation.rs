//! Accumulations, and a block's private copies of their arrays. `ir::accumulation` explains both.

use super::{Distributor, position};
use crate::ir::{
    AccessId, Accumulation, Address, AtomicOp, Base, Critical, Instruction, MergedField, Position, Pseudo, Scalar,
    Usage, Val,
};
use crate::legalise::layout::word;
use crate::prove::{Sharers, sharers};
use crate::source::view_words;

impl Distributor<'_> {
    fn is_shared(&self, access: AccessId) -> bool {
        !self.holds_lock && sharers(self.variant.proof.as_deref(), self.kernel, access) != Sharers::None
    }

    fn needs_lock(&self, access: AccessId) -> bool {
        self.is_shared(access) && self.kernel.analysis.treatments[self.kernel.accesses[access].array].is_locked
    }

    pub(super) fn accumulation(&mut self, accumulation: &Accumulation) {
        let b = self.b;
        let &Accumulation { access, cell, op, value, overflow, was_atomic } = accumulation;
        if self.needs_lock(access) {
            return self.once_apart(|d| d.with_lock(cell.element, |d| d.accumulation(accumulation)));
        }
        let value = self.value(value);
        let check = |d: &mut Self, old| {
            overflow.inspect(|&site| b.when(b.overflows(op, old, value, Val::TRUE), || d.fault(site, &[])));
        };
        if !self.is_shared(access) {
            let old = self.load_written(value.ty, &cell, false);
            check(self, old);
            return self.once(|d| {
                d.watch(&cell, Usage::Write, None);
                b.store(d.address(&cell), b.binary(op, old, value));
            });
        }
        let (op, operand) = b.commutative(op, value);
        if overflow.is_none() {
            return self.once(|d| {
                d.watch(&cell, Usage::Atomic, None);
                let at = d.address(&cell);
                // Looking for neighbours to combine with would make each of the user's atomics dearer than they expect.
                // And a thread's fence would not cover what a neighbour has taken over.
                match AtomicOp::of(op).filter(|_| was_atomic || d.kernel.analysis.has_fences) {
                    Some(op) => _ = b.atomic(op, at, operand),
                    None => b.pseudo(Pseudo::Accumulate { op, at, value: operand }),
                }
            });
        }
        let old = self.once_for_all(value.ty, |d| {
            d.watch(&cell, Usage::Atomic, None);
            b.atomic(AtomicOp::Add, d.address(&cell), operand)
        });
        check(self, old);
    }

    pub(super) fn critical(&mut self, critical: &Critical) {
        let run = |d: &mut Self| _ = d.inline(&critical.body, &[]);
        if self.needs_lock(critical.access) {
            self.once_apart(|d| d.with_lock(critical.element, run))
        } else {
            run(self)
        }
    }

    /// Emits code that accumulates into the block's copies. Every thread must come out of it.
    pub(super) fn with_copies(&mut self, emit: impl FnOnce(&mut Self)) {
        let b = self.b;
        if self.variant.copied == 0 {
            return emit(self);
        }
        self.each_field(&mut |_, field, [target, copy, base]| {
            // Other blocks may be merging.
            let value = b.load(field.ty, target, true);
            [copy, base].into_iter().for_each(|at| b.store(at, value));
        });
        b.effect(Instruction::Barrier);
        emit(self);
        b.effect(Instruction::Barrier);
        self.catching(|d| {
            d.each_field(&mut |d, field, [target, copy, base]| {
                let [latest, base] = [copy, base].map(|at| b.load(field.ty, at, false));
                b.when(b.not(b.have_same_bits(latest, base)), || d.merge(field, target, base, latest));
            });
        });
    }

    fn merge(&mut self, field: &MergedField, target: Address, base: Val, latest: Val) {
        let b = self.b;
        let op = AtomicOp::of(field.op).expect("atomics can accumulate");
        let apply = || b.atomic(op, target, b.change(field.op, base, latest));
        if field.ty.is_float() {
            let found = b.atomic(AtomicOp::CompareExchange(base), target, latest);
            return b.when(b.not(b.have_same_bits(found, base)), || _ = apply());
        }
        let old = apply();
        field.overflow.inspect(|&site| b.when(b.change_overflows(old, base, latest), || self.fault(site, &[])));
    }

    /// Shares among the threads each scalar that may be accumulated into: in its array, in the copy and in its base.
    fn each_field(&mut self, visit: &mut dyn FnMut(&mut Self, &MergedField, [Address; 3])) {
        let b = self.b;
        let kernel = self.kernel;
        let variant = self.variant;
        for array in kernel.arrays.ids().filter(|&array| variant.is_copied(array)) {
            let merge = kernel.analysis.treatments[array].merge.as_ref().expect("only what can be merged is copied");
            let region = 1 + array.index();
            let span = b.div(b.cast(self.word(word::REGIONS + 2 * region + 1), Scalar::U32), Val::u32(2));
            let target =
                Address { base: Base::Word(kernel.first_word(array) + view_words::ADDRESS), offset: Val::size(0) };
            let starts = [target, self.region(region), b.displaced(self.region(region), span)];
            let records = b.div(span, Val::u32(merge.stride));
            self.share_rolled(position(Position::Thread), records, Val::u32(variant.threads()), |d, record| {
                for field in &merge.fields {
                    let offset = b.add(b.mul(record, Val::u32(merge.stride)), Val::u32(field.offset));
                    visit(d, field, starts.map(|start| b.displaced(start, offset)));
                }
            });
        }
    }
}
