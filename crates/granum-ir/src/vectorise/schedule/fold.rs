//! Reductions and scans on one thread, in the order that [`grouping`](crate::vectorise::grouping) lays down.

use super::Scheduler;
use super::points::Points;
use crate::ir::{Local, Reduction, Scalar, Source, Val};
use crate::vectorise::grouping::{GROUP, LEVELS, REDUCTION_RUN, SCAN_RUN, partials};
use crate::vectorise::routine::{Op, Purpose};

/// Gives the value of an index.
pub(super) type Input<'f, S> = &'f mut dyn FnMut(&mut S, &[Val]) -> Vec<Val>;
/// Takes an index, and then the join of the values before it.
pub(super) type Output<'f, S> = Option<&'f mut dyn FnMut(&mut S, &[Val])>;

const FIRST: Val = Val { ty: Scalar::U32, source: Source::Const(0) };

struct Cascade {
    /// For each scalar, its value at each level. The latest values are in the first.
    levels: Vec<Local>,
    count: Local,
}

impl Scheduler<'_> {
    fn join(&mut self, reduction: &Reduction, left: &[Val], right: &[Val]) -> Vec<Val> {
        self.inline(&reduction.join, &[left, right].concat())
    }

    /// Joins a value to the one at a position in some locals.
    fn join_at(&mut self, reduction: &Reduction, locals: &[Local], at: Val, value: &[Val]) {
        let joined = self.join(reduction, &self.read(locals, at), value);
        self.write(locals, at, &joined);
    }

    /// Room for `len` values of a reduction.
    pub(super) fn list(&self, reduction: &Reduction, len: usize) -> Vec<Local> {
        reduction.types().map(|ty| self.b.local(ty, len)).collect()
    }

    /// Joins the values in an order that suits vectors, and that depends on the points alone.
    pub(super) fn reduce(&mut self, points: &Points, reduction: &Reduction, value: Input<Self>) -> Vec<Val> {
        let b = self.b;
        let count =
            partials(reduction.identity.results.len(), reduction.is_cascaded, reduction.is_exact, points.is_nested);
        let identity = self.inline(&reduction.identity, &[]);
        if count == 1 {
            return self.scan(points, reduction, &identity, value, None);
        } else if !reduction.is_cascaded {
            return self.in_partials(points, reduction, &identity, count, value);
        }
        // A short row does not reach all partial results.
        let run = b.mul(Val::size(REDUCTION_RUN as usize), b.min(points.row_len(), Val::size(count)));
        let [start, end] = self.positions(points);
        if b.le(b.sub(end, start), run) == Val::TRUE {
            return self.in_partials(points, reduction, &identity, count, value);
        }
        let earlier_runs = self.cascade(reduction);
        let last_run = self.variables(&identity);
        self.pieces([start, end], run, &mut |s, [from, to]| {
            let run = Points { polls: false, ..points.between(from, to) };
            let total = s.in_partials(&run, reduction, &identity, count, value);
            s.write(&last_run, FIRST, &total);
            b.when(b.ne(to, end), || s.push_run(points, reduction, &earlier_runs, &identity, &total));
        });
        self.total_with(reduction, &earlier_runs, &self.read(&last_run, FIRST))
    }

    fn in_partials(
        &mut self,
        points: &Points,
        reduction: &Reduction,
        identity: &[Val],
        count: usize,
        value: Input<Self>,
    ) -> Vec<Val> {
        let b = self.b;
        let partials = self.list(reduction, count);
        let first = |len| [Val::size(0), Val::size(len)];
        self.counted(first(count), Some(Purpose::Upkeep), None, &mut |s, at| s.write(&partials, at, identity));
        self.each_with_step(points, Some(count), &mut |s, index, step| {
            let value = value(s, index);
            s.join_at(reduction, &partials, b.and(step, Val::size(count - 1)), &value);
        });
        for half in (0..count.ilog2()).rev().map(|level| 1 << level) {
            self.counted(first(half), Some(Purpose::Upkeep), None, &mut |s, at| {
                s.join_at(reduction, &partials, at, &s.read(&partials, b.add(at, Val::size(half))));
            });
        }
        self.read(&partials, FIRST)
    }

    /// Joins the values to `start` in the order of their indices, and passes each prefix to `output`.
    pub(super) fn scan(
        &mut self,
        points: &Points,
        reduction: &Reduction,
        start: &[Val],
        input: Input<Self>,
        mut output: Output<Self>,
    ) -> Vec<Val> {
        let b = self.b;
        let points = &Points { purpose: None, ..points.clone() };
        if !reduction.is_cascaded {
            let total = self.variables(start);
            self.each(points, &mut |s, index| {
                let before = s.read(&total, FIRST);
                let value = input(s, index);
                s.join_at(reduction, &total, FIRST, &value);
                output.iter_mut().for_each(|output| output(s, &[index, &before].concat()));
            });
            return self.read(&total, FIRST);
        }
        let identity = self.inline(&reduction.identity, &[]);
        let earlier_runs = self.cascade(reduction);
        let before_run = self.variables(start);
        let in_run = self.variables(&identity);
        let positions @ [_, end] = self.positions(points);
        self.pieces(positions, Val::size(SCAN_RUN as usize), &mut |s, [from, to]| {
            s.each(&Points { polls: false, ..points.between(from, to) }, &mut |s, index| {
                let so_far = s.read(&in_run, FIRST);
                let value = input(s, index);
                s.join_at(reduction, &in_run, FIRST, &value);
                if let Some(output) = &mut output {
                    let before = s.join(reduction, &s.read(&before_run, FIRST), &so_far);
                    output(s, &[index, &before].concat());
                }
            });
            b.when(b.ne(to, end), || {
                let run = s.read(&in_run, FIRST);
                if output.is_some() {
                    let runs = s.total_with(reduction, &earlier_runs, &run);
                    let before = s.join(reduction, start, &runs);
                    s.write(&before_run, FIRST, &before);
                }
                s.push_run(points, reduction, &earlier_runs, &identity, &run);
                s.write(&in_run, FIRST, &identity);
            });
        });
        let runs = self.total_with(reduction, &earlier_runs, &self.read(&in_run, FIRST));
        self.join(reduction, start, &runs)
    }

    /// Its levels are filled only when the first run comes.
    fn cascade(&self, reduction: &Reduction) -> Cascade {
        Cascade { levels: self.list(reduction, LEVELS), count: self.b.variable(Val::size(0)) }
    }

    fn push_run(&mut self, points: &Points, reduction: &Reduction, cascade: &Cascade, identity: &[Val], run: &[Val]) {
        let b = self.b;
        let Cascade { levels, count } = cascade;
        b.when(b.is(b.get(*count), 0), || b.count(Val::u32(LEVELS), |level| self.write(levels, level, identity)));
        b.set(*count, b.add(b.get(*count), Val::size(1)));
        let level = b.variable(FIRST);
        let carried = self.variables(run);
        b.repeat(|done| {
            let at = b.get(level);
            self.join_at(reduction, levels, at, &self.read(&carried, FIRST));
            let taken = b.shr(b.get(*count), b.cast(b.mul(at, at.like(GROUP.ilog2().into())), count.ty));
            let is_full = b.is(b.rem(taken, Val::size(GROUP as usize)), 0);
            b.leave_if(b.or(b.not(is_full), b.is(at, LEVELS as i128 - 1)), done);
            self.write(&carried, FIRST, &self.read(levels, at));
            self.write(levels, at, identity);
            b.set(level, b.add(at, at.like(1)));
        });
        if points.polls {
            b.effect(Op::Poll);
        }
    }

    /// The join of all runs so far, and then `last`.
    fn total_with(&mut self, reduction: &Reduction, cascade: &Cascade, last: &[Val]) -> Vec<Val> {
        let b = self.b;
        let total = self.variables(last);
        b.count(b.select(b.is(b.get(cascade.count), 0), FIRST, Val::u32(LEVELS)), |level| {
            let joined = self.join(reduction, &self.read(&cascade.levels, level), &self.read(&total, FIRST));
            self.write(&total, FIRST, &joined);
        });
        self.read(&total, FIRST)
    }
}
