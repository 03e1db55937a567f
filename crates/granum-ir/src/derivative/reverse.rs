//! Reverse mode. A thread runs the kernel forwards, and then backwards with the *adjoint* of each value that varies.
//!
//! The way back is built first, and asks for the values that it needs. Those that can be are computed again. The way
//! forth saves the others: in variables, or within loops on the thread's [stack](super::saving). All else on the way
//! forth is then pruned, which is usually the whole of it.

use super::activity::Activity;
use super::copy::{Copier, free_registers};
use super::prune::slice;
use super::rules::{Linear, refusal, slope};
use super::saving::Saving;
use super::teams::RANK;
use super::tree::{Branch, Memory, Op, Owner, Pattern, Place, Region, Repeat, Role, Tree, any};
use crate::ir::{BinaryOp, Builder, Expr, Stmt, Val};
use crate::lower::Refusal;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A value that is absent has the adjoint zero.
type Adjoints = BTreeMap<Val, Val>;

pub(super) struct Reverse<'a> {
    b: &'a Builder<Op>,
    activity: &'a Activity,
    /// Whether several threads may store the same value in one scalar of an array. One of them then takes its adjoint.
    is_shared: &'a dyn Fn(Owner) -> bool,
    linear: Linear<'a>,
    pub saving: Saving<'a>,
    /// The regions that are being run backwards, innermost last.
    frames: Vec<Frame>,
    /// For each of their registers, its frame, and its statement unless a loop carries it.
    homes: HashMap<Val, (usize, Option<&'a Stmt<Op>>)>,
    /// The name of each register on the way back.
    names: HashMap<Val, Val>,
    pub refusal: Option<Refusal>,
}

struct Frame {
    is_in_loop: bool,
    /// Each value that the way forth saves, and its new name.
    saved: Vec<(Val, Val)>,
    recomputed: Tree,
    adjoints: Adjoints,
}

impl<'a> Reverse<'a> {
    pub fn new(
        b: &'a Builder<Op>,
        activity: &'a Activity,
        is_shared: &'a dyn Fn(Owner) -> bool,
        saving: Saving<'a>,
    ) -> Self {
        let (frames, homes, names, refusal) = Default::default();
        Reverse { b, activity, is_shared, linear: Linear::new(b), saving, frames, homes, names, refusal }
    }

    /// Runs a region backwards, given the adjoints of its yields. Returns those of the values that it does not assign.
    pub fn region(&mut self, region: &'a Region, repeat: Option<&Repeat>, seeds: &[Option<Val>]) -> Adjoints {
        let b = self.b;
        let depth = self.frames.len();
        let is_in_loop = repeat.is_some() || self.frames.last().is_some_and(|frame| frame.is_in_loop);
        self.frames.push(Frame { is_in_loop, saved: Vec::new(), recomputed: Vec::new(), adjoints: Adjoints::new() });
        self.homes.extend(repeat.iter().flat_map(|repeat| &repeat.carried).map(|one| (one.inner, (depth, None))));
        for stmt in &region.body {
            self.homes.extend(stmt.results().into_iter().map(|result| (result, (depth, Some(stmt)))));
        }
        let (body, ()) = b.capture(|| {
            region.yields.iter().zip(seeds).for_each(|(&value, seed)| _ = seed.map(|seed| self.add(value, seed)));
            region.body.iter().rev().for_each(|stmt| self.statement(stmt));
        });
        self.linear.leave_region();
        let frame = self.frames.pop().expect("it was pushed above");
        self.saving.restore(region, frame.saved, is_in_loop);
        b.splice(frame.recomputed);
        b.splice(body);
        frame.adjoints
    }

