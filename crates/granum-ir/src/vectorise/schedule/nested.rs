//! Ranges inside a kernel, as one thread of a team sees them.

use super::Scheduler;
use super::points::Points;
use crate::ir::{Accumulation, Effect, Exchange, Home, Level, Nested, Stmt, Val, walk_deep};
use crate::vectorise::frame;
use crate::vectorise::routine::{Op, Purpose};

impl Scheduler<'_> {
    /// The indices of a nested range that this team has, and of those the share of one thread in `threads`.
    pub(super) fn nested_points(&mut self, nested: &Nested, thread: Val, threads: usize) -> Points {
        let is_shared = matches!(nested.level, Level::Threads | Level::All | Level::Grid);
        let name = nested.body.parameters[0].register().expect("parameters are registers");
        let is_short = self.variant.proof.as_ref().is_some_and(|proof| proof.short_loops.binary_search(&name).is_ok());
        let purpose = Purpose::Nested(self.kernel.sites[nested.site].location);
        let mut points = Points {
            lower: self.all_values(&nested.lower),
            extents: self.all_values(&nested.counts),
            positions: None,
            first_fastest: false,
            purpose: (!is_shared || !self.carries_state(nested)).then_some(purpose),
            is_nested: true,
            polls: is_shared && !is_short,
        };
        if nested.level == Level::Grid {
            points = self.share(&points, self.league_rank, self.frame_word(frame::EXTENTS));
        }
        if is_shared { self.share(&points, thread, Val::size(threads)) } else { points }
    }

    /// Whether one index may leave something to the next that its thread takes: in a variable, or in thread scratch.
    fn carries_state(&self, nested: &Nested) -> bool {
        let is_per_thread = |array| matches!(self.kernel.arrays[array].home, Home::Scratch { per_thread: true, .. });
        let own = self.own_locals(&nested.body);
        let mut carries = false;
        walk_deep(&nested.body.body, &mut |stmt| match *stmt {
            Stmt::Set(local, ..) => carries |= !own.contains(&local.id),
            Stmt::Do(Effect::Store(cell, _) | Effect::Accumulate(Accumulation { cell, .. })) => {
                carries |= is_per_thread(cell.array)
            }
            _ => {}
        });
        carries
    }

    /// A nested range that needs no other thread.
    pub(super) fn nested(&mut self, nested: &Nested) {
        let is_shared = matches!(nested.level, Level::Threads | Level::All | Level::Grid);
        let thread = if is_shared { self.rank() } else { Val::size(0) };
        let points = self.nested_points(nested, thread, self.variant.team_size);
        let total = self.run_nested(nested, &points, None);
        self.assign(&nested.results, &total);
    }

    /// Returns the join of the values. A scan begins at `before`, or else at the identity.
    pub(super) fn run_nested(&mut self, nested: &Nested, points: &Points, before: Option<Vec<Val>>) -> Vec<Val> {
        let b = self.b;
        // An index with loops of its own may take any time, and a poll costs it nothing.
        let mut has_loops = false;
        walk_deep(&nested.body.body, &mut |stmt| has_loops |= matches!(stmt, Stmt::Loop(_) | Stmt::For(..)));
        let polls_each = has_loops && matches!(nested.level, Level::Threads | Level::All | Level::Grid);
        let points = &Points { polls: points.polls && !polls_each, ..points.clone() };
        let value = &mut |s: &mut Self, index: &[Val]| {
            if polls_each {
                b.effect(Op::Poll);
            }
            s.inline(&nested.body, index)
        };
        match (&nested.reduction, &nested.output) {
            (None, _) => {
                self.each(points, &mut |s, index| drop(value(s, index)));
                Vec::new()
            }
            (Some(reduction), None) => self.reduce(points, reduction, value),
            (Some(reduction), Some(output)) => {
                let before = before.unwrap_or_else(|| self.inline(&reduction.identity, &[]));
                self.scan(points, reduction, &before, value, Some(&mut |s, inputs| drop(s.inline(output, inputs))))
            }
        }
    }

    /// A collective in a team of one thread.
    pub(super) fn exchange_alone(&mut self, exchange: &Exchange, values: &[Val], results: &[Val]) {
        let received = match exchange {
            Exchange::Reduce(_) | Exchange::Broadcast(_) | Exchange::Shuffle { .. } => self.all_values(values),
            Exchange::Scan(reduction) => self.inline(&reduction.identity, &[]),
            Exchange::Single(body) => self.inline(body, &[]),
        };
        self.assign(results, &received);
    }
}
