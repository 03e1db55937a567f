//! Nested ranges: each worker takes every so many positions.

use super::batch::Trip;
use super::cascade::Shape;
use super::exchange::Scanned;
use super::{Distributor, position};
use crate::ir::{
    BinaryOp, Effect, Expr, Func, Level, Local, Nested, Position, Reduction, Scalar, Stmt, Val, walk_deep,
};
use crate::legalise::layout::word;

/// Where an `f32` is rounded, a worker's loop is cut into runs of this many trips, so that its trips cost no more.
const RUN: u64 = 1024;
/// For the totals of those runs.
const RUNS: Shape = Shape { levels: 2, group: 128 };

/// A worker's part in one round of a scan.
#[derive(Clone, Copy)]
pub(super) struct Item {
    /// From [`Distributor::watch_range`].
    pub range: Val,
    /// It may be past the end.
    pub position: Val,
    pub count: Val,
}

impl Distributor<'_> {
    /// This worker and the number of workers, within a team.
    pub(super) fn workers(&self, level: Level) -> (Val, usize) {
        match level {
            Level::Threads | Level::Grid => (self.team_rank(), self.variant.size),
            Level::Lanes => (self.lane(), self.variant.lanes),
            Level::All => (position(Position::Thread), self.variant.threads()),
            Level::Simd => (Val::u32(0), 1),
        }
    }

    pub(super) fn nested_count(&self, nested: &Nested) -> Val {
        // The number of a worker in a grid may not fit 32 bits.
        let ty = if nested.level == Level::Grid { Scalar::U64 } else { self.loop_type(nested.body.parameters[0]) };
        nested.counts.iter().fold(Val::bits(ty, 1), |product, &n| self.b.mul(product, self.b.cast(self.value(n), ty)))
    }

    fn nested_index(&self, nested: &Nested, mut position: Val) -> Vec<Val> {
        let b = self.b;
        let mut index = self.all_values(&nested.lower);
        let rank = index.len();
        let first_fastest = self.prefers_first_fastest(nested);
        for step in 0..rank {
            let axis = if first_fastest { step } else { rank - 1 - step };
            let mut digit = position;
            if step + 1 < rank {
                let count = b.max(b.cast(self.value(nested.counts[axis]), position.ty), position.like(1));
                // A box with positions of 32 bits is short, and so are its extents unless it is empty.
                position = self.divide(BinaryOp::Div, position, count, nested.counts[axis], position.ty == Scalar::U32);
                digit = b.sub(digit, b.mul(position, count));
            }
            index[axis] = b.add(index[axis], b.cast(digit, index[axis].ty));
        }
        index
    }

    /// Neighbouring workers should reach neighbouring elements in device memory. Only a scan has an order to keep.
    fn prefers_first_fastest(&self, nested: &Nested) -> bool {
        let (&[first, .., last], None) = (&nested.body.parameters[..], &nested.output) else { return false };
        let mut votes = 0;
        walk_deep(&nested.body.body, &mut |stmt| {
            if let Stmt::Do(Effect::Locate { access, root, .. }) = stmt
                && let array = self.kernel.accesses[*access].array
                && let Some(axis) = self.variant.unit_axis(array)
            {
                votes += i32::from(self.follows(root[axis], first)) - i32::from(self.follows(root[axis], last));
            }
        });
        votes > 0
    }

    /// Whether `value` is `index` plus or minus something, as far as a short look shows.
    fn follows(&self, value: Val, index: Val) -> bool {
        let terms = |value: &Val| match value.register().and_then(|register| self.kernel.definitions[register].as_ref())
        {
            Some(expr @ (Expr::Cast(_) | Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..))) => expr.operands(),
            _ => Vec::new(),
        };
        let levels = std::iter::successors(Some(vec![value]), |level| Some(level.iter().flat_map(terms).collect()));
        levels.take(6).any(|level| level.contains(&index))
    }

    /// Emits the work of a nested range, with each lane for itself, and their memory ordered if they share it.
    fn at_level(&mut self, nested: &Nested, emit: impl FnOnce(&mut Self)) {
        if !matches!(nested.level, Level::Lanes | Level::All) {
            return emit(self);
        }
        let mut shares_memory = false;
        for function in [&nested.body].into_iter().chain(&nested.output) {
            walk_deep(&function.body, &mut |stmt| {
                if let Stmt::Do(Effect::Locate { access, .. }) = stmt {
                    shares_memory |= self.kernel.arrays[self.kernel.accesses[*access].array].written;
                }
            });
        }
        if shares_memory {
            self.order_lanes();
        }
        self.per_lane(|d, _| emit(d));
        if shares_memory {
            self.order_lanes();
        }
    }

    /// Runs the body on this worker's indices, and passes its results to `consume`, or else their join.
    pub(super) fn each_share(&mut self, nested: &Nested, consume: impl Fn(&mut Self, &[Val])) {
        let b = self.b;
        let count = self.nested_count(nested);
        let (worker, workers) = self.workers(nested.level);
        let mut first = b.cast(worker, Scalar::U64);
        let mut step = Val::size(workers);
        if nested.level == Level::Grid {
            first = b.add(b.mul(self.league_rank, step), first);
            step = b.mul(self.word(word::EXTENT), step);
        }
        let range = self.watch_range(nested);
        let (trips, nth) = self.steps(first, count, step);
        let some_trips = |d: &mut Self, skipped: Val, trips: Val, consume: &dyn Fn(&mut Self, &[Val])| {
            let position = |trip| nth(b.add(skipped, trip));
            let enter = &|d: &mut Self, trip| {
                d.assign(&nested.body.parameters, &d.nested_index(nested, position(trip)));
            };
            let run = &|d: &mut Self, trip, body: &[_]| {
                d.watch_item(nested, range, position(trip), |d| {
                    d.body(body);
                    consume(d, &d.all_values(&nested.body.results));
                });
            };
            d.repeat(trips, &nested.counts, Trip { counter: None, enter, body: &nested.body.body, run });
        };
        // This decides the order of a sum, which must not depend on whether small words are constants.
        let is_fixed = nested.counts.iter().all(|count| count.constant().is_some());
        let is_short = is_fixed && count.constant().is_some_and(|count| count <= RUN * workers as u64);
        self.at_level(nested, |d| match &nested.reduction {
            Some(reduction) if reduction.rounds_f32() && !is_short => {
                let period = d.period_of_counted(trips.ty, &nested.counts, &nested.body.body);
                let total = d.join_in_runs(reduction, trips, |d, skipped, trips, own| {
                    // A run counts its trips from zero, and may be over before a poll is due.
                    d.poll(b.sub(b.add(skipped, trips), trips.like(1)), period);
                    some_trips(d, skipped, trips, &|d, values| d.accumulate(reduction, own, values));
                });
                consume(d, &total);
            }
            _ => some_trips(d, trips.like(0), trips, &consume),
        });
    }

    /// Cuts a loop into runs, and returns the join of their totals. `run` is given the trips before its own, the number
    /// of its own, and the variables to which it joins their values.
    fn join_in_runs(
        &mut self,
        reduction: &Reduction,
        trips: Val,
        run: impl FnOnce(&mut Self, Val, Val, &[Local]),
    ) -> Vec<Val> {
        let b = self.b;
        let length = trips.like(RUN.into());
        let runs = self.accumulator(reduction);
        let runs = self.cascade(reduction, RUNS, runs);
        // If this were computed from the number of the run, NVIDIA's compiler would spend more on each trip's address.
        let done = b.variable(trips.like(0));
        self.share_rolled(trips.like(0), trips, length, |d, _| {
            let skipped = b.get(done);
            let own_trips = b.min(b.sub(trips, skipped), length);
            b.set(done, b.add(skipped, own_trips));
            let own = d.accumulator(reduction);
            run(d, skipped, own_trips, &own);
            d.accumulate(reduction, runs.latest(), &d.read(&own));
            d.carry(reduction, &runs);
        });
        self.cascade_total(reduction, &runs)
    }

    /// Emits the work for one position of a scan.
    pub(super) fn nested_item(&mut self, nested: &Nested, item: Item, emit: impl FnOnce(&mut Self, &[Val])) {
        let b = self.b;
        let Item { range, position, count } = item;
        self.at_level(nested, |d| {
            b.when(b.lt(position, count), || {
                d.watch_item(nested, range, position, |d| emit(d, &d.nested_index(nested, position)));
            });
        });
    }

    pub(super) fn evaluate_into(&mut self, function: &Func, index: &[Val], target: &[Local]) {
        let values = self.inline(function, index);
        self.write(target, &values);
    }

    /// Hands out the prefixes of one round of a scan, and adds the round to `total`.
    pub(super) fn scan_round(&mut self, nested: &Nested, output: &Func, item: Item, total: &[Local], round: &Scanned) {
        let reduction = nested.reduction.as_ref().expect("a scan has an operator");
        self.nested_item(nested, item, |d, index| {
            let prefix = d.inline(&reduction.join, &[&d.read(total)[..], &round.prefix].concat());
            d.inline(output, &[index, &prefix].concat());
        });
        if !reduction.rounds_f32() {
            return self.accumulate(reduction, total, &round.total);
        }
        let is_first = self.b.lt(item.position, item.position.like(self.workers(nested.level).1 as i128));
        let earliest = self.undefined(reduction);
        self.b.when(is_first, || self.reset(reduction, &earliest));
        let rounds = self.cascade_since(is_first, reduction, Shape::SCAN, earliest);
        self.accumulate(reduction, rounds.latest(), &round.total);
        self.carry(reduction, &rounds);
        let so_far = self.cascade_total(reduction, &rounds);
        self.write(total, &so_far);
    }

    /// A nested range that needs no other thread.
    pub(super) fn nested(&mut self, nested: &Nested) {
        let Some(reduction) = &nested.reduction else { return self.each_share(nested, |_, _| {}) };
        let b = self.b;
        let faults = self.faults;
        let (worker, workers) = self.workers(nested.level);
        let total = self.accumulator(reduction);
        let mut results = None;
        if let Some(output) = &nested.output {
            let count = self.nested_count(nested);
            let range = self.watch_range(nested);
            let poll = self.poller(self.period_of_counted(count.ty, &nested.counts, &nested.body.body));
            self.share(Val::u32(0), count, Val::u32(workers), |d, first| {
                poll(d);
                let item = Item { range, position: b.add(first, b.cast(worker, count.ty)), count };
                let value = d.accumulator(reduction);
                d.nested_item(nested, item, |d, index| d.evaluate_into(&nested.body, index, &value));
                let round = d.group_scan(reduction, &d.read(&value), 1, workers);
                b.leave_if(b.not(d.is_active()), d.catch);
                d.scan_round(nested, output, item, &total, &round);
            });
        } else {
            self.each_share(nested, |d, values| d.accumulate(reduction, &total, values));
            results = (workers > 1).then(|| self.lanes_total(reduction, &total));
        }
        if self.faults > faults {
            b.leave_if(b.not(self.is_active()), self.catch);
        }
        self.assign(&nested.results, &results.unwrap_or_else(|| self.read(&total)));
    }
}
