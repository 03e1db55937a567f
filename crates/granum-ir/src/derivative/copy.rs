//! Copies statements with new registers. On the way it folds constants, and computes nothing twice.

use super::tree::{Carried, Op, Place, Region, Repeat, Role, Tree};
use crate::ir::{Builder, Expr, Scalar, Stmt, Val};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Computation {
    Let(Scalar, Expr),
    Load(Scalar, Place),
}

pub(super) struct Copier<'a> {
    b: &'a Builder<Op>,
    /// What is not listed keeps its name.
    pub names: HashMap<Val, Val>,
    known: BTreeMap<Computation, Val>,
    /// The same computations, in order.
    learnt: Vec<Computation>,
}

pub(super) fn tidy(b: &Builder<Op>, tree: &[Stmt<Op>]) -> Tree {
    b.capture(|| Copier::new(b, HashMap::new()).copy(tree)).0
}

impl<'a> Copier<'a> {
    pub fn new(b: &'a Builder<Op>, names: HashMap<Val, Val>) -> Self {
        Copier { b, names, known: BTreeMap::new(), learnt: Vec::new() }
    }

    pub fn value(&self, old: Val) -> Val {
        self.names.get(&old).copied().unwrap_or(old)
    }

    fn place(&self, old: &Place) -> Place {
        old.map(|value| self.value(value))
    }

    pub fn copy(&mut self, tree: &[Stmt<Op>]) {
        for stmt in tree {
            self.b.go_to_line_of(stmt);
            let results = self.statement(stmt);
            self.names.extend(stmt.results().into_iter().zip(results));
        }
    }

    fn once(&mut self, computation: Computation) -> Val {
        if let Some(&known) = self.known.get(&computation) {
            return known;
        }
        let value = match computation.clone() {
            Computation::Let(ty, expr) => self.b.compute(ty, expr),
            Computation::Load(ty, place) => self.b.load(ty, place),
        };
        self.known.insert(computation.clone(), value);
        self.learnt.push(computation);
        value
    }

    fn inline(&mut self, region: &Region) -> Vec<Val> {
        self.copy(&region.body);
        region.yields.iter().map(|&value| self.value(value)).collect()
    }

    fn region(&mut self, region: &Region) -> Region {
        let b = self.b;
        let outer = self.learnt.len();
        let copy = b.region(|| self.inline(region));
        self.learnt.drain(outer..).for_each(|computation| _ = self.known.remove(&computation));
        copy
    }

    fn statement(&mut self, stmt: &Stmt<Op>) -> Vec<Val> {
        let b = self.b;
        let op = match stmt {
            Stmt::Let(to, expr) => {
                return vec![self.once(Computation::Let(to.ty, expr.map(|value| self.value(value), |local| local)))];
            }
            Stmt::Do(op) => op,
            _ => unreachable!("a tree has no other statement"),
        };
        let copy = Stmt::Do(match op {
            Op::Load(to, place) if place.memory.role == Role::Values => {
                return vec![self.once(Computation::Load(to.ty, self.place(place)))];
            }
            Op::Load(to, place) => Op::Load(b.register(to.ty), self.place(place)),
            Op::Take(to, place) => Op::Take(b.register(to.ty), self.place(place)),
            Op::Store(place, value) => Op::Store(self.place(place), self.value(*value)),
            Op::Update(place, op, value) => Op::Update(self.place(place), *op, self.value(*value)),
            Op::Clear(_) | Op::Barrier => op.clone(),
            Op::Exchange(to, pattern, value) => {
                Op::Exchange(b.register(to.ty), pattern.map(|from| self.value(from)), self.value(*value))
            }
            Op::Opaque(to, operands, refusal) => {
                Op::Opaque(b.register(to.ty), operands.iter().map(|&old| self.value(old)).collect(), refusal.clone())
            }
            Op::Branch(branch) => return self.branch(self.value(branch.condition), &branch.arms),
            Op::Repeat(repeat) => Op::Repeat(self.repeat(repeat)),
        });
        let results = copy.results();
        b.push(copy);
        results
    }

    fn branch(&mut self, condition: Val, arms: &[Region; 2]) -> Vec<Val> {
        if let Some(holds) = condition.constant() {
            return self.inline(&arms[usize::from(holds == 0)]);
        }
        let outer = self.b.register_count();
        let arms = arms.each_ref().map(|arm| self.region(arm));
        let pairs: Vec<_> = arms[0].yields.iter().copied().zip(arms[1].yields.iter().copied()).collect();
        let is_outer = |value: Val| value.register().is_none_or(|register| register.index() < outer);
        let results = self.b.either(condition, arms);
        let result = |(result, (then, otherwise))| match is_outer(then) && is_outer(otherwise) {
            true => self.b.select(condition, then, otherwise),
            false => result,
        };
        results.into_iter().zip(pairs).map(result).collect()
    }

    fn repeat(&mut self, old: &Repeat) -> Repeat {
        let b = self.b;
        let counter = b.register(old.counter.ty);
        let carried: Vec<Carried> = old.carried.iter().map(|one| b.carried(self.value(one.initial))).collect();
        self.names.insert(old.counter, counter);
        for ((one, new), &next) in old.carried.iter().zip(&carried).zip(&old.body.yields) {
            self.names.insert(one.inner, if next == one.inner { new.initial } else { new.inner });
        }
        let body = self.region(&old.body);
        let count = old.count.map(|count| self.value(count));
        Repeat { counter, count, carried, body, stop: self.value(old.stop), trips: b.register(counter.ty) }
    }
}

/// The registers that the statements read and do not assign.
pub(super) fn free_registers(tree: &[Stmt<Op>]) -> Vec<Val> {
    let mut read = Vec::new();
    let mut assigned = std::collections::HashSet::new();
    super::tree::visit(tree, &mut |stmt| {
        read.extend(stmt.operands());
        read.extend(stmt.regions().iter().flat_map(|region| &region.yields));
        assigned.extend(stmt.results());
        match stmt {
            Stmt::Do(Op::Branch(branch)) => read.push(branch.condition),
            Stmt::Do(Op::Repeat(repeat)) => {
                read.extend(repeat.carried.iter().map(|one| one.initial).chain(repeat.count).chain([repeat.stop]));
                assigned.extend(repeat.carried.iter().map(|one| one.inner).chain([repeat.counter]));
            }
            _ => {}
        }
    });
    read.retain(|value| value.register().is_some() && assigned.insert(*value));
    read
}
