//! Turns a kernel's functions into a [tree](super::tree), by running them symbolically.
//!
//! The launch has already passed its checks, so they are left out. Operands that a check had made safe are clamped.
//! Short loops are unrolled, which lets small arrays fall apart into registers.

use super::tree::{Carried, Op, Place, Region, Repeat, Role};
use super::{Operand, Subject, word};
use crate::ir::{
    BinaryOp, Builder, Effect, Expr, Func, Kernel, Label, Local, LocalId, Location, Position, Scalar, Source, Stmt,
    Val, jumps_out, walk_deep,
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// A longer array stays in memory if it has an index that is no constant.
const LONGEST_IN_REGISTERS: usize = 16;
/// The most statements that unrolling makes of one loop, and its most trips.
const MOST_UNROLLED: u64 = 6000;
const MOST_UNROLLED_TRIPS: u64 = 32;

/// Something that has a value at each point of the kernel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Name {
    Register(Val),
    /// One axis of the index of an element.
    Root(Val, usize),
    Slot(Local, usize),
    /// One more than the label that a jump is on its way to, or zero.
    Jump,
}

pub(super) struct Structurer<'a> {
    pub b: &'a Builder<Op>,
    pub kernel: &'a Kernel,
    /// The captured numbers that have derivatives.
    numbers: &'a [usize],
    pub shares_in_runs: bool,
    /// The locals that stay in memory. If this grows, the tree is wrong and must be built again.
    pub in_memory: HashSet<LocalId>,
    values: HashMap<Name, Val>,
    /// What each assignment has replaced.
    history: Vec<(Name, Option<Val>)>,
    /// The labels that a jump may be on its way to.
    pending: BTreeSet<usize>,
    pub in_lock: bool,
    pub at: Location,
}

type Statements<'s> = &'s [Stmt<Effect>];
/// From the counter and the state of a loop to its next state.
type Trip<'t, S> = &'t mut dyn FnMut(&mut S, Val, &[Val]) -> Vec<Val>;

impl<'a> Structurer<'a> {
    pub fn new(b: &'a Builder<Op>, subject: Subject<'a>, in_memory: HashSet<LocalId>) -> Self {
        let Subject { kernel, numbers, shares_in_runs, .. } = subject;
        Structurer {
            b,
            kernel,
            numbers,
            shares_in_runs,
            in_memory,
            values: HashMap::new(),
            history: Vec::new(),
            pending: BTreeSet::new(),
            in_lock: false,
            at: kernel.start,
        }
    }

    pub fn call(&mut self, function: &Func, arguments: &[Val]) -> Vec<Val> {
        self.define(&function.parameters, arguments);
        self.statements(&[&function.body]);
        self.all(&function.results)
    }

    pub fn define(&mut self, registers: &[Val], values: &[Val]) {
        registers.iter().zip(values).for_each(|(&register, &value)| self.assign(Name::Register(register), value));
    }

    pub fn value(&self, old: Val) -> Val {
        match old.source {
            Source::Register(_) => self.read(Name::Register(old)),
            Source::Word(word) if old.ty.is_float() && self.numbers.contains(&word) => {
                self.b.load(old.ty, Place::of(Operand::Number(word, old.ty), Role::Values, &[], 0))
            }
            // A launch may be made in parts.
            Source::Position(Position::LeagueRank) => self.b.add(old, word::part_start(self.kernel)),
            Source::Position(Position::LeagueSize) => word::extent(self.kernel, 0),
            _ => old,
        }
    }

    pub fn all(&self, old: &[Val]) -> Vec<Val> {
        old.iter().map(|&value| self.value(value)).collect()
    }

    /// What no path has assigned is never used.
    pub fn read(&self, name: Name) -> Val {
        self.values.get(&name).copied().unwrap_or(match name {
            Name::Register(old) => old.like(0),
            Name::Root(..) => Val::size(0),
            Name::Slot(local, _) => Val::bits(local.ty, 0),
            Name::Jump => Val::u32(0),
        })
    }