    /// The value that a register had on the way forth.
    fn value(&mut self, old: Val) -> Val {
        let b = self.b;
        if let Some(&known) = self.names.get(&old) {
            return known;
        }
        let Some(&(depth, stmt)) = self.homes.get(&old) else { return old };
        // Outside loops, a variable costs less than running a loop again.
        let is_in_loop = self.frames[depth].is_in_loop;
        let is_saved = |stmt: &Stmt<Op>| stmt.is_fleeting() || !is_in_loop && matches!(stmt, Stmt::Do(Op::Repeat(_)));
        let recipe = stmt.map(|stmt| slice(std::slice::from_ref(stmt), &[old])).filter(|recipe| !any(recipe, is_saved));
        let new = match recipe {
            Some(recipe) => {
                let names = free_registers(&recipe).into_iter().map(|free| (free, self.value(free))).collect();
                let mut copier = Copier::new(b, names);
                self.frames[depth].recomputed.extend(b.capture(|| copier.copy(&recipe)).0);
                copier.value(old)
            }
            None => self.frames[depth].saved.push_mut((old, b.register(old.ty))).1,
        };
        self.names.insert(old, new);
        new
    }

    fn shadow(&mut self, place: &Place) -> Place {
        place.map(|value| self.value(value)).shadow()
    }

    fn adjoints(&mut self) -> &mut Adjoints {
        &mut self.frames.last_mut().expect("a region is open").adjoints
    }

    fn add(&mut self, value: Val, term: Val) {
        if self.activity.has_derivative(value) {
            let sum = self.adjoints().get(&value).copied().map_or(term, |sum| self.linear.sum(sum, term));
            self.adjoints().insert(value, sum);
        }
    }

    fn statement(&mut self, stmt: &'a Stmt<Op>) {
        let b = self.b;
        b.go_to_line_of(stmt);
        let adjoints: Vec<_> = stmt.results().iter().map(|result| self.adjoints().remove(result)).collect();
        let changes_varied = stmt.changed().is_some_and(|memory| self.activity.owners.contains(&memory.owner));
        match (stmt, &adjoints[..]) {
            (Stmt::Let(to, expr), [Some(_)]) if let Some(refusal) = refusal(b, *to, expr) => {
                self.refusal = Some(refusal)
            }
            (Stmt::Do(Op::Opaque(.., refusal)), [Some(_)]) => self.refusal = Some(refusal.clone()),
            (Stmt::Let(to, expr), &[Some(adjoint)]) => {
                for (position, operand) in expr.operands().into_iter().enumerate() {
                    if self.activity.has_derivative(operand)
                        && let Some(slope) = slope(b, *to, expr, position, &mut |value| self.value(value))
                    {
                        let term = self.linear.apply(slope, adjoint, operand.ty);
                        self.add(operand, term);
                    }
                }
            }
            (Stmt::Do(Op::Load(_, place)), &[Some(adjoint)]) => {
                b.effect(Op::Update(self.shadow(place), BinaryOp::Add, adjoint));
            }
            (Stmt::Do(Op::Store(place, value)), _) if changes_varied && value.ty.is_float() => {
                let shadow = self.shadow(place);
                let adjoint = b.register(value.ty);
                if (self.is_shared)(place.memory.owner) {
                    b.effect(Op::Take(adjoint, shadow));
                } else {
                    b.effect(Op::Load(adjoint, shadow.clone()));
                    b.effect(Op::Store(shadow, value.like(0)));
                }
                self.add(*value, adjoint);
            }
            (Stmt::Do(Op::Update(place, op, value)), _) if changes_varied && self.activity.has_derivative(*value) => {
                let adjoint = b.load(value.ty, self.shadow(place));
                self.add(*value, if *op == BinaryOp::Sub { b.neg(adjoint) } else { adjoint });
            }
            (Stmt::Do(Op::Clear(memory)), _) if changes_varied => {
                b.effect(Op::Clear(Memory { role: Role::Shadow, ..*memory }));
            }
            (Stmt::Do(Op::Barrier), _) => b.effect(Op::Barrier),
            (Stmt::Do(Op::Exchange(_, pattern, value)), &[Some(adjoint)]) => {
                let pattern = pattern.map(|from| self.value(from));
                self.add(*value, transposed(b, pattern, adjoint));
            }
            (Stmt::Do(Op::Branch(branch)), _) => self.branch(branch, &adjoints),
            (Stmt::Do(Op::Repeat(repeat)), _) => self.repeat(repeat, &adjoints),
            _ => {}
        }
    }

