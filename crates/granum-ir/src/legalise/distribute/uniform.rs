//! Loops and branches around collectives that all threads of a team take alike, and that therefore need no vote.
//!
//! An integer is *uniform* if it comes from constants, words, the team's number and arrays that nothing writes, by
//! statements that all threads run equally often. That holds among the threads that have not faulted.

use super::poll::Period;
use super::{DEAD, Distributor};
use crate::ir::{Effect, Expr, Home, Kernel, Label, LocalId, Position, Source, Stmt, Val, jumps_out, walk};
use std::collections::HashSet;

#[derive(Default)]
pub(super) struct Uniformity {
    registers: HashSet<Val>,
    varying_locals: HashSet<LocalId>,
    /// The labels to which only some threads may jump.
    divergent_labels: HashSet<Label>,
    /// Those of them that a thread may be on its way to, at the current statement of the walk.
    pending: HashSet<Label>,
}

impl Uniformity {
    pub fn of(kernel: &Kernel) -> Uniformity {
        let mut found = Uniformity::default();
        // What a walk learns of locals and labels may concern earlier statements, in the next trip of a loop.
        let progress = |found: &Uniformity| found.varying_locals.len() + found.divergent_labels.len();
        let mut before = None;
        while kernel.is_team && before != Some(progress(&found)) {
            before = Some(progress(&found));
            found.registers.clear();
            found.trace(kernel, &kernel.body.body, false);
        }
        found
    }

    fn holds(&self, value: Val) -> bool {
        match value.source {
            // Compilers may round a float differently in two copies of a statement.
            _ if value.ty.is_float() => false,
            Source::Const(_) | Source::Word(_) => true,
            Source::Position(position) => position != Position::TeamRank,
            Source::Register(_) => self.registers.contains(&value),
        }
    }

    /// Whether some threads may leave a loop with this body before others do.
    fn is_left_unevenly(&self, body: &[Stmt<Effect>]) -> bool {
        let mut own = Vec::new();
        let mut found = false;
        walk(body, &mut |stmt| match stmt {
            Stmt::Block(label, _) => own.push(*label),
            Stmt::Break(label) => found |= self.divergent_labels.contains(label) && !own.contains(label),
            _ => {}
        });
        found
    }

    /// `diverges` says whether only some threads may come to the statements.
    fn trace(&mut self, kernel: &Kernel, body: &[Stmt<Effect>], diverges: bool) {
        for stmt in body {
            let diverges = diverges || !self.pending.is_empty();
            let is_uniform = !diverges && stmt.inputs().into_iter().all(|input| self.holds(input));
            match stmt {
                Stmt::Let(_, Expr::Get(local, _)) if self.varying_locals.contains(&local.id) => {}
                Stmt::Let(to, _) | Stmt::Do(Effect::Locate { element: to, .. }) => {
                    self.registers.extend(is_uniform.then_some(*to))
                }
                Stmt::Do(Effect::Load(to, cell)) => {
                    let array = &kernel.arrays[cell.array];
                    let is_input = !array.written && matches!(array.home, Home::Captured(_));
                    self.registers.extend((is_uniform && is_input && self.holds(cell.element)).then_some(*to));
                }
                Stmt::Set(local, ..) => self.varying_locals.extend((!is_uniform).then_some(local.id)),
                Stmt::If(_, then, otherwise) => {
                    self.trace(kernel, then, !is_uniform);
                    self.trace(kernel, otherwise, !is_uniform);
                }
                Stmt::Loop(inner) => self.trace(kernel, inner, diverges || self.is_left_unevenly(inner)),
                Stmt::For(counter, _, inner) => {
                    let is_even = is_uniform && !self.is_left_unevenly(inner);
                    self.registers.extend(is_even.then_some(*counter));
                    self.trace(kernel, inner, !is_even);
                }
                Stmt::Block(label, inner) => {
                    self.trace(kernel, inner, diverges);
                    self.pending.remove(label);
                }
                Stmt::Break(label) if diverges => {
                    self.divergent_labels.insert(*label);
                    self.pending.insert(*label);
                }
                Stmt::Break(_) => {}
                Stmt::Do(effect) => {
                    effect.functions().into_iter().for_each(|function| self.trace(kernel, &function.body, true))
                }
            }
        }
    }
}

impl Distributor<'_> {
    /// Whether the whole block will have one value of this condition or count, after [`Self::require_all`].
    pub(super) fn is_uniform(&self, value: Val) -> bool {
        !self.always_votes && (self.all_active || self.none_waits) && self.uniformity.holds(value)
    }

    /// A thread that has faulted lacks the uniform values. So it takes the others with it, as a poll would.
    fn require_all(&mut self) {
        let b = self.b;
        if !self.all_active {
            b.when(b.vote(b.not(self.is_active())), || {
                b.set(self.jump, DEAD);
                b.push(Stmt::Break(self.skip));
            });
            self.may_skip = true;
            self.all_active = true;
        }
        self.none_waits = true;
    }

    pub(super) fn uniform_branch(&mut self, condition: Val, arms: [&[Stmt<Effect>]; 2], repeats: bool) {
        let b = self.b;
        self.require_all();
        let condition = self.value(condition);
        let [(then, then_keeps_all), (otherwise, otherwise_keeps_all)] = arms.map(|arm| {
            b.capture(|| {
                self.all_active = true;
                self.none_waits = true;
                self.lockstep(arm, repeats);
                self.all_active
            })
        });
        b.push(Stmt::If(condition, then, otherwise));
        self.all_active = then_keeps_all && otherwise_keeps_all;
    }

    /// Its first barrier needs no vote if all threads are active after each trip. Only emitting it shows that.
    pub(super) fn uniform_loop(&mut self, counter: Val, count: Val, body: &[Stmt<Effect>], period: Option<Period>) {
        let b = self.b;
        self.require_all();
        let trips = b.cast(self.value(count), self.loop_type(counter));
        let trip = b.register(trips.ty);
        self.skippable(|d| {
            let emit = |d: &mut Self| b.capture(|| d.uniform_trip(counter, trip, body, period)).0;
            let mut statements = emit(d);
            if !d.all_active {
                statements = emit(d);
                d.all_active = false;
                // The loop must end once no thread is active. A vote that every trip reaches sees to that.
                if !d.may_skip {
                    statements.extend(b.capture(|| b.leave_if(b.not(b.vote(d.is_active())), d.skip)).0);
                }
            }
            b.push(Stmt::For(trip, trips, statements));
        });
    }

    fn uniform_trip(&mut self, counter: Val, trip: Val, body: &[Stmt<Effect>], period: Option<Period>) {
        let b = self.b;
        self.none_waits = !jumps_out(body);
        self.if_active(|d| d.poll(trip, period));
        // A thread that has left the loop may still use the registers of its last trip.
        let current = b.variable(b.cast(trip, counter.ty));
        let mut position = counter;
        b.when(if self.all_active { Val::TRUE } else { self.is_active() }, || position = b.get(current));
        self.assign(&[counter], &[position]);
        self.in_step(body, true);
    }
}