    pub fn assign(&mut self, name: Name, value: Val) {
        self.history.push((name, self.values.insert(name, value)));
    }

    /// Builds a region, and takes back its assignments, which it returns.
    fn aside(&mut self, build: impl FnOnce(&mut Self) -> Vec<Val>) -> (Region, BTreeMap<Name, Val>) {
        let b = self.b;
        let first = self.history.len();
        let region = b.region(|| build(self));
        let assigned = self.history[first..].iter().map(|&(name, _)| (name, self.values[&name])).collect();
        for (name, old) in self.history.drain(first..).rev() {
            _ = match old {
                Some(old) => self.values.insert(name, old),
                None => self.values.remove(&name),
            };
        }
        (region, assigned)
    }

    /// Gives what `arm(true)` gives if the condition holds, and otherwise what `arm(false)` does.
    pub fn branch(&mut self, condition: Val, arm: &mut dyn FnMut(&mut Self, bool) -> Vec<Val>) -> Vec<Val> {
        if let Some(holds) = condition.constant() {
            return arm(self, holds != 0);
        }
        let before = self.pending.clone();
        let (then, first) = self.aside(|s| arm(s, true));
        let after_then = std::mem::replace(&mut self.pending, before);
        let (otherwise, second) = self.aside(|s| arm(s, false));
        self.pending.extend(after_then);

        let mut arms = [then, otherwise];
        let own = arms[0].yields.len();
        let mut merged = Vec::new();
        for name in first.keys().chain(second.keys()).copied().collect::<BTreeSet<_>>() {
            let both = [&first, &second].map(|assigned| assigned.get(&name).copied().unwrap_or(self.read(name)));
            if both[0] == both[1] {
                self.assign(name, both[0]);
            } else {
                arms.iter_mut().zip(both).for_each(|(arm, value)| arm.yields.push(value));
                merged.push(name);
            }
        }
        let mut results = self.b.either(condition, arms);
        merged.into_iter().zip(results.split_off(own)).for_each(|(name, result)| self.assign(name, result));
        results
    }

    /// A loop whose trips may run the statements `within`.
    pub fn repeat(&mut self, count: Option<Val>, within: &[Statements], state: &[Val], trip: Trip<Self>) -> Vec<Val> {
        let b = self.b;
        let mut slots = BTreeSet::new();
        for body in within {
            walk_deep(body, &mut |stmt| {
                if let &Stmt::Set(local, at, _) = stmt
                    && !self.in_memory.contains(&local.id)
                {
                    let positions = at.constant().map_or(0..local.len, |at| at as usize..at as usize + 1);
                    slots.extend(positions.map(|position| Name::Slot(local, position)));
                }
            });
        }
        let counter = b.register(count.map_or(Scalar::U64, |count| count.ty));
        let mut carried: Vec<Carried> = state.iter().map(|&initial| b.carried(initial)).collect();
        let own: Vec<_> = carried.iter().map(|one| one.inner).collect();
        let mut of_slots: BTreeMap<_, _> = slots.into_iter().map(|name| (name, b.carried(self.read(name)))).collect();
        let mut stop = Val::FALSE;
        let (mut body, assigned) = self.aside(|s| {
            of_slots.iter().for_each(|(&name, one)| s.assign(name, one.inner));
            let next = trip(s, counter, &own);
            stop = b.ne(s.read(Name::Jump), Val::u32(0));
            next
        });
        for (name, last) in assigned {
            let one = of_slots.remove(&name).unwrap_or_else(|| b.carried(self.read(name)));
            carried.push(one);
            body.yields.push(last);
            self.assign(name, one.result);
        }
        let results = carried[..state.len()].iter().map(|one| one.result).collect();
        b.effect(Op::Repeat(Repeat { counter, count, carried, body, stop, trips: b.register(counter.ty) }));
        results
    }

