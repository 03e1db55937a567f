//! Control flow around collectives.
//!
//! All threads of a block walk through the statements that contain collectives together, whichever way each would
//! branch. A thread that is not taking a statement has its `jump` set, and skips everything but the votes. So every
//! barrier is reached by the whole block, and one that only some threads meant to reach is a fault instead of a hang.
//!
//! After a vote that finds every thread active, barriers need no vote until a thread may have dropped out again. After
//! one that does not, no thread is active, and the block skips the rest of the statements.

use super::{ACTIVE, Exit, Legaliser};
use super::{exchange::Scanned, nested::Item, stop::Period};
use crate::ir::{Effect, Exchange, Instruction, Level, Nested, SiteId, Stmt, Val, walk};

impl Legaliser<'_> {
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
    pub(super) fn lockstep(&mut self, mut body: &[Stmt<Effect>], repeats: bool) {
        self.skippable(|l| {
            while !body.is_empty() {
                let plain = body.iter().take_while(|stmt| !l.has_collective(std::slice::from_ref(stmt))).count();
                if plain > 0 {
                    let active = if l.all_active { Val::TRUE } else { l.is_active() };
                    l.b.when(active, || l.catching(|l| l.body(&body[..plain])));
                } else {
                    l.go_to(&body[0]);
                    l.together(&body[0], repeats);
                }
                body = &body[plain.max(1)..];
            }
        });
    }

    /// Emits code that the block leaves once a barrier has failed.
    fn skippable(&mut self, emit: impl FnOnce(&mut Self)) {
        self.b.block(|skip| {
            let outer = std::mem::replace(&mut self.skip, skip);
            emit(self);
            (self.skip, self.all_active) = (outer, false);
        });
    }

    /// Emits code that threads can leave by taking the code that it is given.
    fn suspendable(&mut self, emit: impl FnOnce(&mut Self, Val)) {
        let (b, code) = (self.b, Val::u32(self.b.label().0 + 1));
        emit(self, code);
        b.when(b.eq(b.get(self.jump), code), || b.set(self.jump, ACTIVE));
    }

    fn sit_out_unless(&mut self, condition: Val, code: Val) {
        let b = self.b;
        self.all_active = false;
        b.when(b.and(self.is_active(), b.not(condition)), || b.set(self.jump, code));
    }

    /// Repeats `body` while any thread is active after `test`.
    fn while_any(&mut self, period: Option<Period>, test: impl FnOnce(&mut Self), body: impl FnOnce(&mut Self)) {
        let b = self.b;
        let poll = self.poller(period);
        self.all_active = false;
        b.repeat(|done| {
            self.if_active(poll);
            test(self);
            b.leave_if(b.not(self.vote(self.is_active())), done);
            self.skippable(body);
        });
    }

    fn together(&mut self, stmt: &Stmt<Effect>, repeats: bool) {
        let b = self.b;
        match stmt {
            Stmt::Block(label, body) => self.suspendable(|l, code| {
                l.labels.insert(*label, Exit::Deferred(code));
                l.lockstep(body, repeats);
            }),
            Stmt::If(condition, then, otherwise) => {
                let condition = self.value(*condition);
                for (taken, arm) in [(condition, then), (b.not(condition), otherwise)] {
                    self.suspendable(|l, code| {
                        l.sit_out_unless(taken, code);
                        if l.has_collective(arm) {
                            b.when(l.vote(l.is_active()), || l.lockstep(arm, repeats));
                        } else {
                            l.lockstep(arm, repeats);
                        }
                    });
                }
            }
            Stmt::Loop(body) => {
                self.while_any(Some(self.period_of_unbounded(body)), |_| {}, |l| l.lockstep(body, true))
            }
            Stmt::For(counter, count, body) => {
                let period = self.period_of_counted(self.loop_type(*counter), &[*count], body);
                self.counted(self.value(*count), 1, period, |l, position| {
                    l.assign(&[*counter], &[position]);
                    l.lockstep(body, true);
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
        let (b, next) = (self.b, self.b.variable(end.like(0)));
        self.suspendable(|l, code| {
            l.while_any(
                period,
                |l| l.sit_out_unless(b.lt(b.get(next), end), code),
                |l| {
                    // A thread that has left the loop may still use the registers of its last trip.
                    let mut position = end;
                    b.when(l.is_active(), || position = b.get(next));
                    b.set(next, b.add(b.get(next), end.like(step as i128)));
                    body(l, position);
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
        b.when(self.vote(b.not(self.is_active())), || {
            self.if_active(|l| l.fault(site, &[]));
            b.push(Stmt::Break(self.skip));
        });
        self.all_active = true;
    }

    fn collective(&mut self, site: SiteId, exchange: &Exchange, values: &[Val], results: &[Val]) {
        let (b, rank) = (self.b, self.team_rank());
        let send = |l: &mut Self, values: &[Val], sends: Val, entry: Val| {
            l.meet(site);
            if !results.is_empty() {
                b.when(b.and(sends, b.is(l.lane(), 0)), || l.put(l.region(0), rank, values));
                b.effect(Instruction::Barrier);
                l.assign(results, &l.take(l.region(0), entry, results, false));
            }
        };
        match exchange {
            Exchange::Reduce(reduction) | Exchange::Scan(reduction) => {
                self.meet(site);
                let Scanned { prefix, total } = self.block_scan(reduction, values, self.variant.lanes);
                self.assign(results, if matches!(exchange, Exchange::Scan(_)) { &prefix } else { &total });
            }
            Exchange::Broadcast(source) => send(self, values, Val::TRUE, self.value(*source)),
            Exchange::Single(body) => {
                let mut values = Vec::new();
                self.if_active(|l| b.when(b.is(rank, 0), || values = l.inline(body, &[])));
                send(self, &values, b.is(rank, 0), Val::u32(0));
            }
        }
    }

    /// A reduction or scan over the threads of a team.
    fn nested_together(&mut self, nested: &Nested) {
        let (b, reduction) = (self.b, nested.reduction.as_ref().expect("other nested ranges are not collective"));
        let stride = if nested.level == Level::All { 1 } else { self.variant.lanes };
        let total = self.accumulator(reduction);
        let Some(output) = &nested.output else {
            self.if_active(|l| l.each_share(nested, |l, values| l.accumulate(reduction, &total, values)));
            self.meet(nested.site);
            let total = self.block_scan(reduction, &self.read(&total), stride).total;
            return self.assign(&nested.results, &total);
        };
        let (count, (worker, workers)) = (self.nested_count(nested), self.workers(nested.level));
        let range = self.watch_range(nested);
        let period = self.period_of_counted(count.ty, &nested.counts, &nested.body.body);
        self.counted(count, workers, period, |l, first| {
            let (item, value) =
                (Item { range, position: b.add(first, b.cast(worker, count.ty)), count }, l.accumulator(reduction));
            l.if_active(|l| l.nested_item(nested, item, |l, index| l.evaluate_into(&nested.body, index, &value)));
            l.assemble(nested.site);
            let scanned = l.block_scan(reduction, &l.read(&value), stride);
            l.if_active(|l| l.scan_round(nested, output, item, &total, &scanned));
        });
        self.meet(nested.site);
        self.assign(&nested.results, &self.read(&total));
    }
}
