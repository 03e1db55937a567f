//! A parallel loop: whole vectors, and a masked one for what is left.

use super::{Printer, Type, emit, value};
use crate::ir::{Scalar, Val};
use crate::vectorise::routine::Parallel;
use crate::vectorise::shape::{Shape, analyse};

impl Printer<'_> {
    /// The body is printed twice: for whole vectors, and with a mask for what is left at either end.
    pub(super) fn parallel(&mut self, parallel: &Parallel) {
        let lanes = parallel.lanes;
        let word = Type::of(Scalar::U64);
        if lanes == 1 {
            return self.in_order(parallel);
        }
        self.lanes = lanes;
        self.shapes = analyse(parallel);
        self.flow.mask = self.variable(self.mask_type(), "zeroinitializer");
        let [start, end] = [parallel.start, parallel.end].map(|bound| self.scalar(bound));
        let has_head = parallel.partials.is_some() && parallel.start != Val::size(0);
        let is_whole =
            !has_head && !parallel.is_cold && parallel.trips().is_some_and(|trips| trips % lanes as u64 == 0);
        if parallel.trips() == Some(lanes as u64) && is_whole {
            self.vector_trip(parallel, &start, None);
        } else {
            let first = if has_head { value!(self, "and i64 {start}, -{lanes}") } else { start.clone() };
            let next = self.variable(word, &first);
            let [again, partial, done] = [self.label(), self.label(), self.label()];
            self.fall_into(&again);
            if !parallel.is_cold && parallel.trips().is_none_or(|trips| trips >= lanes as u64) {
                self.whole_vectors(parallel, &next, has_head.then_some(&start), &end, &partial);
            }
            self.fall_into(&partial);
            if !is_whole {
                let from = value!(self, "load i64, ptr {next}");
                let left = value!(self, "sub i64 {end}, {from}");
                let goes_on = value!(self, "icmp ne i64 {left}, 0");
                self.jump_unless(&goes_on, &done);
                let call = self.call(word, "llvm.umin.i64", &[(&word, &left), (&word, &lanes.to_string())]);
                let count = self.named(&call);
                let mut mask = self.lanes_below(&count);
                if has_head {
                    let call = self.call(word, "llvm.usub.sat.i64", &[(&word, &start), (&word, &from)]);
                    let skipped = self.named(&call);
                    let before = self.lanes_below(&skipped);
                    mask = self.narrowed(&mask, &before, false);
                }
                self.vector_trip(parallel, &from, Some(&mask));
                if has_head || parallel.is_cold {
                    let following = value!(self, "add i64 {from}, {count}");
                    emit!(self, "store i64 {following}, ptr {next}");
                    self.end_block(&format!("br label %{again}"));
                }
            }
            self.fall_into(&done);
        }
        self.lanes = 1;
        self.shapes = Default::default();
        self.flow.is_masked = false;
    }

    fn in_order(&mut self, parallel: &Parallel) {
        let [start, end] = [parallel.start, parallel.end].map(|bound| self.scalar(bound));
        let done = self.label();
        self.count_from(Type::of(Scalar::U64), &start, 1, "", |p, trip| {
            let goes_on = value!(p, "icmp ne i64 {trip}, {end}");
            p.jump_unless(&goes_on, &done);
            p.registers.insert(parallel.counter, trip.into());
            p.body(&parallel.body);
        });
        self.fall_into(&done);
    }

    /// Runs whole vectors from the position in `next`, unless that is before `start`, and then jumps to `exit`.
    fn whole_vectors(&mut self, parallel: &Parallel, next: &str, start: Option<&String>, end: &str, exit: &str) {
        let lanes = parallel.lanes;
        let from = value!(self, "load i64, ptr {next}");
        if let Some(start) = start {
            let has_begun = value!(self, "icmp uge i64 {from}, {start}");
            self.jump_unless(&has_begun, exit);
        }
        let left = value!(self, "sub i64 {end}, {from}");
        let whole = value!(self, "and i64 {left}, -{lanes}");
        let until = value!(self, "add i64 {from}, {whole}");
        emit!(self, "store i64 {until}, ptr {next}");
        let metadata = self.number();
        self.flow.vector_loops.push(metadata);
        self.count_from(Type::of(Scalar::U64), &from, lanes, &format!(", !llvm.loop !{metadata}"), |p, first| {
            let goes_on = value!(p, "icmp ne i64 {first}, {until}");
            p.jump_unless(&goes_on, exit);
            p.vector_trip(parallel, first, None);
        });
    }

    /// The mask of the first `count` lanes.
    fn lanes_below(&mut self, count: &str) -> String {
        let ty = self.wide(Scalar::U32);
        let count = value!(self, "trunc i64 {count} to i32");
        let counts = self.spread(ty, Shape::Linear(0), count);
        value!(self, "icmp ult {ty} {}, {counts}", ty.constant(|lane| lane as u64))
    }

    fn vector_trip(&mut self, parallel: &Parallel, first: &str, mask: Option<&str>) {
        self.flow.is_masked = mask.is_some();
        let all = self.mask_type().splat(1);
        self.set_mask(mask.unwrap_or(&all));
        self.registers.insert(parallel.counter, first.into());
        self.locals.begin_trip(parallel);
        self.body(&parallel.body);
        self.locals.end_trip();
    }
}