    /// Runs `rest` unless a jump is under way.
    fn unless_jumping(&mut self, rest: &mut dyn FnMut(&mut Self)) {
        let goes_on = self.b.is(self.read(Name::Jump), 0);
        self.branch(goes_on, &mut |s, goes_on| {
            if goes_on {
                s.pending.clear();
                s.assign(Name::Jump, Val::u32(0));
                rest(s);
            }
            Vec::new()
        });
    }

    /// Runs the lists one after another.
    fn statements(&mut self, lists: &[Statements]) {
        for (number, list) in lists.iter().enumerate() {
            for (position, stmt) in list.iter().enumerate() {
                let from = |position: usize| [&[&list[position..]], &lists[number + 1..]].concat();
                if !self.pending.is_empty() {
                    return self.unless_jumping(&mut |s| s.statements(&from(position)));
                }
                self.at = self.kernel.location(stmt).unwrap_or(self.at);
                self.b.go_to(self.at);
                match stmt {
                    Stmt::Break(Label(label)) => {
                        self.pending.insert(*label);
                        return self.assign(Name::Jump, Val::u32(label + 1));
                    }
                    Stmt::Do(Effect::Fault { .. }) => return,
                    // The rest goes into the arm that reaches it, where the prover sees the condition.
                    Stmt::If(condition, then, otherwise)
                        if jumps(then) != jumps(otherwise) && !faults(then) && !faults(otherwise) =>
                    {
                        let rest = from(position + 1);
                        self.branch(self.value(*condition), &mut |s, holds| {
                            let arm = if holds { then } else { otherwise };
                            s.statements(&[&[&arm[..]], &rest[..]].concat());
                            Vec::new()
                        });
                        return;
                    }
                    _ => self.statement(stmt),
                }
            }
        }
    }

    fn statement(&mut self, stmt: &Stmt<Effect>) {
        let b = self.b;
        match stmt {
            Stmt::Let(to, expr) => {
                let value = self.expression(to.ty, expr);
                self.define(&[*to], &[value]);
            }
            Stmt::Set(local, at, value) => self.set(*local, self.below(*at, local.len), self.value(*value)),
            Stmt::If(_, failing, other) | Stmt::If(_, other, failing) if faults(failing) => self.statements(&[other]),
            Stmt::If(condition, then, otherwise) => {
                self.branch(self.value(*condition), &mut |s, holds| {
                    s.statements(&[if holds { then } else { otherwise }]);
                    Vec::new()
                });
            }
            Stmt::Loop(body) => {
                self.repeat(None, &[body], &[], &mut |s, _, _| {
                    s.statements(&[body]);
                    Vec::new()
                });
            }
            Stmt::For(counter, count, body) => {
                let count = self.value(*count);
                match count.constant().filter(|&trips| is_short(trips, body)) {
                    Some(trips) => self.unroll(*counter, 0..trips, body),
                    None => {
                        self.repeat(Some(count), &[body], &[], &mut |s, position, _| {
                            s.define(&[*counter], &[position]);
                            s.statements(&[body]);
                            Vec::new()
                        });
                    }
                }
            }
            Stmt::Block(Label(label), body) => {
                self.statements(&[body]);
                if self.pending.remove(label) {
                    let jump = self.read(Name::Jump);
                    let has_arrived = if self.pending.is_empty() { Val::TRUE } else { b.eq(jump, Val::u32(label + 1)) };
                    self.assign(Name::Jump, b.select(has_arrived, Val::u32(0), jump));
                }
            }
            Stmt::Break(_) => unreachable!("it ends its list"),
            Stmt::Do(effect) => self.effect(effect),
        }
    }

    fn unroll(&mut self, counter: Val, trips: std::ops::Range<u64>, body: Statements) {
        for trip in trips.clone() {
            if !self.pending.is_empty() {
                return self.unless_jumping(&mut |s| s.unroll(counter, trip..trips.end, body));
            }
            self.define(&[counter], &[Val::bits(counter.ty, trip)]);
            self.statements(&[body]);
        }
    }

