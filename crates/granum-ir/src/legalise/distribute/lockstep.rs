//! Control flow around collectives.
//!
//! All threads of a block walk through the statements that contain collectives together, whichever way each would
//! branch. A thread that is not taking a statement has its `jump` set, and skips everything but the votes. So every
//! barrier is reached by the whole block, and one that only some threads meant to reach is a fault instead of a hang.
//!
//! After a vote that finds every thread active, barriers need no vote until a thread may have dropped out again. After
//! one that does not, no thread is active, and the block skips the rest of the statements. Loops and branches vote too,
//! unless they are [uniform](super::uniform).

use super::exchange::Scanned;
use super::nested::Item;
use super::poll::Period;
use super::{ACTIVE, Distributor, Exit};
use crate::ir::{Effect, Exchange, Instruction, Level, Nested, SiteId, Stmt, Val, jumps_out, walk};

impl Distributor<'_> {
    pub(super) fn has_collective(&self, body: &[Stmt<Effect>]) -> bool {
        let mut found = false;
        walk(body, &mut |stmt| found |= matches!(stmt, Stmt::Do(effect) if effect.is_collective(&self.kernel.arrays)));
        found
    }

    pub(super) fn is_active(&self) -> Val {
        self.b.eq(self.b.get(self.jump), ACTIVE)
    }

    /// Emits code for the threads that are active.
    pub(super) fn if_active(&mut self, emit: impl FnOnce(&mut Self)) {
        self.b.when(self.is_active(), || self.catching(emit));
    }

    /// `repeats` says whether the statements may run again with no barrier in between.
    pub(super) fn lockstep(&mut self, body: &[Stmt<Effect>], repeats: bool) {
        self.skippable(|d| d.in_step(body, repeats));
    }

    /// As [`Self::lockstep`], where a barrier that fails leaves the caller's [`Self::skippable`].
    pub(super) fn in_step(&mut self, mut body: &[Stmt<Effect>], repeats: bool) {
        while !body.is_empty() {
            let plain = body.iter().take_while(|stmt| !self.has_collective(std::slice::from_ref(stmt))).count();
            let (now, rest) = body.split_at(plain.max(1));
            let were_active = self.all_active;
            let none_waited = were_active || self.none_waits;
            let faults = self.faults;
            if plain > 0 {
                let active = if self.all_active { Val::TRUE } else { self.is_active() };
                self.b.when(active, || self.catching(|d| d.body(now)));
            } else {
                self.go_to(&body[0]);
                self.together(&body[0], repeats);
            }
            self.none_waits = none_waited && !jumps_out(now);
            self.all_active |= were_active && self.none_waits && self.faults == faults;
            body = rest;
        }
    }

    /// Emits code that the block leaves once a barrier has failed.
    pub(super) fn skippable(&mut self, emit: impl FnOnce(&mut Self)) {
        self.b.block(|skip| {
            let outer = std::mem::replace(&mut self.skip, skip);
            let outer_may_skip = std::mem::take(&mut self.may_skip);
            emit(self);
            self.all_active &= !self.may_skip;
            self.skip = outer;
            self.may_skip = outer_may_skip;
        });
    }

    /// Emits code that threads can leave by taking the code that it is given.
    fn suspendable(&mut self, emit: impl FnOnce(&mut Self, Val)) {
        let b = self.b;
        let code = Val::u32(b.label().0 + 1);
        emit(self, code);
        b.when(b.eq(b.get(self.jump), code), || b.set(self.jump, ACTIVE));
    }

    fn sit_out_unless(&mut self, condition: Val, code: Val) {
        let b = self.b;
        self.all_active = false;
        self.none_waits = false;
        b.when(b.and(self.is_active(), b.not(condition)), || b.set(self.jump, code));
    }

    /// Repeats `body` while any thread is active after `test`.
    fn while_any(&mut self, period: Option<Period>, test: impl FnOnce(&mut Self), body: impl FnOnce(&mut Self)) {
        let b = self.b;
        let poll = self.poller(period);
        self.all_active = false;
        self.none_waits = false;
        b.repeat(|done| {
            self.if_active(poll);
            test(self);
            b.leave_if(b.not(b.vote(self.is_active())), done);
            self.skippable(body);
        });
    }

    fn together(&mut self, stmt: &Stmt<Effect>, repeats: bool) {
        let b = self.b;
        match stmt {
            Stmt::Block(label, body) => self.suspendable(|d, code| {
                d.labels.insert(*label, Exit::Deferred(code));
                d.lockstep(body, repeats);
            }),
            Stmt::If(condition, then, otherwise) if self.is_uniform(*condition) => {
                self.uniform_branch(*condition, [then, otherwise], repeats)
            }
            Stmt::If(condition, then, otherwise) => {
                let condition = self.value(*condition);
                for (taken, arm) in [(condition, then), (b.not(condition), otherwise)] {
                    self.suspendable(|d, code| {
                        d.sit_out_unless(taken, code);
                        if d.has_collective(arm) {
                            b.when(b.vote(d.is_active()), || d.lockstep(arm, repeats));
                        } else {
                            d.lockstep(arm, repeats);
                        }
                    });
                }
            }
            Stmt::Loop(body) => {
                self.while_any(Some(self.period_of_unbounded(body)), |_| {}, |d| d.lockstep(body, true))
            }
            Stmt::For(counter, count, body) => {
                let period = self.period_of_counted(self.loop_type(*counter), &[*count], body);
                if self.is_uniform(*count) {
                    return self.uniform_loop(*counter, *count, body, period);
                }
                self.counted(self.value(*count), 1, period, |d, position| {
                    d.assign(&[*counter], &[position]);
                    d.lockstep(body, true);
                });
            }
            Stmt::Do(Effect::Barrier { site }) => self.meet(*site),
            Stmt::Do(Effect::Clear { array, site }) => {
                if repeats {
                    b.effect(Instruction::Barrier);
                }
                self.clear_shared(*array);
                self.meet(*site);
            }
            Stmt::Do(Effect::Collective { site, exchange, values, results }) => {
                self.collective(*site, exchange, &self.all_values(values), results);
            }
            Stmt::Do(Effect::Nested(nested)) => self.nested_together(nested),
            _ => unreachable!("the statement has no collective"),
        }
    }

    /// A loop from zero in steps of `step`, on whose `end` the threads may disagree.
    fn counted(&mut self, end: Val, step: usize, period: Option<Period>, body: impl FnOnce(&mut Self, Val)) {
        let b = self.b;
        let next = b.variable(end.like(0));
        self.suspendable(|d, code| {
            d.while_any(
                period,
                |d| d.sit_out_unless(b.lt(b.get(next), end), code),
                |d| {
                    // A thread that has left the loop may still use the registers of its last trip.
                    let mut position = end;
                    b.when(d.is_active(), || position = b.get(next));
                    b.set(next, b.add(b.get(next), end.like(step as i128)));
                    body(d, position);
                },
            );
        });
    }

    /// A barrier. What follows runs only if the whole team is there.
    fn meet(&mut self, site: SiteId) {
        self.assemble(site);
        self.watch_barrier();
    }

    /// As [`Self::meet`], where other devices have no barrier.
    fn assemble(&mut self, site: SiteId) {
        let b = self.b;
        if self.all_active {
            return b.effect(Instruction::Barrier);
        }
        b.when(b.vote(b.not(self.is_active())), || {
            self.if_active(|d| d.fault(site, &[]));
            b.push(Stmt::Break(self.skip));
        });
        self.may_skip = true;
        self.all_active = true;
    }

    fn collective(&mut self, site: SiteId, exchange: &Exchange, values: &[Val], results: &[Val]) {
        let b = self.b;
        let rank = self.team_rank();
        let send = |d: &mut Self, values: &[Val], sends: Val, entry: Val| {
            d.meet(site);
            if !results.is_empty() {
                b.when(b.and(sends, b.is(d.lane(), 0)), || d.put(d.region(0), rank, values));
                b.effect(Instruction::Barrier);
                d.assign(results, &d.take(d.region(0), entry, results, false));
            }
        };
        match exchange {
            Exchange::Reduce(reduction) | Exchange::Scan(reduction) => {
                self.meet(site);
                let Scanned { prefix, total } = self.block_scan(reduction, values, self.variant.lanes);
                self.assign(results, if matches!(exchange, Exchange::Scan(_)) { &prefix } else { &total });
            }
            Exchange::Broadcast(source) => send(self, values, Val::TRUE, self.value(*source)),
            Exchange::Shuffle { width, from } => {
                self.shuffle_in_warps(site, *width, self.value(*from), values, results)
            }
            Exchange::Single(body) => {
                let mut values = Vec::new();
                self.if_active(|d| b.when(b.is(rank, 0), || values = d.inline(body, &[])));
                send(self, &values, b.is(rank, 0), Val::u32(0));
            }
        }
    }

    /// A reduction or scan over the threads of a team.
    fn nested_together(&mut self, nested: &Nested) {
        let b = self.b;
        let reduction = nested.reduction.as_ref().expect("other nested ranges are not collective");
        let stride = if nested.level == Level::All { 1 } else { self.variant.lanes };
        let total = self.accumulator(reduction);
        let Some(output) = &nested.output else {
            self.if_active(|d| d.each_share(nested, |d, values| d.accumulate(reduction, &total, values)));
            self.meet(nested.site);
            let total = self.block_scan(reduction, &self.read(&total), stride).total;
            return self.assign(&nested.results, &total);
        };
        let count = self.nested_count(nested);
        let (worker, workers) = self.workers(nested.level);
        let range = self.watch_range(nested);
        let period = self.period_of_counted(count.ty, &nested.counts, &nested.body.body);
        self.counted(count, workers, period, |d, first| {
            let item = Item { range, position: b.add(first, b.cast(worker, count.ty)), count };
            let value = d.accumulator(reduction);
            d.if_active(|d| d.nested_item(nested, item, |d, index| d.evaluate_into(&nested.body, index, &value)));
            d.assemble(nested.site);
            let scanned = d.block_scan(reduction, &d.read(&value), stride);
            d.if_active(|d| d.scan_round(nested, output, item, &total, &scanned));
        });
        self.meet(nested.site);
        self.assign(&nested.results, &self.read(&total));
    }
}
