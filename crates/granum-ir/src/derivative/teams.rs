//! Nested ranges and collectives, as plain loops and a few exchanges that are linear.

use super::structure::Structurer;
use super::tree::{Op, Pattern};
use super::word;
use crate::ir::{BinaryOp, Exchange, Func, Level, Nested, Position, Reduction, Scalar, Source, Val};

pub(super) const RANK: Val = Val { ty: Scalar::U64, source: Source::Position(Position::TeamRank) };
pub(super) const SIZE: Val = Val { ty: Scalar::U64, source: Source::Position(Position::TeamSize) };
pub(super) const TEAM: Val = Val { ty: Scalar::U64, source: Source::Position(Position::LeagueRank) };

/// The positions of a range that one thread takes.
#[derive(Clone, Copy)]
struct Share {
    first: Val,
    step: Val,
    trips: Val,
}

impl Structurer<'_> {
    /// Lanes become a plain loop.
    pub fn nested(&mut self, nested: &Nested) {
        let b = self.b;
        let count = self.all(&nested.counts).into_iter().reduce(|all, count| b.mul(all, count)).unwrap_or(Val::size(1));
        let is_shared = !matches!(nested.level, Level::Lanes | Level::Simd);
        let rounded_up = |count, by| b.div(b.add(count, b.sub(by, Val::size(1))), b.max(by, Val::size(1)));
        let strided = |first, step| Share { first, step, trips: rounded_up(b.sub(b.max(count, first), first), step) };
        let whole = Share { first: Val::size(0), step: Val::size(1), trips: count };
        let run = |all: Share, part, parts| {
            let parts = b.max(parts, Val::size(1));
            let each = b.div(all.trips, parts);
            let spare = b.rem(all.trips, parts);
            let first = b.add(all.first, b.add(b.mul(part, each), b.min(part, spare)));
            Share { first, trips: b.add(each, b.cast(b.lt(part, spare), Scalar::U64)), ..all }
        };
        let teams = word::extent(self.kernel, 0);
        // A thread may keep something of its indices, so it must have those that it had in the launch itself.
        let share = match nested.level {
            _ if !is_shared => whole,
            Level::Grid if self.shares_in_runs => run(run(whole, self.value(TEAM), teams), RANK, SIZE),
            Level::Grid => strided(b.add(b.mul(self.value(TEAM), SIZE), RANK), b.mul(teams, SIZE)),
            // A scan need not be commutative.
            _ if self.shares_in_runs || nested.output.is_some() => run(whole, RANK, SIZE),
            _ => strided(RANK, SIZE),
        };
        let Some(reduction) = &nested.reduction else {
            self.fold(nested, share, &[], None);
            return;
        };
        let identity = self.call(&reduction.identity, &[]);
        let total = match (is_shared, &nested.output) {
            (false, output) => self.fold(nested, share, &identity, output.as_ref()),
            (true, None) => {
                let own = self.fold(nested, share, &identity, None);
                b.effect(Op::Barrier);
                self.reduce(reduction, &own)
            }
            (true, Some(output)) => {
                let own = self.fold(nested, share, &identity, None);
                b.effect(Op::Barrier);
                let before = self.join_below(reduction, &own, RANK);
                let after = self.fold(nested, share, &before, Some(output));
                b.effect(Op::Barrier);
                after
                    .into_iter()
                    .map(|value| b.exchanged(Pattern::Broadcast(b.sub(SIZE, Val::size(1))), value))
                    .collect()
            }
        };
        self.define(&nested.results, &total);
    }

    /// Joins the values of a share to `start`. `output` gets each index with the join before it.
    fn fold(&mut self, nested: &Nested, share: Share, start: &[Val], output: Option<&Func>) -> Vec<Val> {
        let b = self.b;
        let join = nested.reduction.as_ref().map(|reduction| &reduction.join);
        let within: Vec<_> =
            [&nested.body].into_iter().chain(output).chain(join).map(|function| &function.body[..]).collect();
        let lower = self.all(&nested.lower);
        let counts = self.all(&nested.counts);
        self.repeat(Some(share.trips), &within, start, &mut |s, trip, before| {
            let mut rest = b.add(share.first, b.mul(trip, share.step));
            let mut index = lower.clone();
            for (axis, &count) in counts.iter().enumerate().rev() {
                let count = b.max(count, Val::size(1));
                let position = if axis == 0 { rest } else { b.rem(rest, count) };
                index[axis] = b.add(index[axis], b.cast(position, index[axis].ty));
                rest = b.div(rest, count);
            }
            let value = s.call(&nested.body, &index);
            output.inspect(|output| _ = s.call(output, &[&index, before].concat()));
            join.map_or(Vec::new(), |join| s.call(join, &[before, &value].concat()))
        })
    }

    pub fn collective(&mut self, exchange: &Exchange, values: &[Val]) -> Vec<Val> {
        let b = self.b;
        let each = |pattern, values: &[Val]| values.iter().map(|&value| b.exchanged(pattern, value)).collect();
        if !matches!(exchange, Exchange::Single(_) | Exchange::Shuffle { .. }) {
            b.effect(Op::Barrier);
        }
        match *exchange {
            Exchange::Reduce(ref reduction) => self.reduce(reduction, values),
            Exchange::Scan(ref reduction) => self.join_below(reduction, values, RANK),
            Exchange::Broadcast(rank) => {
                each(Pattern::Broadcast(b.min(self.value(rank), b.sub(SIZE, Val::size(1)))), values)
            }
            Exchange::Shuffle { width, from } => {
                each(Pattern::Shuffle { width, from: b.rem(self.value(from), Val::size(width)) }, values)
            }
            Exchange::Single(ref function) => {
                let results = self.branch(b.is(RANK, 0), &mut |s, is_first| match is_first {
                    true => s.call(function, &[]),
                    false => function.results.iter().map(|result| result.like(0)).collect(),
                });
                b.effect(Op::Barrier);
                each(Pattern::Broadcast(Val::size(0)), &results)
            }
        }
    }

    fn reduce(&mut self, reduction: &Reduction, values: &[Val]) -> Vec<Val> {
        let b = self.b;
        let is_simple = |ops: &Vec<BinaryOp>| !ops.contains(&BinaryOp::Mul);
        let sums = self.kernel.additions(reduction).iter().all(|&adds| adds).then(|| vec![BinaryOp::Add; values.len()]);
        let Some(ops) = sums.or_else(|| self.kernel.componentwise(reduction).filter(is_simple)) else {
            return self.join_below(reduction, values, SIZE);
        };
        let join = |(op, &value): (BinaryOp, &Val)| {
            let total = b.exchanged(Pattern::Join(op), value);
            if op == BinaryOp::Add || !value.ty.is_float() {
                return total;
            }
            // An extremum has the derivative of the first thread that holds it.
            let claim = b.select(b.eq(value, total), RANK, b.sub(SIZE, Val::size(1)));
            let holder = b.exchanged(Pattern::Join(BinaryOp::Min), claim);
            b.binary(BinaryOp::Carry, total, b.exchanged(Pattern::Broadcast(holder), value))
        };
        ops.into_iter().zip(values).map(join).collect()
    }

    /// The join of the values of the threads whose ranks are below `end`, one after another.
    fn join_below(&mut self, reduction: &Reduction, values: &[Val], end: Val) -> Vec<Val> {
        let b = self.b;
        let identity = self.call(&reduction.identity, &[]);
        self.repeat(Some(SIZE), &[&reduction.join.body], &identity, &mut |s, rank, before| {
            let theirs: Vec<_> = values.iter().map(|&value| b.exchanged(Pattern::Broadcast(rank), value)).collect();
            s.branch(b.lt(rank, end), &mut |s, counts| match counts {
                true => s.call(&reduction.join, &[before, &theirs].concat()),
                false => before.to_vec(),
            })
        })
    }
}