    pub fn below(&self, position: Val, end: usize) -> Val {
        self.b.min(self.value(position), position.like(end.saturating_sub(1) as i128))
    }

    fn expression(&mut self, ty: Scalar, expr: &Expr) -> Val {
        use BinaryOp::*;
        let b = self.b;
        match *expr {
            Expr::Get(local, at) => self.get(local, self.below(at, local.len)),
            Expr::Pick(at, ref options) => b.compute(ty, Expr::Pick(self.below(at, options.len()), self.all(options))),
            Expr::Binary(op @ (Shl | Shr), a, by) => {
                b.binary(op, self.value(a), b.and(self.value(by), by.like(i128::from(ty.width()) - 1)))
            }
            Expr::Binary(op @ (Div | Rem), a, by) if ty.is_integer() => {
                let a = self.value(a);
                let by = self.value(by);
                if !ty.is_signed() {
                    return b.binary(op, a, b.max(by, by.like(1)));
                }
                let overflows = b.and(b.is(by, -1), b.is(a, Scalar::min(ty)));
                b.binary(op, a, b.select(b.or(b.is(by, 0), overflows), by.like(1), by))
            }
            _ => b.compute(ty, expr.map(|value| self.value(value), |local| local)),
        }
    }

    fn is_in_memory(&mut self, local: Local, at: Val) -> bool {
        if at.constant().is_none() && local.len > LONGEST_IN_REGISTERS {
            self.in_memory.insert(local.id);
        }
        self.in_memory.contains(&local.id)
    }

    fn get(&mut self, local: Local, at: Val) -> Val {
        if self.is_in_memory(local, at) {
            return self.b.load(local.ty, Place::local(local, at));
        }
        let slot = |position| self.read(Name::Slot(local, position));
        match at.constant() {
            Some(position) => slot(position as usize),
            None => self.b.compute(local.ty, Expr::Pick(at, (0..local.len.max(1)).map(slot).collect())),
        }
    }

    fn set(&mut self, local: Local, at: Val, value: Val) {
        let b = self.b;
        if self.is_in_memory(local, at) {
            return b.effect(Op::Store(Place::local(local, at), value));
        } else if let Some(position) = at.constant() {
            return self.assign(Name::Slot(local, position as usize), value);
        }
        for position in 0..local.len {
            let name = Name::Slot(local, position);
            self.assign(name, b.select(b.is(at, position as i128), value, self.read(name)));
        }
    }
}

fn jumps(arm: Statements) -> bool {
    matches!(arm.last(), Some(Stmt::Break(_)))
}

/// Whether no launch that has succeeded has taken the arm.
fn faults(arm: Statements) -> bool {
    matches!(arm.last(), Some(Stmt::Do(Effect::Fault { .. }))) && !jumps_out(arm)
}

fn is_short(trips: u64, body: Statements) -> bool {
    trips <= MOST_UNROLLED_TRIPS && unrolled_size(body).saturating_mul(trips) <= MOST_UNROLLED
}

fn unrolled_size(body: Statements) -> u64 {
    let size = |stmt: &Stmt<Effect>| match stmt {
        Stmt::If(_, then, _) if faults(then) => 0,
        Stmt::Do(Effect::Overflow { .. }) => 0,
        Stmt::For(_, count, inner) => {
            unrolled_size(inner) * count.constant().filter(|&trips| trips <= MOST_UNROLLED_TRIPS).unwrap_or(1)
        }
        Stmt::Do(effect) => effect.functions().iter().map(|function| unrolled_size(&function.body)).sum::<u64>() + 1,
        _ => stmt.bodies().map(|inner| unrolled_size(inner)).sum::<u64>() + 1,
    };
    body.iter().map(size).sum::<u64>().min(MOST_UNROLLED + 1)
}