    fn branch(&mut self, branch: &'a Branch, seeds: &[Option<Val>]) {
        let b = self.b;
        let arms = branch.arms.each_ref().map(|arm| b.capture(|| self.region(arm, None, seeds)));
        let outer: BTreeSet<Val> = arms.iter().flat_map(|(_, adjoints)| adjoints.keys().copied()).collect();
        if outer.is_empty() && arms.iter().all(|(body, _)| body.is_empty()) {
            return;
        }
        let arms = arms.map(|(body, adjoints)| Region {
            body,
            yields: outer.iter().map(|value| adjoints.get(value).copied().unwrap_or(value.like(0))).collect(),
        });
        let terms = b.either(self.value(branch.condition), arms);
        outer.into_iter().zip(terms).for_each(|(value, term)| self.add(value, term));
    }

    fn repeat(&mut self, old: &'a Repeat, seeds: &[Option<Val>]) {
        let b = self.b;
        let carry = |(one, seed): (&super::tree::Carried, &Option<Val>)| {
            self.activity.has_derivative(one.inner).then(|| b.carried(seed.unwrap_or(one.inner.like(0))))
        };
        let own: Vec<_> = old.carried.iter().zip(seeds).map(carry).collect();
        let counter = b.register(old.counter.ty);
        let original = b.register(counter.ty);
        self.names.insert(old.counter, original);
        let inner: Vec<_> = own.iter().map(|one| one.map(|one| one.inner)).collect();
        let (statements, mut adjoints) = b.capture(|| self.region(&old.body, Some(old), &inner));
        if statements.is_empty() && own.iter().all(Option::is_none) {
            return;
        }
        let trips = self.value(old.count.filter(|_| old.stop == Val::FALSE).unwrap_or(old.trips));

        // Each adjoint that the loop carries, and the value that it belongs to afterwards.
        let mut carried = Vec::new();
        let body = b.region(|| {
            b.push(Stmt::Let(original, Expr::Binary(BinaryOp::Sub, b.sub(trips, trips.like(1)), counter)));
            b.splice(statements);
            let mut yields = Vec::new();
            for (one, adjoint) in old.carried.iter().zip(own).filter_map(|(one, adjoint)| Some((one, adjoint?))) {
                carried.push((adjoint, one.initial));
                yields.push(adjoints.remove(&one.inner).unwrap_or(one.inner.like(0)));
            }
            for (outer, term) in adjoints {
                let (sum, _) = *carried.push_mut((b.carried(outer.like(0)), outer));
                yields.push(b.add(sum.inner, term));
            }
            yields
        });
        b.effect(Op::Repeat(Repeat {
            counter,
            count: Some(trips),
            carried: carried.iter().map(|pair| pair.0).collect(),
            body,
            stop: Val::FALSE,
            trips: b.register(counter.ty),
        }));
        carried.into_iter().for_each(|(adjoint, value)| self.add(value, adjoint.result));
    }
}

/// The sum of the adjoints of all threads that have received this one's value.
fn transposed(b: &Builder<Op>, pattern: Pattern, adjoint: Val) -> Val {
    let zero = adjoint.like(0);
    match pattern {
        Pattern::Join(_) => b.exchanged(pattern, adjoint),
        Pattern::Broadcast(from) => {
            b.select(b.eq(RANK, from), b.exchanged(Pattern::Join(BinaryOp::Add), adjoint), zero)
        }
        Pattern::Shuffle { width, from } => {
            let sum = b.carried(zero);
            let counter = b.register(from.ty);
            let body = b.region(|| {
                let [wanted, theirs] =
                    [from, adjoint].map(|own| b.exchanged(Pattern::Shuffle { width, from: counter }, own));
                vec![b.add(sum.inner, b.select(b.eq(wanted, b.rem(RANK, Val::size(width))), theirs, zero))]
            });
            let count = Some(Val::size(width));
            b.effect(Op::Repeat(Repeat {
                counter,
                count,
                carried: vec![sum],
                body,
                stop: Val::FALSE,
                trips: b.register(from.ty),
            }));
            sum.result
        }
    }
}
